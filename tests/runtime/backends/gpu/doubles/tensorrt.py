"""TensorRT and TensorRT-RTX: the real parser, with a builder and runtime that need no GPU.

An engine here is a graph and its profile. test_engines.py runs the real builder.
"""

import json
from types import ModuleType

import numpy as np
import tensorrt_rtx as trt

from tests.runtime.backends.gpu.doubles.machine import STREAM, cpu_session, like

Specialization = trt.DynamicShapesKernelSpecializationStrategy
USER_MANAGED = trt.ExecutionContextAllocationStrategy.USER_MANAGED
RTX_ONLY = ("IRuntimeCache", "DynamicShapesKernelSpecializationStrategy", "ComputeCapability")
RTX_CAPABILITIES = ((8, 0), (8, 6), (8, 9), (12, 0), (12, 1))  # of an engine built by default
SCRATCH = 4096


def tensorrt_double(machine, name):
    is_rtx = name == "tensorrt_rtx"
    double = ModuleType(name)
    vars(double).update({k: v for k, v in vars(trt).items() if k == "__version__" or k[0] != "_"})
    vars(double).update(_building(machine, is_rtx), Runtime=_runtime(machine, is_rtx))
    if not is_rtx:
        for attribute in RTX_ONLY:
            delattr(double, attribute)
    return double


def _building(machine, is_rtx):
    seen = {}

    class OnnxParser(trt.OnnxParser):
        def parse(self, model):
            seen["graph"] = model
            return super().parse(model)

    class Builder(trt.Builder):
        def create_optimization_profile(self):
            seen["profile"] = super().create_optimization_profile()
            return seen["profile"]

        def build_serialized_network(self, network, config):
            assert is_rtx or machine.gpus, "only TensorRT-RTX builds without a GPU"
            machine.counts["build"] += 1
            names = [network.get_input(i).name for i in range(network.num_inputs)]
            profile = {n: list(map(tuple, seen["profile"].get_shape(n))) for n in names}
            return json.dumps([is_rtx, profile]).encode() + b"\n" + seen["graph"]

    return {"OnnxParser": OnnxParser, "Builder": Builder}


@like(trt.IRuntimeCache)
class RuntimeCache:
    def __init__(self):
        self.kernels = set()

    def serialize(self):
        return memoryview(json.dumps(sorted(self.kernels)).encode())

    def deserialize(self, blob):
        try:
            self.kernels = set(json.loads(bytes(blob)))
        except ValueError:
            return False
        return True


@like(trt.IRuntimeConfig)
class RuntimeConfig:
    __slots__ = ("allocation", "cache", "dynamic_shapes_kernel_specialization_strategy")

    def __init__(self):
        self.allocation, self.cache = None, None
        self.dynamic_shapes_kernel_specialization_strategy = Specialization.LAZY

    def set_execution_context_allocation_strategy(self, strategy):
        self.allocation = strategy

    def create_runtime_cache(self):
        return RuntimeCache()

    def set_runtime_cache(self, cache):
        self.cache = cache
        return True


def _runtime(machine, is_rtx):
    @like(trt.IExecutionContext)
    class Context:
        """RTX compiles fallback kernels for a new context, and special ones for a new shape."""

        def __init__(self, session, profile, config):
            self.session, self.profile = session, profile
            self.cache = config.cache or RuntimeCache()
            self.specialization = config.dynamic_shapes_kernel_specialization_strategy
            self.shapes, self.addresses = {}, {}
            self.has_memory = self.is_warm = self.is_captured = False
            machine.counts["context"] += 1
            self._compile("fallback", profile)

        def set_device_memory(self, memory, size):
            assert size >= SCRATCH
            self.has_memory = machine.view(memory, size, np.uint8) is not None

        def set_input_shape(self, name, shape):
            assert not self.is_captured, "a captured context was changed"
            low, _, high = self.profile[name]
            if fits := all(a <= x <= b for a, x, b in zip(low, shape, high, strict=True)):
                self.shapes[name], self.is_warm = shape, False
            return fits

        def set_tensor_address(self, name, memory):
            assert not self.is_captured, "a captured context was changed"
            self.addresses[name] = memory
            return True

        def is_stream_capturable(self, stream):
            assert is_rtx and stream == STREAM and self.shapes.keys() == self.profile.keys()
            return machine.capturable

        def execute_async_v3(self, stream_handle):
            names = {x.name for x in (*self.session.get_inputs(), *self.session.get_outputs())}
            if not (
                self.has_memory
                and self.shapes.keys() == self.profile.keys()
                and self.addresses.keys() == names
            ):
                return False
            if machine.recording is not None:
                assert self.is_warm, "captured before a run at this shape"
                assert machine.capturable, "captured what RTX says cannot be"
                if is_rtx and self.specialization != Specialization.EAGER:
                    machine.counts["captured fallback"] += 1
                self.is_captured = True
            if self.specialization != Specialization.NONE:
                self._compile("special", self.shapes)
            self.is_warm = True
            frozen = self.session, dict(self.shapes), dict(self.addresses)
            machine.queue(stream_handle, "network", lambda: machine.run_graph(*frozen))
            return True

        def _compile(self, kind, shapes):
            kernel = f"{kind} {sorted(shapes.items())}"
            if is_rtx and kernel not in self.cache.kernels:
                self.cache.kernels.add(kernel)
                machine.counts[f"compile {kind}"] += 1

    @like(trt.ICudaEngine)
    class Engine:
        device_memory_size_v2 = SCRATCH

        def __init__(self, graph, profile):
            self.parts = cpu_session(graph), profile

        def create_runtime_config(self):
            assert is_rtx
            return RuntimeConfig()

        def create_execution_context(self, strategy=None, runtime_config=None):
            config = runtime_config or RuntimeConfig()
            assert (runtime_config.allocation if runtime_config else strategy) == USER_MANAGED
            return Context(*self.parts, config)

    @like(trt.Runtime)
    class Runtime:
        def __init__(self, logger):
            assert isinstance(logger, trt.ILogger)

        def deserialize_cuda_engine(self, serialized_engine):
            header, _, graph = serialized_engine.partition(b"\n")
            built_by_rtx, profile = json.loads(header)
            if built_by_rtx != is_rtx or (is_rtx and machine.capability not in RTX_CAPABILITIES):
                return None
            return Engine(graph, profile)

    assert hasattr(trt.ICudaEngine, "device_memory_size_v2")
    assert hasattr(trt.IRuntimeConfig, "dynamic_shapes_kernel_specialization_strategy")
    return Runtime
