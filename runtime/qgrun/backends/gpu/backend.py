"""What both GPU backends share: buffers, one stream, our kernels, and a CUDA graph per bucket."""

import threading
import warnings
from collections import OrderedDict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import Any, Protocol

import numpy as np
from numpy.typing import DTypeLike, NDArray

from qgkernels.search.beams import Beams
from qgkernels.search.cuda.compiler import cached_kernels, macros
from qgkernels.search.cuda.device import CudaError, Device
from qgkernels.search.cuda.launches import DeviceArray, move_launches, step_launches
from qgrun.backends.base import Backend, Workspace
from qgrun.backends.gpu.profiles import capacities, largest_sizes
from qgrun.bundle.manifest import Bundle, Role
from qgrun.bundle.storage import cache_folder
from qgrun.errors import QgError

MAX_GRAPHS = 96
_SOURCE_STEP = 32

Tensors = Mapping[str, DeviceArray]


class Networks(Protocol):
    """Runs the bundle's graphs on the device's stream, and never waits for it."""

    def run(self, role: Role, tensors: Tensors) -> None: ...

    def frozen_step(self, tensors: Tensors) -> Callable[[], None]:
        """The step at fixed shapes and addresses, which no other call disturbs."""


def open_device(backend: str, index: int) -> Device:
    try:
        return Device(index)
    except CudaError as error:
        raise QgError(
            f"the {backend} backend cannot start: {error}; check nvidia-smi, or use --backend cpu"
        ) from error


def load_kernels(device: Device, bundle: Bundle) -> None:
    half = bundle.manifest.graphs["portable"]["step"].outputs["logits"].dtype == "float16"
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
    batch_size = 128
    annotator_tokens = 16_384
    uses_cores = False
    survives_fork = False

    def __init__(
        self, name: str, bundle: Bundle, device: Device, open_networks: Callable[[], Networks]
    ) -> None:
        """Takes over `device`."""
        self.name = name
        self.description = f"{name} (GPU {device.index}, {device.name})"
        self.graphs = bundle.manifest.graphs["portable"]
        self._device = device
        self._lock = threading.Lock()
        try:
            with device.current():
                load_kernels(device, bundle)
                self._space: GpuWorkspace | None = GpuWorkspace(bundle, device, open_networks())
        except BaseException as error:
            device.close()
            if isinstance(error, CudaError):
                raise QgError(f"the {name} backend cannot start: {error}") from error
            raise

    @contextmanager
    def workspace(self) -> Iterator["GpuWorkspace"]:
        with self._lock:
            if self._space is None:
                raise QgError("this backend is closed")
            try:
                with self._device.current():
                    yield self._space
            except CudaError as error:
                raise QgError(f"the GPU failed: {error}; try `qgrun doctor --verify`") from error

    def close(self) -> None:
        with self._lock:
            if self._space is not None:
                with self._device.current():
                    self._space.close()
                self._space = None
                self._device.close()


class GpuWorkspace(Workspace[DeviceArray]):
    """Each array is allocated once, at its largest, so that captured graphs stay valid."""

    def __init__(self, bundle: Bundle, device: Device, networks: Networks) -> None:
        self._device = device
        self._networks = networks
        self.graphs = bundle.manifest.graphs["portable"]
        self._largest = largest_sizes(bundle, "step")
        self._capacities = capacities(bundle)
        self._addresses: dict[str, int] = {}
        self._captured: OrderedDict[object, tuple[Any, Callable[[], None]]] = OrderedDict()
        self._can_capture = True

    def bucket(self, axis: str, size: int) -> int:
        rounded = {"B": 1 << (size - 1).bit_length(), "S": -(-size // _SOURCE_STEP) * _SOURCE_STEP}
        return min(rounded.get(axis, self._largest[axis]), self._largest[axis])

    def array(self, name: str, shape: tuple[int, ...], dtype: DTypeLike) -> DeviceArray:
        if name not in self._addresses:
            self._addresses[name] = self._device.allocate(self._capacities[name])
        array = DeviceArray(self._addresses[name], shape, np.dtype(dtype))
        if array.nbytes > self._capacities[name]:
            raise QgError(f"{name} of shape {shape} is beyond the bundle's limits")
        return array

    def upload(self, array: DeviceArray, values: NDArray[Any]) -> None:
        self._device.upload(array, values)

    def clear(self, array: DeviceArray) -> None:
        self._device.clear(array)

    def download(self, array: DeviceArray) -> NDArray[Any]:
        return self._device.download(array)

    def run(self, role: Role, tensors: Tensors) -> None:
        self._networks.run(role, tensors)

    def stepper(self, tensors: Tensors, beams: Beams[DeviceArray]) -> Callable[[int], None]:
        bucket = beams.config, tuple(array.shape[1:] for array in tensors.values())

        def step(rows: int) -> None:
            key = bucket, rows
            if key not in self._captured:
                self._remember(
                    key, {name: x.head(rows) for name, x in tensors.items()}, beams, rows
                )
            self._captured.move_to_end(key)
            graph, work = self._captured[key]
            if graph is None:
                work()
            else:
                self._device.replay(graph)

        return step

    def run_kernels(self, beams: Beams[DeviceArray], operations: tuple[str, ...]) -> None:
        self._device.launch(step_launches(beams, beams.rows, operations))

    def move_rows(
        self, arrays: Sequence[DeviceArray], sources: NDArray[Any], targets: NDArray[Any]
    ) -> None:
        self._device.launch(move_launches(arrays, sources.tolist(), targets.tolist()))

    def close(self) -> None:
        """Engines and sessions go now, while the stream that they use still exists."""
        with suppress(CudaError):
            self._device.wait()
        while self._captured:
            self._drop_oldest()
        del self._networks

    def _remember(
        self, key: object, tensors: Tensors, beams: Beams[DeviceArray], rows: int
    ) -> None:
        network, launches = self._networks.frozen_step(tensors), step_launches(beams, rows)

        def work() -> None:
            network()
            self._device.launch(launches)

        graph = None
        if self._can_capture:
            network()  # so that it allocates now; it only writes its outputs, so it can be repeated
            self._device.wait()
            try:
                graph = self._device.capture(work)
            except (CudaError, QgError) as error:
                self._can_capture = False
                message = f"steps are launched one by one: CUDA graph capture failed ({error})"
                warnings.warn(message, RuntimeWarning, stacklevel=2)
        if len(self._captured) == MAX_GRAPHS:
            self._device.wait()
            self._drop_oldest()
        self._captured[key] = graph, work  # `work` keeps alive what the graph points into

    def _drop_oldest(self) -> None:
        _, (graph, _) = self._captured.popitem(last=False)
        if graph is not None:
            self._device.forget(graph)
