"""Building a bundle's TensorRT engines ahead of its first use."""

import math
from collections.abc import Callable
from functools import partial
from importlib import import_module
from typing import Any

from qgrun.backends import open_backend
from qgrun.backends.gpu import engines
from qgrun.backends.gpu.profiles import DEFAULT_CAPACITY, fitted
from qgrun.bundle.manifest import Bundle
from qgrun.errors import QgError, missing_extra


def engine_builder(device: int, portable: bool) -> Callable[[Bundle], str]:
    """A function that writes a bundle's engines and says what they are for.

    Raises at once if none can be built. With `portable`, TensorRT-RTX builds them on the CPU
    where there is no GPU that it or TensorRT can use.
    """
    try:
        engines.import_tensorrt(_arch(device))
    except QgError as reason:
        if not portable:
            raise
        try:
            return partial(_build_portable, import_module("tensorrt_rtx"))
        except ImportError as error:
            raise QgError(
                f"cannot build engines for this machine: {reason}. Portable engines need no GPU, "
                f"but {missing_extra(error, 'rtx')}. Or pass --target onnx"
            ) from error
    return partial(_build_here, device)


def _arch(index: int) -> str:
    try:
        from qgkernels.search.cuda.device import CudaError, Device
    except ImportError as error:
        raise missing_extra(error, "tensorrt") from error
    try:
        device = Device(index)
    except CudaError as error:
        raise QgError(str(error)) from error
    device.close()
    return device.arch


def _build_here(device: int, bundle: Bundle) -> str:
    """Opening the backend builds the engines, and proves that they load."""
    backend = open_backend("tensorrt", bundle, 1, device)
    backend.close()
    return f"built engines for {backend.description}"


def _build_portable(rtx: Any, bundle: Bundle) -> str:
    capacity = fitted(bundle, DEFAULT_CAPACITY.batch, bundle.manifest.defaults.beam, math.inf)
    for role in bundle.graphs:
        key = engines.engine_key(rtx, bundle, role, capacity, gpu=None)
        engines.save_engine(bundle.folder, key, engines.build_engine(rtx, bundle, role, capacity))
    return (
        f"built portable TensorRT-RTX engines for {', '.join(engines.RTX_ARCHS)}; "
        f"they need tensorrt-rtx {rtx.__version__}, and have not been loaded on a GPU"
    )
