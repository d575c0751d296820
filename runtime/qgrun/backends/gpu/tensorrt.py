"""TensorRT engines, bound to our buffers and our stream."""

from collections.abc import Callable
from typing import Any

from qgkernels.search.cuda.device import Device
from qgrun.backends.gpu.backend import GpuBackend, Tensors, open_device
from qgrun.backends.gpu.engines import cached_engine, import_tensorrt, logger_of
from qgrun.bundle.manifest import Bundle, Role
from qgrun.errors import QgError


def open_tensorrt(bundle: Bundle, index: int) -> GpuBackend:
    device = open_device("tensorrt", index)
    return GpuBackend("tensorrt", bundle, device, lambda: _Engines(bundle, device))


class _Engines:
    """All contexts share one block of scratch memory, since one stream runs them in turn."""

    def __init__(self, bundle: Bundle, device: Device) -> None:
        self._trt = trt = import_tensorrt(device.arch)
        self._stream = device.stream
        self._graphs = bundle.manifest.graphs["portable"]
        self._runtime = trt.Runtime(logger_of(trt))
        gpu, load = f"{device.name} {device.arch}", self._runtime.deserialize_cuda_engine
        self._engines = {role: cached_engine(trt, bundle, role, gpu, load) for role in self._graphs}
        size = max(engine.device_memory_size_v2 for engine in self._engines.values())
        self._scratch = device.allocate(size), size
        self._contexts = {role: self._context(role) for role in self._graphs}

    def run(self, role: Role, tensors: Tensors) -> None:
        self._bound(role, self._contexts[role], tensors)()

    def frozen_step(self, tensors: Tensors) -> Callable[[], None]:
        """A captured graph holds its context's state, so each gets a context of its own."""
        return self._bound("step", self._context("step"), tensors)

    def _context(self, role: Role) -> Any:
        strategy = self._trt.ExecutionContextAllocationStrategy.USER_MANAGED
        context = self._engines[role].create_execution_context(strategy)
        self._check(context is not None, f"make a context for the {role}")
        context.set_device_memory(*self._scratch)
        return context

    def _bound(self, role: Role, context: Any, tensors: Tensors) -> Callable[[], None]:
        for name, array in tensors.items():
            if name in self._graphs[role].inputs:
                self._check(
                    context.set_input_shape(name, array.shape), f"take {name} {array.shape}"
                )
            self._check(context.set_tensor_address(name, array.address), f"bind {name}")
        return lambda: self._check(context.execute_async_v3(self._stream), f"run the {role}")

    def _check(self, succeeded: bool, action: str) -> None:
        if not succeeded:
            raise QgError(
                f"TensorRT could not {action}: {'; '.join(logger_of(self._trt).messages)}"
            )
