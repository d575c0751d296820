"""NVIDIA's own parser and builder on our graphs, and the cache of engines."""

import os
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from qgrun import Generator
from qgrun.backends.gpu import engines
from qgrun.backends.gpu.profiles import DEFAULT_CAPACITY, Capacity
from qgrun.bundle.manifest import Bundle, seal
from qgrun.bundle.shipped import SHIPPED
from tests.support import TINY, assert_engines_build

TRT = SimpleNamespace(__name__="tensorrt", __version__="11.0")


@pytest.mark.parametrize("name", SHIPPED)
def test_the_shipped_models_build_without_warnings(name):
    assert_engines_build(Bundle.open(name), ("annotator", "encoder", "step"))


def test_the_builder_takes_4096_examples_at_beam_4():
    import tensorrt_rtx

    assert engines.build_engine(tensorrt_rtx, Bundle.open("pathqg_v"), "step", Capacity(4096, 4))


@pytest.fixture
def builds(monkeypatch):
    made = []

    def build(*_):
        made.append(os.urandom(1000))  # like TensorRT's, no two builds are the same
        return made[-1]

    monkeypatch.setattr(engines, "build_engine", build)
    return made


def engine(folder, trt=TRT, gpu="A", load=bytes, capacity=DEFAULT_CAPACITY):
    return engines.cached_engine(trt, Bundle.open(folder), "step", capacity, gpu, load)


def test_an_engine_is_built_once_and_kept_in_the_bundle(tiny, builds):
    assert engine(tiny) == engine(tiny) == builds[0]
    assert [path.read_bytes() for path in tiny.glob("step-*.engine")] == builds


def test_stale_engines_are_not_used(tiny, builds):
    found = [engine(tiny), engine(tiny, gpu="B")]
    found.append(engine(tiny, SimpleNamespace(__name__="tensorrt", __version__="11.1")))
    found.append(engine(tiny, capacity=Capacity(8, 4)))
    manifest = Bundle.open(tiny).manifest
    (tiny / "step.onnx").write_bytes((TINY / "ean/step.onnx").read_bytes())
    seal(tiny, manifest)
    assert [*found, engine(tiny)] == builds and len(builds) == 5


def test_a_damaged_or_unloadable_engine_is_rebuilt(tiny, builds):
    engine(tiny)
    (path,) = tiny.glob("*.engine")
    path.write_bytes(path.read_bytes()[:-1])
    assert engine(tiny) == builds[1]
    assert engine(tiny, load=lambda plan: None if plan == builds[1] else plan) == builds[2]
    assert len(list(tiny.glob("*.engine"))) == 1


def test_starting_together_leaves_only_whole_engines(tiny, builds):
    with ThreadPoolExecutor(8) as pool:
        found = list(pool.map(engine, [tiny] * 8))
    assert {*found, *(path.read_bytes() for path in tiny.glob("*engine*"))} <= set(builds)
    count = len(builds)
    assert engine(tiny) in builds and len(builds) == count


def test_a_shipped_models_engines_go_to_the_users_cache(builds):
    assert engine("ean") == engine("ean") == builds[0]
    assert not list(Bundle.open("ean").folder.glob("*.engine"))


def test_build_saves_engines_that_decoding_then_uses(machine, cli, tmp_path):
    out = tmp_path / "bundle"
    done = cli("qgexport", "build", "--model", "ean", "--checkpoint", TINY / "ean", "--out", out)
    assert done.status == 0 and "built engines for tensorrt" in done.err
    assert len(list(out.glob("*.engine"))) == machine.counts["build"] == 3
    Generator.load(out, backend="tensorrt").close()
    assert machine.counts["build"] == 3
