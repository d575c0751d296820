"""Reading the JSON of bundles and checkpoints, and replacing files without a torn state."""

import hashlib
import os
import uuid
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from qgrun.errors import QgError

T = TypeVar("T")


class _Versioned(msgspec.Struct):
    format: int


def read_json(path: Path, kind: type[T], newest: int | None = None) -> T:
    """With `newest`, the file's `format` is checked first, so that a later one is not misread."""
    try:
        data = path.read_bytes()
        if newest is None:
            return msgspec.json.decode(data, type=kind)
        document = msgspec.json.decode(data)
        check_format(path, document, newest)
        return msgspec.convert(document, kind)
    except OSError as error:
        raise QgError(f"cannot read {path}: {error.strerror}") from error
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise damaged(path, error) from error


def check_format(path: Path, document: Any, newest: int) -> int:
    found = msgspec.convert(document, _Versioned).format
    if found > newest:
        raise QgError(
            f"{path} has format {found} and this release reads up to {newest}; upgrade qgdeploy"
        )
    return found


def damaged(path: Path, error: Exception) -> QgError:
    return QgError(f"{path} is damaged or was not written by qgdeploy: {error}")


def write_json(path: Path, value: object, indent: int = 2) -> None:
    write_whole(path, msgspec.json.format(msgspec.json.encode(value), indent=indent) + b"\n")


def write_whole(path: Path, data: bytes) -> None:
    """Readers see the old file or the new one, whoever else is writing and whenever we die."""
    partial = path.with_name(f".{path.name}.{uuid.uuid4().hex}")
    try:
        with partial.open("wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def cache_folder() -> Path:
    """Compiled kernels, and the engines of shipped or read-only bundles. Safe to delete."""
    return Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")) / "qgdeploy"  # noqa: PTH111


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
