"""The same checks on a real GPU: `pytest -m gpu`. A backend whose package is absent is skipped."""

from importlib.util import find_spec

import pytest

from qgrun import Generator
from qgrun.backends import open_backend
from qgrun.bundle.manifest import Bundle
from qgrun.bundle.shipped import SHIPPED
from qgrun.decoding.verify import verify_backend
from tests.support import same_rows

pytestmark = pytest.mark.gpu


@pytest.fixture(params=["cuda", "tensorrt"])
def backend(request):
    if request.param == "tensorrt" and not (find_spec("tensorrt") or find_spec("tensorrt_rtx")):
        pytest.skip("TensorRT is not installed")
    onnxruntime = pytest.importorskip("onnxruntime")
    if (
        request.param == "cuda"
        and "CUDAExecutionProvider" not in onnxruntime.get_available_providers()
    ):
        pytest.skip("onnxruntime-gpu is not installed")
    return request.param


@pytest.mark.filterwarnings("error::RuntimeWarning")  # such as a failed graph capture
@pytest.mark.parametrize("model", SHIPPED)
def test_questions_equal_the_cpus(backend, model, rows):
    with (
        Generator.load(model, backend=backend) as gpu,
        Generator.load(model, backend="cpu", precision="fp32") as cpu,
    ):
        for records in (rows, rows[:1], rows[::-1] * 3):
            assert same_rows(gpu.generate(records), cpu.generate(records))


@pytest.mark.parametrize("precision", ["fp16", "int8"])
@pytest.mark.parametrize("model", SHIPPED)
def test_reduced_precisions_pass_the_doctor(backend, model, precision, reduced):
    bundle = Bundle.open(reduced(precision, model))
    opened = open_backend(backend, bundle, 1)
    faults = {check: fault for check, fault in verify_backend(bundle, opened) if fault}
    opened.close()
    assert faults == {}
