import sys

import pytest


@pytest.fixture
def machine(monkeypatch):
    """A pretend GPU, on which both GPU backends start."""
    from tests.runtime.backends.gpu import doubles

    return doubles.install(monkeypatch)


@pytest.fixture
def rtx(machine, monkeypatch, tmp_path):
    """The same with TensorRT-RTX alone, and no kernels of its own on disk yet."""
    monkeypatch.setitem(sys.modules, "tensorrt", None)
    monkeypatch.setattr("qgrun.backends.gpu.rtx.cache_folder", lambda: tmp_path / "cache")
    return machine
