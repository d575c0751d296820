"""TensorRT engines, bound to our buffers and our stream."""

from collections.abc import Callable
from typing import Any

from qgkernels.search.cuda.device import Device
from qgrun.backends.gpu.engines import cached_engine, engine_key, import_tensorrt, is_rtx, logger_of
from qgrun.backends.gpu.profiles import Capacity
from qgrun.backends.gpu.rtx import RuntimeCache
from qgrun.backends.gpu.workspace import Tensors
from qgrun.bundle.manifest import Bundle, Role
from qgrun.errors import QgError


class Engines:
    """All contexts share one block of scratch memory, since one stream runs them in turn."""

    def __init__(self, bundle: Bundle, device: Device, capacity: Capacity) -> None:
        self._trt = trt = import_tensorrt(device.arch)
        self._stream = device.stream
        self._graphs = bundle.graphs
        self._runtime = trt.Runtime(logger_of(trt))
        gpu, load = f"{device.name} {device.arch}", self._runtime.deserialize_cuda_engine
        self._engines = {
            role: cached_engine(trt, bundle, role, capacity, gpu, load) for role in self._graphs
        }
        self._caches = {
            role: RuntimeCache(trt, engine, role, engine_key(trt, bundle, role, capacity, gpu), gpu)
            for role, engine in self._engines.items()
            if is_rtx(trt)
        }
        size = max(engine.device_memory_size_v2 for engine in self._engines.values())
        self._scratch = device.allocate(size), size
        self._contexts = {role: self._context(role) for role in self._graphs}
        self._save_caches()

    def run(self, role: Role, tensors: Tensors) -> None:
        self._bound(role, self._contexts[role], tensors)()

    def frozen_step(self, tensors: Tensors) -> Callable[[], None]:
        """A captured graph holds its context's state, so each gets a context of its own."""
        context = self._context("step")
        step = self._bound("step", context, tensors)
        step()  # it only writes its outputs, so it can be repeated
        self._save_caches()  # now, because many processes end without closing
        if is_rtx(self._trt) and not context.is_stream_capturable(self._stream):
            raise QgError("TensorRT-RTX says that the step cannot be captured")
        return step

    def close(self) -> None:
        """In this order, because each needs the next to outlive it."""
        self._save_caches()
        self._contexts.clear()
        self._caches.clear()
        self._engines.clear()

    def _context(self, role: Role) -> Any:
        engine = self._engines[role]
        if role in self._caches:
            context = engine.create_execution_context(runtime_config=self._caches[role].config)
        else:
            strategy = self._trt.ExecutionContextAllocationStrategy.USER_MANAGED
            context = engine.create_execution_context(strategy)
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

    def _save_caches(self) -> None:
        for cache in self._caches.values():
            cache.save()

    def _check(self, succeeded: bool, action: str) -> None:
        if not succeeded:
            raise QgError(
                f"TensorRT could not {action}: {'; '.join(logger_of(self._trt).messages)}"
            )
