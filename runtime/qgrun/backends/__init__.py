"""Where graphs and kernels run. A backend's libraries are imported only when it is opened."""

import ctypes
import sys
from collections.abc import Callable, Sequence
from typing import TypeVar

from qgrun.backends.base import Backend
from qgrun.bundle.manifest import Bundle
from qgrun.errors import QgError, missing_extra, quoted

T = TypeVar("T")

BACKENDS = ("tensorrt", "cuda", "cpu")  # best first


def open_backend(
    name: str, bundle: Bundle, threads: int, device: int = 0, batch_size: int | None = None
) -> Backend:
    """A backend asked for by name works or raises. `auto` takes the best one that works.

    A GPU backend makes room for `batch_size` examples at once.
    """
    if name == "auto":
        backend, reasons = first_that_starts(
            BACKENDS if _has_driver() else ("cpu",),
            lambda candidate: open_backend(candidate, bundle, threads, device, batch_size),
        )
        backend.description += reasons
        return backend
    if name not in BACKENDS:
        raise QgError(f"no backend named {quoted(name)}; choose auto, {', '.join(BACKENDS)}")
    if name == "cpu":
        from qgrun.backends.cpu.backend import CpuBackend

        return CpuBackend(bundle, threads)
    bundle.check_portable_precision()
    try:
        from qgrun.backends.gpu.backend import GpuBackend
        from qgrun.backends.gpu.cuda import Sessions
        from qgrun.backends.gpu.tensorrt import Engines
    except ImportError as error:
        raise missing_extra(error, "gpu" if name == "cuda" else "tensorrt") from error
    return GpuBackend(name, bundle, device, batch_size, Sessions if name == "cuda" else Engines)


def first_that_starts(names: Sequence[str], start: Callable[[str], T]) -> tuple[T, str]:
    """Also why each earlier backend did not, as text to append to a description."""
    reasons = ""
    for name in names[:-1]:
        try:
            return start(name), reasons
        except QgError as error:
            reasons += f"; not {name}: {error}"
    return start(names[-1]), reasons


def _has_driver() -> bool:
    """Asked first, so that a machine with no GPU never pays for importing GPU libraries."""
    try:
        ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return False
    return True
