"""What both GPU backends share: a device, our kernels, and one workspace behind a lock."""

import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

from qgkernels.search.cuda.compiler import cached_kernels, macros
from qgkernels.search.cuda.device import CudaError, Device
from qgrun.backends.base import Backend
from qgrun.backends.gpu.profiles import DEFAULT_CAPACITY
from qgrun.backends.gpu.workspace import GpuWorkspace, OpenNetworks
from qgrun.bundle.manifest import Bundle
from qgrun.bundle.storage import cache_folder
from qgrun.errors import QgError


def load_kernels(device: Device, bundle: Bundle) -> None:
    half = bundle.graphs["step"].outputs["logits"].dtype == "float16"
    try:
        defined = macros(half, bundle.vocabulary.outputs)
        device.load(cached_kernels(device.arch, defined, cache_folder() / "kernels"))
    except Exception as error:  # NVRTC, its loader and the driver share no base
        raise QgError(
            f"cannot compile or load the kernels for {device.name} ({device.arch}): {error}; "
            "they need sm_75 or later and a driver for CUDA 13 (version 580 or later)"
        ) from error


class GpuBackend(Backend):
    workers = 1
    batch_size = DEFAULT_CAPACITY.batch
    annotator_tokens = 16_384
    uses_cores = False
    survives_fork = False

    def __init__(
        self,
        name: str,
        bundle: Bundle,
        index: int,
        batch_size: int | None,
        open_networks: OpenNetworks,
    ) -> None:
        try:
            self._device = device = Device(index)
        except CudaError as error:
            raise QgError(
                f"the {name} backend cannot start: {error}; check nvidia-smi, or use --backend cpu"
            ) from error
        self.name = name
        self.description = f"{name} (GPU {index}, {device.name})"
        self.graphs = bundle.graphs
        self._lock = threading.Lock()
        self._warned: set[str] = set()
        self._space = GpuWorkspace(bundle, device, batch_size or self.batch_size, open_networks)
        self._closed = False
        try:
            with device.current():
                load_kernels(device, bundle)
                self._space.reserve(1, bundle.manifest.defaults.beam)
        except BaseException as error:
            self.close()
            if isinstance(error, Exception) and not isinstance(error, QgError):
                raise QgError(f"the {name} backend cannot start: {error}") from error
            raise

    def batch_limit(self, asked: int | None, beam: int) -> int:
        wanted = super().batch_limit(asked, beam)
        granted = min(wanted, self._space.fitted(wanted, beam).batch)
        if asked and granted < asked:
            message = (
                f"batch size {asked:,} is lowered to {granted:,} at beam {beam}, "
                f"the most that fits on {self._device.name}"
            )
            if message not in self._warned:
                self._warned.add(message)
                warnings.warn(message, RuntimeWarning, stacklevel=2)
        return granted

    @contextmanager
    def workspace(self) -> Iterator[GpuWorkspace]:
        with self._lock:
            if self._closed:
                raise QgError("this backend is closed")
            try:
                with self._device.current():
                    self._space.reserve(1, 1)  # a failure to grow has left it with no memory
                    yield self._space
            except CudaError as error:
                raise QgError(f"the GPU failed: {error}; try `qgrun doctor --verify`") from error

    def close(self) -> None:
        with self._lock:
            if not self._closed:
                self._closed = True
                with self._device.current():
                    self._space.release()
                self._device.close()
