import sys

import pytest


@pytest.fixture
def machine(monkeypatch):
    """A pretend GPU, on which both GPU backends start."""
    from tests.runtime.backends.gpu import doubles

    pretend = doubles.Machine()
    monkeypatch.setattr("qgkernels.search.cuda.device.driver", doubles.driver_double(pretend))
    monkeypatch.setattr("qgrun.backends._has_driver", lambda: True)
    monkeypatch.setitem(sys.modules, "tensorrt", doubles.tensorrt_double(pretend))
    monkeypatch.setattr("onnxruntime.InferenceSession", doubles.session_double(pretend))
    monkeypatch.setattr("onnxruntime.get_available_providers", lambda: ["CUDAExecutionProvider"])
    monkeypatch.setattr("onnxruntime.preload_dlls", lambda: None)
    return pretend
