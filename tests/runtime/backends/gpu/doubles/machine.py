"""The pretend machine that the doubles share, and the check of their signatures."""

import inspect
import re
import threading
import time
from collections import Counter
from itertools import chain

import numpy as np
import onnxruntime

STREAM = 0x5710
REAL_SESSION = onnxruntime.InferenceSession


def like(real):
    """Check that each public method of a class takes what `real`'s does."""

    def check(double):
        for name, method in vars(double).items():
            if inspect.isfunction(method) and not name.startswith("_"):
                ours = [x for x in inspect.signature(method).parameters if x != "self"]
                assert ours in _parameter_lists(getattr(real, name)), (name, ours)
        return double

    return check


def _parameter_lists(function):
    """Those of each overload, and of all the overloads together."""
    try:
        lists = [[x for x in inspect.signature(function).parameters if x != "self"]]
    except ValueError:  # pybind11 keeps its signatures in the docstring
        signatures = re.findall(r"\(self:(.*)\) ->", function.__doc__)
        lists = [re.findall(r", (\w+): ", signature) for signature in signatures]
    return [*lists, list(chain(*lists))]


class Machine:
    """Device memory, and one stream that runs work at once unless it is being captured."""

    def __init__(self):
        self.gpus = 2
        self.capability = 8, 9
        self.memory = 16 << 30
        self.taken_late = 0  # bytes that another process takes after we ask what is free
        self.refuse_capture = False
        self.capturable = True  # what TensorRT-RTX answers

        self.blocks = {}
        self.counts = Counter()
        self.busy_seconds = 0.0
        self.recording = None
        self.graphs = {}
        self.is_half = {}  # for each cubin, whether it reads FP16 logits
        self.contexts = Counter()  # by thread
        self.pinned = set()  # ONNX Runtime's staging buffers

    @property
    def used(self):
        return sum(map(len, self.blocks.values()))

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
            started = time.perf_counter()
            work()
            self.busy_seconds += time.perf_counter() - started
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
