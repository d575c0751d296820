"""Weights on disk: FP16 in safetensors, which exported graphs point into."""

from pathlib import Path

import safetensors.torch
from torch import nn

from qgrun.bundle.storage import write_whole
from qgrun.bundle.tensors import current_name
from qgrun.errors import QgError


def save_weights(path: Path, network: nn.Module) -> None:
    halves = {name: x.detach().cpu().half() for name, x in network.state_dict().items()}
    write_whole(path, safetensors.torch.save(halves))


def load_weights(path: Path, network: nn.Module) -> None:
    try:
        stored = safetensors.torch.load_file(path)
        network.load_state_dict({current_name(name): x for name, x in stored.items()})
    except (OSError, RuntimeError, safetensors.SafetensorError) as error:
        raise QgError(f"cannot load the weights in {path}: {error}") from error
    network.eval()
