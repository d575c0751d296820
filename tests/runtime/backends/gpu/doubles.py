"""Stand-ins for the CUDA driver, TensorRT's runtime and ONNX Runtime's CUDA provider.

They run the real graphs and the real kernel source on host memory. Each method must have the
parameters of the real one, and each refuses what the real one would, or would get silently wrong.
"""

import ctypes
import inspect
import re
import threading
from collections import Counter
from contextlib import suppress
from types import ModuleType, SimpleNamespace

import numpy as np
import onnxruntime
import tensorrt_rtx
from cuda.bindings import driver

from qgrun.backends import _has_driver
from tests.kernels.search import shim

OK = driver.CUresult.CUDA_SUCCESS
STREAM = 0x5710
REAL_SESSION = onnxruntime.InferenceSession


def like(real):
    """Check that each public method of a class takes what `real`'s does."""

    def check(double):
        for name, method in vars(double).items():
            if inspect.isfunction(method) and not name.startswith("_"):
                ours = [x for x in inspect.signature(method).parameters if x != "self"]
                assert ours == _parameters(getattr(real, name)), (name, ours)
        return double

    return check


def _parameters(function):
    try:
        names = list(inspect.signature(function).parameters)
    except ValueError:  # pybind11 keeps its signatures in the docstring
        names = re.findall(r"(?:^|, )(\w+): ", re.search(r"\((self:.*)\) ->", function.__doc__)[1])
    return [name for name in names if name != "self"]


class Machine:
    """Device memory, and one stream that runs work at once unless it is being captured."""

    def __init__(self):
        self.blocks = {}
        self.counts = Counter()
        self.recording = None
        self.graphs = {}
        self.half = False
        self.contexts = Counter()  # by thread
        self.refuse_capture = False

    def view(self, address, shape, dtype):
        size = int(np.prod(shape)) * np.dtype(dtype).itemsize
        assert int(address) in self.blocks, "not an address on the device"
        assert size <= len(self.blocks[int(address)]), "beyond the end of the buffer"
        return self.blocks[int(address)][:size].view(dtype).reshape(shape)

    def queue(self, stream, kind, work):
        assert int(stream) == STREAM, "not on the shared stream"
        assert self.contexts[threading.get_ident()], "no current context"
        if self.recording is None:
            self.counts[kind] += 1
            work()
        else:
            assert kind in ("kernel", "network"), f"{kind} during capture"
            self.recording.append(work)

    def run_graph(self, session, shapes, addresses):
        """Run ONNX on device memory; the outputs' shapes follow from the inputs'."""
        kinds = {
            "tensor(int32)": np.int32,
            "tensor(float)": np.float32,
            "tensor(float16)": np.float16,
        }
        inputs = {
            x.name: self.view(addresses[x.name], shapes[x.name], kinds[x.type])
            for x in session.get_inputs()
        }
        for output, value in zip(session.get_outputs(), session.run(None, inputs), strict=True):
            assert shapes.get(output.name, value.shape) == value.shape
            self.view(addresses[output.name], value.shape, value.dtype)[...] = value


def cpu_session(graph, options=None):
    options = options or onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    options.add_session_config_entry("session.disable_quant_qdq", "1")
    return REAL_SESSION(graph, options, ["CPUExecutionProvider"])


def driver_double(machine):
    attribute = driver.CUdevice_attribute

    @like(driver)
    class Driver:
        def cuInit(self, Flags):
            return (OK,)

        def cuDeviceGetCount(self):
            return OK, 2

        def cuDeviceGet(self, ordinal):
            return OK, driver.CUdevice(ordinal)

        def cuDeviceGetAttribute(self, attrib, dev):
            return OK, 8 if attrib == attribute.CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR else 9

        def cuDeviceGetName(self, length, dev):
            return OK, f"Double {int(dev)}\0".encode().ljust(length)

        def cuDriverGetVersion(self):
            return OK, 13_000

        def cuDevicePrimaryCtxRetain(self, dev):
            machine.counts["open"] += 1
            return OK, driver.CUcontext(1)

        def cuDevicePrimaryCtxRelease(self, dev):
            machine.counts["open"] -= 1
            return (OK,)

        def cuCtxPushCurrent(self, ctx):
            machine.contexts[threading.get_ident()] += 1
            return (OK,)

        def cuCtxPopCurrent(self):
            machine.contexts[threading.get_ident()] -= 1
            return OK, driver.CUcontext(1)

        def cuStreamCreate(self, Flags):
            return OK, driver.CUstream(STREAM)

        def cuStreamDestroy(self, hStream):
            return (OK,)

        def cuStreamSynchronize(self, hStream):
            machine.queue(hStream, "wait", lambda: None)
            return (OK,)

        def cuModuleLoadData(self, image):
            assert image.startswith(b"\x7fELF")
            self.image, self.names = image, [None]
            return OK, driver.CUmodule(1)

        def cuModuleUnload(self, hmod):
            return (OK,)

        def cuModuleGetFunction(self, hmod, name):
            assert b".text." + name in self.image
            self.names.append(name.decode())
            return OK, driver.CUfunction(len(self.names) - 1)

        def cuMemAlloc(self, bytesize):
            assert machine.recording is None, "allocation during capture"
            block = np.empty(bytesize, np.uint8)
            block[: 1 << 16] = 0x7F  # junk, as on a device
            machine.blocks[block.ctypes.data] = block
            machine.counts["allocate"] += 1
            return OK, driver.CUdeviceptr(block.ctypes.data)

        def cuMemFree(self, dptr):
            del machine.blocks[int(dptr)]
            return (OK,)

        def cuMemsetD8Async(self, dstDevice, uc, N, hStream):
            machine.queue(hStream, "clear", lambda: machine.view(dstDevice, N, np.uint8).fill(uc))
            return (OK,)

        def cuMemcpyHtoDAsync(self, dstDevice, srcHost, ByteCount, hStream):
            target = machine.view(dstDevice, ByteCount, np.uint8).ctypes.data
            machine.queue(hStream, "upload", lambda: ctypes.memmove(target, srcHost, ByteCount))
            return (OK,)

        def cuMemcpyDtoHAsync(self, dstHost, srcDevice, ByteCount, hStream):
            source = machine.view(srcDevice, ByteCount, np.uint8).ctypes.data
            machine.queue(hStream, "download", lambda: ctypes.memmove(dstHost, source, ByteCount))
            machine.counts["bytes down"] += ByteCount
            return (OK,)

        def cuLaunchKernel(
            self,
            f,
            gridDimX,
            gridDimY,
            gridDimZ,
            blockDimX,
            blockDimY,
            blockDimZ,
            sharedMemBytes,
            hStream,
            kernelParams,
            extra,
        ):
            assert min(gridDimX, gridDimY) >= 1 and gridDimZ == blockDimY == blockDimZ == 1
            (argument,), _ = kernelParams
            frozen = type(argument).from_buffer_copy(argument)
            planned = [(self.names[int(f)], (gridDimX, gridDimY), blockDimX, frozen)]
            machine.queue(hStream, "kernel", lambda: shim.launch(planned, machine.half))
            return (OK,)

        def cuStreamBeginCapture(self, hStream, mode):
            assert machine.recording is None
            machine.recording = []
            return (OK,)

        def cuStreamEndCapture(self, hStream):
            self.captured, machine.recording = machine.recording, None
            if machine.refuse_capture:
                return driver.CUresult.CUDA_ERROR_STREAM_CAPTURE_INVALIDATED, None
            return OK, driver.CUgraph(1)

        def cuGraphInstantiate(self, hGraph, flags):
            machine.counts["capture"] += 1
            machine.graphs[machine.counts["capture"]] = self.captured
            return OK, driver.CUgraphExec(machine.counts["capture"])

        def cuGraphDestroy(self, hGraph):
            return (OK,)

        def cuGraphExecDestroy(self, hGraphExec):
            del machine.graphs[int(hGraphExec)]
            return (OK,)

        def cuGraphLaunch(self, hGraphExec, hStream):
            works = machine.graphs[int(hGraphExec)]
            machine.queue(hStream, "graph", lambda: [work() for work in works])
            return (OK,)

    double = Driver()
    functions = {n: _type_checked(getattr(double, n)) for n in vars(Driver) if n.startswith("cu")}
    return SimpleNamespace(**vars(driver) | functions)


_accepted = set()


def _type_checked(method):
    """The real binding converts its arguments before it finds that there is no driver."""

    def call(*arguments):
        if method.__name__ not in _accepted and not _has_driver():
            with suppress(RuntimeError):
                getattr(driver, method.__name__)(*arguments)
            _accepted.add(method.__name__)
        return method(*arguments)

    call.__name__ = method.__name__
    return call


_built = {}  # a real engine's bytes, to its graph and profile


def tensorrt_double(machine):
    """The real parser and builder, with a runtime that needs no GPU."""
    trt = tensorrt_rtx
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
            machine.counts["build"] += 1
            names = [network.get_input(i).name for i in range(network.num_inputs)]
            about = (
                seen["graph"],
                {n: list(map(tuple, seen["profile"].get_shape(n))) for n in names},
            )
            known = next((plan for plan, made in _built.items() if made == about), None)
            plan = known or bytes(super().build_serialized_network(network, config))
            _built[plan] = about
            return plan

    @like(trt.IExecutionContext)
    class Context:
        def __init__(self, session, profile):
            self.session, self.profile = session, profile
            self.shapes, self.addresses = {}, {}
            self.has_memory = self.is_warm = self.is_captured = False

        def set_device_memory(self, memory, size):
            assert size >= Engine.device_memory_size_v2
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
                self.is_captured = True
            self.is_warm = True
            frozen = self.session, dict(self.shapes), dict(self.addresses)
            machine.queue(stream_handle, "network", lambda: machine.run_graph(*frozen))
            return True

    @like(trt.ICudaEngine)
    class Engine:
        device_memory_size_v2 = 4096

        def __init__(self, graph, profile):
            self.parts = cpu_session(graph), profile

        def create_execution_context(self, strategy):
            assert strategy == trt.ExecutionContextAllocationStrategy.USER_MANAGED
            return Context(*self.parts)

    @like(trt.Runtime)
    class Runtime:
        def __init__(self, logger):
            assert isinstance(logger, trt.ILogger)

        def deserialize_cuda_engine(self, serialized_engine):
            return Engine(*_built[serialized_engine]) if serialized_engine in _built else None

    assert hasattr(trt.ICudaEngine, "device_memory_size_v2")
    double = ModuleType("tensorrt")
    vars(double).update({k: v for k, v in vars(trt).items() if k == "__version__" or k[0] != "_"})
    vars(double).update(OnnxParser=OnnxParser, Builder=Builder, Runtime=Runtime)
    return double


def session_double(machine):
    """Takes the place of `InferenceSession` where the CUDA provider is asked for."""

    @like(onnxruntime.IOBinding)
    class Binding:
        def __init__(self, device):
            self.device, self.shapes, self.addresses = device, {}, {}

        def bind_input(self, name, device_type, device_id, element_type, shape, buffer_ptr):
            assert (device_type, device_id) == ("cuda", self.device)
            machine.view(buffer_ptr, shape, element_type)
            self.shapes[name], self.addresses[name] = tuple(shape), buffer_ptr

        bind_output = bind_input

    @like(REAL_SESSION)
    class Session:
        def __init__(self, graph, options, settings):
            self.session, self.settings = cpu_session(graph, options), settings

        def get_providers(self):
            return ["CUDAExecutionProvider", "CPUExecutionProvider"]

        def io_binding(self):
            return Binding(int(self.settings["device_id"]))

        def run_with_iobinding(self, iobinding, run_options=None):
            stream = int(self.settings["user_compute_stream"])
            frozen = self.session, dict(iobinding.shapes), dict(iobinding.addresses)
            machine.queue(stream, "network", lambda: machine.run_graph(*frozen))
            setting = "disable_synchronize_execution_providers"
            if run_options is None or run_options.get_run_config_entry(setting) != "1":
                machine.queue(stream, "wait", lambda: None)

    def open_session(graph, options, providers, **others):
        if providers == ["CPUExecutionProvider"]:
            return REAL_SESSION(graph, options, providers, **others)
        ((name, settings),) = providers
        assert name == "CUDAExecutionProvider"
        return Session(graph, options, settings)

    return open_session
