"""Both GPU backends, with only the driver's and the engines' calls replaced."""

import os
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import chain, pairwise

import numpy as np
import pytest

from qgrun import Generator, QgError
from qgrun.backends import _has_driver, open_backend
from qgrun.backends.cpu.backend import CpuBackend
from qgrun.backends.cpu.kernels import NUMPY_KERNELS
from qgrun.bundle.manifest import Bundle
from qgrun.decoding.pipeline import Pipeline
from qgrun.decoding.search import search
from qgrun.generator import open_pipeline
from tests.support import TINY, same_rows

both = pytest.mark.parametrize("backend", ["cuda", "tensorrt"])


def on_cpu(model, records, **options):
    with Generator.load(model, backend="cpu", precision="fp32") as generator:
        return generator.generate(records, **options)


@both
@pytest.mark.parametrize("precision", ["fp32", "fp16", "int8"])
@pytest.mark.parametrize("name", ["pathqg_v", "ean"])
def test_questions_equal_the_cpus(machine, reduced, tmp_path, rows, backend, name, precision):
    """The records finish at different steps, so the batch is compacted."""
    source = TINY / name if precision == "fp32" else reduced(precision, name)
    model, records = shutil.copytree(source, tmp_path / name), rows[:70:13]
    options = dict(beam=3, n_best=2, coverage_penalty=0.2)
    bundle = Bundle.open(model)
    plain = Pipeline(bundle, CpuBackend(bundle, 1, NUMPY_KERNELS, "portable"))
    wanted = chain(*plain(list(enumerate(records, 1)), plain.options(**options)))
    with Generator.load(model, backend=backend, device=1) as generator:
        assert generator.backend == backend
        assert same_rows(generator.generate(records, **options), wanted)
    assert machine.counts["kernel"], "finished examples were never moved out of the batch"
    assert not (machine.blocks or machine.graphs or machine.counts["open"]), (
        "close frees everything"
    )


def test_a_shipped_model_equals_the_cpu(machine, rows):
    with Generator.load("pathqg_v", backend="cuda") as generator:
        assert same_rows(generator.generate(rows[:2]), on_cpu("pathqg_v", rows[:2]))


@both
def test_a_step_is_one_graph_launch_and_one_small_download(machine, tiny, rows, backend):
    pipeline = open_pipeline(Bundle.open(tiny), backend)
    options = pipeline.options(beam=2)
    batch = [item.jobs[0].features for item in pipeline.prepare(rows[:4], options)]
    counts = []
    with pipeline.backend.workspace() as space:
        search(pipeline.bundle, space, batch, options)
        warm = machine.counts.copy()
        search(
            pipeline.bundle, space, batch, options, lambda _: counts.append(machine.counts.copy())
        )
    assert len(counts) > 5
    for before, after in pairwise(counts):
        step = after - before
        assert step.pop("kernel", 0) <= 1  # compacting the batch
        assert step == {"graph": 1, "download": 1, "wait": 1, "bytes down": 4 * len(batch)}
    assert all(machine.counts[kind] == warm[kind] for kind in ("allocate", "capture"))
    assert {len(works) for works in machine.graphs.values()} == {8}  # the network and 7 kernels


def test_shapes_beyond_the_profile_are_refused(machine, tiny):
    backend = open_backend("tensorrt", Bundle.open(tiny), 1)
    inputs = {"ids": np.zeros((1, 161, 5), np.int32), "lengths": np.ones(1, np.int32)}
    with pytest.raises(QgError, match=r"could not take ids \(1, 161, 5\)"):
        backend.evaluate("annotator", inputs)


def test_waiting_during_capture_is_refused_by_the_doubles(machine, tiny, rows, monkeypatch):
    monkeypatch.setattr("onnxruntime.RunOptions.get_run_config_entry", lambda *_: "0")
    with (
        Generator.load(tiny, backend="cuda") as generator,
        pytest.warns(match="wait during capture"),
    ):
        generator.generate(rows[:1], beam=1)


def test_a_failed_capture_warns_and_stays_on_the_gpu(machine, tiny, rows):
    machine.refuse_capture = True
    with (
        Generator.load(tiny, backend="tensorrt") as generator,
        pytest.warns(match="capture failed"),
    ):
        assert same_rows(generator.generate(rows[:1]), on_cpu(tiny, rows[:1]))
    assert machine.counts["kernel"] > 20 and not machine.counts["graph"]


def test_captured_graphs_and_their_pinned_buffers_are_bounded(machine, tiny, rows, monkeypatch):
    monkeypatch.setattr("qgrun.backends.gpu.workspace.MAX_GRAPHS", 3)
    with Generator.load(tiny, backend="cuda") as generator:
        for beam in (2, 3, 4, 2, 3):
            options = dict(beam=beam, max_length=3)
            found = generator.generate(rows[:1], **options)
            assert same_rows(found, on_cpu(tiny, rows[:1], **options))
            assert len(machine.graphs) <= 3
            assert len(machine.pinned) <= 2 * 3  # a warm-up run and a captured one


@pytest.mark.filterwarnings("ignore:steps are launched one by one")
@pytest.mark.parametrize("refuse_capture", [False, True])
def test_pinned_buffers_do_not_grow_with_requests(machine, tiny, refuse_capture):
    machine.refuse_capture = refuse_capture
    pinned = []
    with Generator.load(tiny, backend="cuda") as generator:
        for year in range(1900, 1904):
            record = {"context": f"It opened in {year}.", "answer": str(year)}
            generator.generate([record], beam=1, max_length=3)
            pinned.append(len(machine.pinned))
    assert len(set(pinned)) == 1


def test_earlier_graphs_are_dropped_when_a_later_capture_fails(machine, tiny, rows):
    """The uncaptured step synchronises, which frees what the captured ones read."""
    with Generator.load(tiny, backend="cuda") as generator:
        before = generator.generate(rows[:1], beam=1, max_length=3)
        machine.refuse_capture = True
        with pytest.warns(match="capture failed"):
            generator.generate(rows[:1], beam=2, max_length=3)
        assert same_rows(generator.generate(rows[:1], beam=1, max_length=3), before)


@both
def test_options_are_data_and_need_no_new_capture(machine, tiny, rows, backend):
    changes = [{}, dict(beta=0.6), dict(coverage_penalty=2, patience=1), dict(min_length=1)]
    changes += [dict(no_repeat_ngram=1, hide_answer=False)]
    with Generator.load(tiny, backend=backend) as generator:
        for change in changes:
            options = dict(beam=2, max_length=4) | change
            found = generator.generate(rows[:1], **options)
            assert same_rows(found, on_cpu(tiny, rows[:1], **options))
    assert machine.counts["capture"] == 2  # the first step, and the others


@both
def test_threads_share_a_gpu(machine, tiny, rows, backend):
    wanted = [on_cpu(tiny, [row], beam=1) for row in rows[:8]]
    with Generator.load(tiny, backend=backend) as generator, ThreadPoolExecutor(8) as pool:
        found = list(pool.map(lambda row: generator.generate([row], beam=1), rows[:8]))
    assert all(map(same_rows, found, wanted))


def test_a_forked_child_is_told_why_it_cannot_decode(machine, tiny, monkeypatch):
    generator = Generator.load(tiny, backend="cuda")
    monkeypatch.setattr(os, "getpid", lambda: -1)
    with pytest.raises(QgError, match="after a fork"):
        generator.generate([])


def test_auto_takes_the_best_that_works_and_says_why_not_the_others(machine, tiny, monkeypatch):
    def described():
        return open_backend("auto", Bundle.open(tiny), 1).description

    assert described() == "tensorrt (GPU 0, Double 0)"
    monkeypatch.setattr(sys.modules["tensorrt"], "Runtime", _broken)
    assert described().startswith("cuda (GPU 0, Double 0); not tensorrt: ")
    assert "libnvinfer is damaged" in described()
    monkeypatch.setattr("onnxruntime.get_available_providers", list)
    assert described().startswith("cpu") and "no CUDA provider" in described()


def _broken(*_):
    raise TypeError("libnvinfer is damaged")


@pytest.mark.filterwarnings("ignore:Specified provider")
def test_onnx_runtimes_silent_fallback_to_the_cpu_is_refused(machine, tiny, monkeypatch):
    from tests.runtime.backends.gpu.doubles.machine import cpu_session

    monkeypatch.setattr("onnxruntime.InferenceSession", lambda *a, **_: cpu_session(*a[:2]))
    with pytest.raises(QgError, match="could not start its CUDA provider"):
        Generator.load(tiny, backend="cuda")
    assert not machine.counts["open"]


def test_a_missing_device_is_named(machine, tiny):
    with pytest.raises(QgError, match="there is no GPU 2: the driver sees 2"):
        Generator.load(tiny, backend="cuda", device=2)


@both
@pytest.mark.skipif(_has_driver(), reason="this machine has an NVIDIA driver")
def test_without_a_gpu_a_named_backend_exits_2(cli, backend):
    done = cli("qgrun", "decode", "examples/passages.jsonl", "--backend", backend)
    assert (done.status, done.out) == (2, "")
    assert done.err == (
        f"error: the {backend} backend cannot start: the NVIDIA driver is not installed; "
        "check nvidia-smi, or use --backend cpu\n"
    )
