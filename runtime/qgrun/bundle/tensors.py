"""Finding tensors in a safetensors file, which needs no library."""

from pathlib import Path

import msgspec

from qgrun.errors import QgError

WEIGHTS_FILE = "weights.safetensors"
ANNOTATOR_WEIGHTS_FILE = "annotator.safetensors"

_FORMAT1_NAMES = {"ahead": "forward_layers", "back": "backward_layers"}


class Stored(msgspec.Struct):
    dtype: str
    shape: tuple[int, ...]
    data_offsets: tuple[int, int]  # the first byte and the end


def current_name(name: str) -> str:
    """Today's name for a tensor of any format."""
    return ".".join(_FORMAT1_NAMES.get(part, part) for part in name.split("."))


def stored_tensors(path: Path) -> dict[str, Stored]:
    """Each tensor under its current name, with offsets from the start of the file."""
    try:
        with path.open("rb") as file:
            size = int.from_bytes(file.read(8), "little")
            header = msgspec.json.decode(file.read(min(size, path.stat().st_size)), type=dict)
        header.pop("__metadata__", None)
        tensors = msgspec.convert(header, dict[str, Stored])
    except (OSError, ValueError, msgspec.DecodeError) as error:
        raise QgError(f"cannot read the weights in {path}: {error}") from error
    for tensor in tensors.values():
        start, end = tensor.data_offsets
        tensor.data_offsets = 8 + size + start, 8 + size + end
    return {current_name(name): tensor for name, tensor in tensors.items()}
