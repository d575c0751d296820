"""Fixtures import the packages late: the kernel tests need only NumPy, pytest and cuda-core."""

import os
import shutil
from functools import cache
from importlib import import_module
from types import SimpleNamespace

import pytest

os.environ.setdefault("OMP_NUM_THREADS", "1")  # the tests run side by side, on tiny models
pytest.register_assert_rewrite("tests.support")


@pytest.fixture(autouse=True, scope="session")
def private_cache(tmp_path_factory):
    os.environ["XDG_CACHE_HOME"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="session")
def rows():
    from tests.support import sample_rows

    return sample_rows()


@pytest.fixture(scope="session")
def generator():
    from qgrun import Generator

    with Generator.load("pathqg_v", backend="cpu") as loaded:
        yield loaded


@pytest.fixture(scope="session")
def pipeline():
    from qgrun.bundle.manifest import Bundle
    from qgrun.generator import open_pipeline

    return open_pipeline(Bundle.open("pathqg_v", "fp32"), "cpu")


@pytest.fixture
def cli(capfd):
    """Runs a command in this process, which is far quicker than starting one."""

    def invoke(program, *arguments):
        capfd.readouterr()
        with pytest.raises(SystemExit) as stop:
            import_module(f"{program}.cli").app([str(argument) for argument in arguments])
        out, err = capfd.readouterr()
        return SimpleNamespace(status=stop.value.code, out=out, err=err)

    return invoke


@pytest.fixture
def tiny(tmp_path):
    """A copy of the tiny PathQG-V bundle, free to change."""
    from tests.support import TINY

    return shutil.copytree(TINY / "pathqg_v", tmp_path / "tiny")


@pytest.fixture(scope="session")
def reduced(tmp_path_factory):
    """Gives a tiny bundle in `fp16` or `int8`."""
    from qgcalib import precision
    from qgrun.bundle.manifest import Bundle
    from tests.support import FORMAT2, GATE_ROWS

    @cache
    def make(kind, name="pathqg_v"):
        folder = shutil.copytree(FORMAT2 / name, tmp_path_factory.mktemp(kind) / "bundle")
        settings = precision.Settings(calibration=GATE_ROWS)
        return getattr(precision, f"to_{kind}")(Bundle.open(folder), settings, print).folder

    return make


@pytest.fixture(scope="session")
def job_for(pipeline):
    """Gives the text stages' output for a record."""

    def prepare(context, answer, hops=None, **fields):
        record = {"context": context, "answer": answer, **fields}
        (item,) = pipeline.prepare([record], pipeline.options(hops=hops))
        if isinstance(item, Exception):
            raise item
        return item.jobs[0]

    return prepare
