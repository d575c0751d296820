"""A GPU's buffers, and a CUDA graph of the step for each bucket of shapes."""

import math
import warnings
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any, Protocol

import numpy as np
from numpy.typing import DTypeLike, NDArray

from qgkernels.search.beams import Beams
from qgkernels.search.cuda.device import CudaError, Device, OutOfMemoryError
from qgkernels.search.cuda.launches import DeviceArray, Launch, move_launches, step_launches
from qgrun.backends.base import Workspace
from qgrun.backends.gpu import profiles
from qgrun.backends.gpu.profiles import Capacity, next_power_of_two
from qgrun.bundle.manifest import Bundle, Role
from qgrun.errors import QgError

MAX_GRAPHS = 192
_SOURCE_STEP = 32
_MEMORY_SHARE = 0.8  # of what is free; weights and the libraries' own buffers need the rest
_NO_ROOM = Capacity(0, 0)

Tensors = Mapping[str, DeviceArray]


class Networks(Protocol):
    """Runs the bundle's graphs on the device's stream."""

    def run(self, role: Role, tensors: Tensors) -> None:
        """May wait for the stream. Running the step this way spoils every frozen step."""

    def frozen_step(self, tensors: Tensors) -> Callable[[], None]:
        """The step at fixed shapes and addresses, warmed up so that it can be captured."""

    def close(self) -> None: ...


OpenNetworks = Callable[[Bundle, Device, Capacity], Networks]


class GpuWorkspace(Workspace[DeviceArray]):
    """Arrays are allocated together, at their largest, so that captured graphs stay valid."""

    def __init__(
        self, bundle: Bundle, device: Device, batch_size: int, open_networks: OpenNetworks
    ) -> None:
        self.graphs = bundle.graphs
        self._bundle = bundle
        self._device = device
        self._batch_size = batch_size
        self._open_networks = open_networks
        self._budget = math.inf
        self._capacity = _NO_ROOM
        self._networks: Networks | None = None
        self._blocks: dict[str, tuple[int, int]] = {}  # each array's address and size
        # A graph, and the frozen step that keeps alive what the graph points into.
        self._captured: dict[object, tuple[Any, Callable[[], None]]] = {}
        self._can_capture = True

    def fitted(self, batch: int, beam: int) -> Capacity:
        return profiles.fitted(self._bundle, batch, beam, self._budget)

    def reserve(self, rows: int, beam: int) -> None:
        while rows > self._capacity.batch or beam > self._capacity.beam:
            self.release()
            self._budget = min(self._budget, _MEMORY_SHARE * self._device.free_bytes())
            capacity, least = self.fitted(self._batch_size, beam), next_power_of_two(rows)
            capacity = capacity._replace(batch=max(capacity.batch, least))
            try:
                self._allocate(capacity)
            except OutOfMemoryError:  # the estimate was low, or another process came first
                if capacity.batch == least:
                    raise
                self._budget = profiles.needed_bytes(self._bundle, capacity) - 1

    def release(self) -> None:
        """Engines and sessions go first, while their memory and stream still exist."""
        self._capacity = _NO_ROOM
        with suppress(CudaError):
            self._device.wait()
        self._forget_graphs()
        if self._networks:
            self._networks.close()
        self._networks = None
        self._device.free_all()

    def bucket(self, axis: str, size: int) -> int:
        if axis == "B":
            return next_power_of_two(size)
        largest = profiles.largest_sizes(self._bundle, "step", self._capacity)[axis]
        if axis == "S":
            return min(math.ceil(size / _SOURCE_STEP) * _SOURCE_STEP, largest)
        return largest

    def array(self, name: str, shape: tuple[int, ...], dtype: DTypeLike) -> DeviceArray:
        address, size = self._blocks[name]
        array = DeviceArray(address, shape, np.dtype(dtype))
        if array.nbytes > size:
            raise QgError(f"{name} of shape {shape} is beyond the room reserved on the GPU")
        return array

    def upload(self, array: DeviceArray, values: NDArray[Any]) -> None:
        self._device.upload(array, values)

    def clear(self, array: DeviceArray) -> None:
        self._device.clear(array)

    def download(self, array: DeviceArray) -> NDArray[Any]:
        return self._device.download(array)

    def run(self, role: Role, tensors: Tensors) -> None:
        assert self._networks
        if role == "step" and self._captured:
            self._device.wait()
            self._forget_graphs()
        self._networks.run(role, tensors)

    def stepper(self, tensors: Tensors, beams: Beams[DeviceArray]) -> Callable[[int], None]:
        bucket = beams.config, tuple(array.shape[1:] for array in tensors.values())

        def step(rows: int) -> None:
            key = bucket, rows
            if key not in self._captured:
                heads = {name: array.head(rows) for name, array in tensors.items()}
                launches = step_launches(beams, rows)
                if not self._capture(key, heads, launches):
                    self.run("step", heads)
                    self._device.launch(launches)
                    return
            graph, _ = self._captured[key]
            self._device.replay(graph)

        return step

    def run_kernels(self, beams: Beams[DeviceArray], operations: tuple[str, ...]) -> None:
        self._device.launch(step_launches(beams, beams.rows, operations))

    def move_rows(
        self, arrays: Sequence[DeviceArray], sources: NDArray[Any], targets: NDArray[Any]
    ) -> None:
        self._device.launch(move_launches(arrays, sources.tolist(), targets.tolist()))

    def _allocate(self, capacity: Capacity) -> None:
        """Arrays first: if they do not fit, no engine has been built in vain."""
        sizes = profiles.array_bytes(self._bundle, capacity)
        self._blocks = {name: (self._device.allocate(size), size) for name, size in sizes.items()}
        self._networks = self._open_networks(self._bundle, self._device, capacity)
        self._capacity = capacity

    def _capture(self, key: object, tensors: Tensors, launches: list[Launch]) -> bool:
        """With too many graphs, one uncaptured step clears them all and frees what they held."""
        assert self._networks
        if not self._can_capture or len(self._captured) == MAX_GRAPHS:
            return False

        def work() -> None:
            network()
            self._device.launch(launches)

        try:
            network = self._networks.frozen_step(tensors)
            self._device.wait()
            self._captured[key] = self._device.capture(work), network
        except (CudaError, QgError) as error:
            self._can_capture = False
            message = f"steps are launched one by one: CUDA graph capture failed ({error})"
            warnings.warn(message, RuntimeWarning, stacklevel=2)
        return self._can_capture

    def _forget_graphs(self) -> None:
        for graph, _ in self._captured.values():
            self._device.forget(graph)
        self._captured.clear()
