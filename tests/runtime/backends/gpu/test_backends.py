"""Both GPU backends, with only the driver's and the engines' calls replaced."""

import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import numpy as np
import pytest
from msgspec.structs import replace

from qgrun import Generator, QgError
from qgrun.backends import _has_driver, open_backend
from qgrun.bundle.manifest import Bundle, Limits, seal
from qgrun.decoding.search import search
from qgrun.generator import open_pipeline
from tests.support import TINY, same_rows

both = pytest.mark.parametrize("backend", ["cuda", "tensorrt"])


def on_cpu(model, records, **options):
    with Generator.load(model, backend="cpu") as generator:
        return generator.generate(records, **options)


@both
@pytest.mark.parametrize("name", ["pathqg_v", "ean"])
def test_questions_equal_the_cpus(machine, tmp_path, rows, backend, name):
    model, records = shutil.copytree(TINY / name, tmp_path / name), rows[:70:13]
    options = dict(beam=3, n_best=2, coverage_penalty=0.2)
    with Generator.load(model, backend=backend, device=1) as generator:
        assert generator.backend == backend
        assert same_rows(generator.generate(records, **options), on_cpu(model, records, **options))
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


def test_batches_beyond_the_profile_are_split(machine, tiny, rows):
    seal(tiny, replace(Bundle.open(tiny).manifest, limits=Limits(batch=3)))
    with Generator.load(tiny, backend="tensorrt", batch_size=64) as generator:
        assert same_rows(generator.generate(rows[:7], beam=1), on_cpu(tiny, rows[:7], beam=1))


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


def test_captured_graphs_are_bounded(machine, tiny, rows, monkeypatch):
    monkeypatch.setattr("qgrun.backends.gpu.backend.MAX_GRAPHS", 3)
    with Generator.load(tiny, backend="cuda") as generator:
        for beta in (0, 0.1, 0.2, 0):
            options = dict(beam=2, beta=beta, max_length=4)
            assert same_rows(
                generator.generate(rows[:1], **options), on_cpu(tiny, rows[:1], **options)
            )
        assert len(machine.graphs) == 3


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


@both
@pytest.mark.parametrize("precision", ["fp16", "int8"])
def test_reduced_precisions_decode(machine, reduced, tmp_path, backend, precision):
    machine.half = precision == "fp16"
    model = shutil.copytree(reduced(precision), tmp_path / "model")
    with Generator.load(model, backend=backend) as generator:
        record = {
            "context": "Insulin is a hormone produced by the pancreas.",
            "answer": "the pancreas",
        }
        assert generator.generate([record])[0].question == on_cpu(model, [record])[0].question


def test_auto_takes_the_best_that_works_and_says_which(machine, tiny, monkeypatch):
    assert open_backend("auto", Bundle.open(tiny), 1).description == "tensorrt (GPU 0, Double 0)"
    monkeypatch.setattr("qgrun.backends.gpu.tensorrt.import_tensorrt", lambda _: _refuse())
    assert open_backend("auto", Bundle.open(tiny), 1).name == "cuda"
    monkeypatch.setattr("onnxruntime.get_available_providers", list)
    described = open_backend("auto", Bundle.open(tiny), 1).description
    assert described.startswith("cpu") and "no CUDA provider" in described


def _refuse():
    raise QgError("not installed")


@pytest.mark.filterwarnings("ignore:Specified provider")
def test_onnx_runtimes_silent_fallback_to_the_cpu_is_refused(machine, tiny, monkeypatch):
    from tests.runtime.backends.gpu.doubles import cpu_session

    monkeypatch.setattr("onnxruntime.InferenceSession", lambda *a, **_: cpu_session(*a[:2]))
    with pytest.raises(QgError, match="could not start its CUDA provider"):
        Generator.load(tiny, backend="cuda")
    assert not machine.counts["open"]


def test_a_missing_device_is_named(machine, tiny):
    with pytest.raises(QgError, match="there is no GPU 2: the driver sees 2"):
        Generator.load(tiny, backend="cuda", device=2)


def test_the_doctor_verifies_every_backend_and_notices_a_wrong_kernel(
    machine, tiny, cli, monkeypatch
):
    monkeypatch.setattr("qgrun.decoding.verify._ANSWERS", ("1932",))
    done = cli("qgrun", "doctor", "--verify", "--model", tiny)
    assert (done.status, done.out.count(": ok"), done.out.count("works")) == (0, 24, 3)
    assert "1: Double 1, sm_89, driver for CUDA 13.0" in done.out

    from tests.kernels.search import shim

    real = shim.launch
    monkeypatch.setattr(shim, "launch", lambda p, half: p[0][0] == "word_coverage" or real(p, half))
    done = cli("qgrun", "doctor", "--verify", "--model", tiny)
    assert done.status == 2 and "word_coverage: FAILED: overlap" in done.out


@both
@pytest.mark.skipif(_has_driver(), reason="this machine has an NVIDIA driver")
def test_without_a_gpu_a_named_backend_exits_2(cli, backend):
    done = cli("qgrun", "decode", "examples/passages.jsonl", "--backend", backend)
    assert (done.status, done.out) == (2, "")
    assert done.err == (
        f"error: the {backend} backend cannot start: the NVIDIA driver is not installed; "
        "check nvidia-smi, or use --backend cpu\n"
    )
