"""Stand-ins for the CUDA driver, TensorRT's runtime and ONNX Runtime's CUDA provider.

They run the real graphs and the real kernel source on host memory. Each method must have the
parameters of the real one, and each refuses what the real one would, or would get silently wrong.
"""

import sys

from qgkernels.search.cuda.compiler import cached_kernels
from tests.runtime.backends.gpu.doubles.driver import driver_double
from tests.runtime.backends.gpu.doubles.machine import Machine
from tests.runtime.backends.gpu.doubles.provider import session_double
from tests.runtime.backends.gpu.doubles.tensorrt import tensorrt_double


def install(monkeypatch):
    """A pretend machine on which both GPU backends start, with both flavours of TensorRT."""
    machine = Machine()

    def noted_kernels(arch, defined, folder):
        cubin = cached_kernels(arch, defined, folder)
        machine.is_half[cubin] = "QG_HALF" in defined
        return cubin

    monkeypatch.setattr("qgkernels.search.cuda.device.driver", driver_double(machine))
    monkeypatch.setattr("qgrun.backends.gpu.backend.cached_kernels", noted_kernels)
    monkeypatch.setattr("qgrun.backends._has_driver", lambda: machine.gpus > 0)
    for name in ("tensorrt", "tensorrt_rtx"):
        monkeypatch.setitem(sys.modules, name, tensorrt_double(machine, name))
    monkeypatch.setattr("onnxruntime.InferenceSession", session_double(machine))
    monkeypatch.setattr("onnxruntime.get_available_providers", lambda: ["CUDAExecutionProvider"])
    monkeypatch.setattr("onnxruntime.preload_dlls", lambda: None)
    return machine
