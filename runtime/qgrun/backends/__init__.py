"""Where graphs and kernels run. A backend's libraries are imported only when it is opened."""

import ctypes
import sys
from collections.abc import Callable

from qgrun.backends.base import Backend
from qgrun.bundle.manifest import Bundle
from qgrun.errors import QgError, missing_extra, quoted

BACKENDS = ("tensorrt", "cuda", "cpu")  # best first


def open_backend(
    name: str, bundle: Bundle, threads: int, device: int = 0, batch_size: int | None = None
) -> Backend:
    """A backend asked for by name works or raises. `auto` takes the best one that works."""
    if name != "auto":
        if name not in BACKENDS:
            raise QgError(f"no backend named {quoted(name)}; choose auto, {', '.join(BACKENDS)}")
        return _opener(name)(bundle, threads, device)
    passed = []
    for candidate in BACKENDS[:-1] if _has_driver() else ():
        try:
            return _opener(candidate)(bundle, threads, device)
        except QgError as error:
            passed.append(f"; not {candidate}: {error}")
    backend = _opener("cpu")(bundle, threads, device)
    backend.description += "".join(passed)
    return backend


def _has_driver() -> bool:
    """Asked first, so that a machine with no GPU never pays for importing GPU libraries."""
    try:
        ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return False
    return True


def _opener(name: str) -> Callable[[Bundle, int, int], Backend]:
    try:
        if name == "tensorrt":
            from qgrun.backends.gpu.tensorrt import open_tensorrt

            return lambda bundle, _, device: open_tensorrt(bundle, device)
        if name == "cuda":
            from qgrun.backends.gpu.cuda import open_cuda

            return lambda bundle, _, device: open_cuda(bundle, device)
    except ImportError as error:
        raise missing_extra(error, "gpu" if name == "cuda" else "tensorrt") from error
    from qgrun.backends.cpu.backend import CpuBackend

    return lambda bundle, threads, _: CpuBackend(bundle, threads)
