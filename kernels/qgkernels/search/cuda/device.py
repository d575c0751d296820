"""A GPU, one stream on it, and our kernels. Every call to the CUDA driver is in this file."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import numpy as np
from cuda.bindings import driver
from numpy.typing import NDArray

from qgkernels.search.cuda.launches import KERNELS, DeviceArray, Launch


class CudaError(RuntimeError):
    pass


class OutOfMemoryError(CudaError):
    pass


def _call(function: Callable[..., Any], *arguments: Any) -> Any:
    status, *results = function(*arguments)
    if status == driver.CUresult.CUDA_ERROR_OUT_OF_MEMORY:
        raise OutOfMemoryError("the GPU is out of memory")
    if status != driver.CUresult.CUDA_SUCCESS:
        raise CudaError(f"{function.__name__} failed with {status.name}")
    return results[0] if results else None


def _text(buffer: bytes) -> str:
    return buffer.partition(b"\0")[0].decode()


def device_count() -> int:
    try:
        _call(driver.cuInit, 0)
    except CudaError:
        raise
    except RuntimeError as error:  # how the bindings report a missing library
        raise CudaError("the NVIDIA driver is not installed") from error
    return int(_call(driver.cuDeviceGetCount))


class Device:
    """Use it inside `current()`. Work is queued on the stream, and only `download` waits."""

    def __init__(self, index: int) -> None:
        if index >= (count := device_count()):
            raise CudaError(f"there is no GPU {index}: the driver sees {count}")
        handle = _call(driver.cuDeviceGet, index)
        attribute, read = driver.CUdevice_attribute, driver.cuDeviceGetAttribute
        major = _call(read, attribute.CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, handle)
        minor = _call(read, attribute.CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, handle)
        self.index = index
        self.arch = f"sm_{major}{minor}"
        self.name: str = _text(_call(driver.cuDeviceGetName, 256, handle))
        self.bus_id: str = _text(_call(driver.cuDeviceGetPCIBusId, 32, handle))
        self.driver_version: int = _call(driver.cuDriverGetVersion)
        self._handle = handle
        self._context = _call(driver.cuDevicePrimaryCtxRetain, handle)  # the one that engines use
        self._owned = ExitStack()
        self._allocations: list[Any] = []
        self._kernels: dict[str, Any] = {}
        with self.current():
            flags = driver.CUstream_flags.CU_STREAM_NON_BLOCKING
            self._stream = self._own(
                _call(driver.cuStreamCreate, int(flags)), driver.cuStreamDestroy
            )
        self.stream = int(self._stream)

    @contextmanager
    def current(self) -> Iterator[None]:
        _call(driver.cuCtxPushCurrent, self._context)
        try:
            yield
        finally:
            driver.cuCtxPopCurrent()

    def load(self, cubin: bytes) -> None:
        module = self._own(_call(driver.cuModuleLoadData, cubin), driver.cuModuleUnload)
        self._kernels = {n: _call(driver.cuModuleGetFunction, module, n.encode()) for n in KERNELS}

    def free_bytes(self) -> int:
        return int(_call(driver.cuMemGetInfo))

    def allocate(self, size: int) -> int:
        """The address of memory that lives until `free_all` or `close`."""
        self._allocations.append(_call(driver.cuMemAlloc, max(size, 1)))
        return int(self._allocations[-1])

    def free_all(self) -> None:
        while self._allocations:
            driver.cuMemFree(self._allocations.pop())

    def upload(self, array: DeviceArray, values: NDArray[Any]) -> None:
        """The driver stages pageable memory before it returns, so `values` may then be freed."""
        host = np.ascontiguousarray(values, array.dtype).reshape(array.shape)
        _call(driver.cuMemcpyHtoDAsync, array.address, host.ctypes.data, host.nbytes, self._stream)

    def clear(self, array: DeviceArray) -> None:
        _call(driver.cuMemsetD8Async, array.address, 0, array.nbytes, self._stream)

    def download(self, array: DeviceArray) -> NDArray[Any]:
        host = np.empty(array.shape, array.dtype)
        _call(driver.cuMemcpyDtoHAsync, host.ctypes.data, array.address, host.nbytes, self._stream)
        self.wait()
        return host

    def wait(self) -> None:
        _call(driver.cuStreamSynchronize, self._stream)

    def launch(self, launches: Iterable[Launch]) -> None:
        for kernel, grid, threads, argument in launches:
            sizes = *grid, 1, threads, 1, 1, 0  # the grid, the block, and dynamic shared memory
            arguments = (argument,), (None,)
            _call(driver.cuLaunchKernel, self._kernels[kernel], *sizes, self._stream, arguments, 0)

    def capture(self, work: Callable[[], None]) -> Any:
        """Record what `work` queues, without running it, as a CUDA graph for `replay`."""
        mode = driver.CUstreamCaptureMode.CU_STREAM_CAPTURE_MODE_THREAD_LOCAL
        _call(driver.cuStreamBeginCapture, self._stream, mode)
        try:
            work()
        finally:
            graph = _call(driver.cuStreamEndCapture, self._stream)
        try:
            return _call(driver.cuGraphInstantiate, graph, 0)
        finally:
            driver.cuGraphDestroy(graph)

    def replay(self, graph: Any) -> None:
        _call(driver.cuGraphLaunch, graph, self._stream)

    def forget(self, graph: Any) -> None:
        driver.cuGraphExecDestroy(graph)

    def close(self) -> None:
        with self.current():
            driver.cuStreamSynchronize(self._stream)
            self.free_all()
            self._owned.close()
        driver.cuDevicePrimaryCtxRelease(self._handle)

    def _own(self, resource: Any, free: Callable[[Any], Any]) -> Any:
        self._owned.callback(free, resource)
        return resource
