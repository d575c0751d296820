import asyncio
import dataclasses
import gc
import inspect
import itertools
import multiprocessing
import os
import subprocess
import sys
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor

import pytest

import qgrun
from qgrun import Generator, QgError
from qgrun.backends.allowance import cpu_allowance
from qgrun.decoding.pipeline import Pipeline
from qgrun.options import Options
from tests.support import TINY, same_rows


def test_the_public_surface():
    """Names and parameters may be added here, and never changed or removed."""

    def parameters(function):
        return " ".join(inspect.signature(function).parameters)

    def fields(kind):
        return " ".join(field.name for field in dataclasses.fields(kind))

    assert " ".join(qgrun.__all__) == (
        "Alternative Failure Generator PathPart QgError Quiz QuizItem Result "
        "make_quiz read_documents"
    )
    assert parameters(qgrun.make_quiz) == "generator records n kind to options"
    assert parameters(qgrun.Quiz.save) == "self path to title"
    assert fields(qgrun.Quiz) == "items errors"
    assert fields(qgrun.QuizItem) == "question answer choices feedback extra"
    public = [name for name in vars(Generator) if name[0] != "_"]
    assert public == ["load", "backend", "generate", "stream", "agenerate", "close"]
    assert parameters(Generator.load) == "model backend threads batch_size device precision judge"
    for method in (Generator.generate, Generator.stream, Generator.agenerate):
        assert parameters(method) == "self records options"
    assert " ".join(Options.__struct_fields__).startswith(
        "beam beta n_best patience min_length max_length no_repeat_ngram coverage_penalty "
        "hide_answer max_answers min_score hops"
    )
    assert fields(qgrun.Result) == (
        "id question_id context question answer answer_start score uncertainty confidence path "
        "alternatives choices source section page warnings reference error extra"
    )
    small = [fields(kind) for kind in (qgrun.Alternative, qgrun.Failure, qgrun.PathPart)]
    assert small == ["question score uncertainty confidence", "code message", "text weight"]


def test_loading_is_quiet_light_and_leaves_the_process_alone():
    script = """
import logging, os, sys, threading
before = dict(os.environ)
from qgrun import Generator
Generator.load(backend="cpu").generate([{"context": "Oslo is old."}] * 9)
heavy = {"torch", "onnx", "cuda", "tensorrt_rtx", "fastapi", "ray", "pyarrow", "typer", "rich"}
assert not heavy & set(sys.modules), heavy & set(sys.modules)
assert dict(os.environ) == before and not logging.root.handlers and threading.active_count() == 1
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")


def test_a_missing_extra_names_its_install_command(monkeypatch, tiny):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    with pytest.raises(QgError, match=r'onnxruntime is not installed.*pip install "\.\[cpu\]"'):
        Generator.load(tiny, backend="cpu")  # of format 1; the shipped models need no extra


def test_eight_threads_give_the_serial_results(generator, rows):
    shares = [rows[i::8] for i in range(8)] * 2
    with Generator.load(backend="cpu") as fresh, ThreadPoolExecutor(8) as pool:
        found = list(pool.map(fresh.generate, shares))
    assert all(map(same_rows, found, map(generator.generate, shares)))


def test_a_forked_child_gives_the_serial_results_even_if_locks_were_held(generator, rows):
    wanted = generator.generate(rows[:9])
    asyncio.run(generator.agenerate(rows[:1]))  # starts a thread that the child will not have
    context = multiprocessing.get_context("fork")
    ours, theirs = context.Pipe()

    def child():
        theirs.send((generator.generate(rows[:9]), asyncio.run(generator.agenerate(rows[:9]))))

    with generator._open.pipeline.prepare._passages._lock:
        process = context.Process(target=child, daemon=True)
        process.start()
    assert ours.poll(120), "the child hangs"
    assert all(same_rows(found, wanted) for found in ours.recv())


def test_stream_is_lazy_and_ordered(generator):
    read = itertools.count(1)
    results = generator.stream({"context": "", "id": number} for number in read)
    assert [result.id for result in itertools.islice(results, 1200)] == list(range(1, 1201))
    assert next(read) <= 1200 + 1000


def test_a_forked_child_can_go_on_with_a_stream(rows, monkeypatch):
    go, parent, real = threading.Event(), os.getpid(), Pipeline.begin

    def begin(self, chunk, options):
        if chunk[0][0] > 1 and os.getpid() == parent:
            assert go.wait(120)
        return real(self, chunk, options)

    monkeypatch.setattr(Pipeline, "begin", begin)
    context = multiprocessing.get_context("fork")
    ours, theirs = context.Pipe()
    with Generator.load(TINY / "ean", backend="cpu", threads=2) as generator:
        results = generator.stream([rows[0]] + [{"context": ""}] * 599)
        next(results)
        context.Process(target=lambda: theirs.send([x.id for x in results]), daemon=True).start()
        go.set()
    assert ours.poll(120), "the child hangs"
    assert ours.recv() == list(range(2, 601))


def test_closing_ends_a_stream_after_the_work_that_had_begun():
    with Generator.load(TINY / "ean", backend="cpu") as generator:
        results = generator.stream({"context": ""} for _ in itertools.count())
        found = [next(results)]
    with pytest.raises(QgError, match="closed"):
        found += results
    assert [x.id for x in found] == list(range(1, len(found) + 1)) and len(found) <= 1000


def test_a_large_async_call_gives_every_result_in_order(generator):
    results = asyncio.run(generator.agenerate([{"context": ""}] * 2100))
    assert [result.id for result in results] == list(range(1, 2101))


def test_one_record_is_not_mistaken_for_a_list(generator):
    with pytest.raises(QgError, match="a list of records"):
        generator.generate({"context": "Oslo is old."})


@pytest.fixture
def held(monkeypatch):
    """Holds every pipeline call until `go` is set, and notes each call's size."""
    go, sizes, real = threading.Event(), [], Pipeline.__call__

    def call(self, chunk, options):
        sizes.append(len(chunk))
        assert go.wait(120)
        return real(self, chunk, options)

    monkeypatch.setattr(Pipeline, "__call__", call)
    yield go, sizes
    go.set()


def test_async_calls_merge_by_options_and_can_be_cancelled(held, rows):
    go, sizes = held
    generator = Generator.load(TINY / "ean", threads=2)
    options = [{"n_best": 1 + i % 2} for i in range(12)]

    async def main():
        tasks = []
        for row, changes in zip(rows, options, strict=False):
            tasks.append(asyncio.create_task(generator.agenerate([row], **changes)))
            while len(sizes) < min(len(tasks), 2):  # the first two occupy both workers
                await asyncio.sleep(0.001)
        await asyncio.sleep(0)
        tasks.pop().cancel()
        await asyncio.sleep(0)
        go.set()
        return await asyncio.gather(*tasks)

    found = asyncio.run(main())
    assert sorted(sizes) == [1, 1, 4, 5]
    for results, row, changes in zip(found, rows, options, strict=False):
        assert same_rows(results, generator.generate([row], **changes))


def test_a_failure_reaches_the_async_caller(generator, rows, monkeypatch):
    monkeypatch.setattr(Pipeline, "decode", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        asyncio.run(generator.agenerate(rows[:1]))


def test_close_waits_for_work_and_then_frees_everything(held, rows):
    go, sizes = held
    generator = Generator.load(TINY / "ean", backend="cpu")
    pipeline = generator._open.pipeline
    parts = [pipeline.bundle, pipeline.prepare, *pipeline.backend.stages["encoder"]]
    parts = list(map(weakref.ref, parts))
    del pipeline
    gc.disable()
    try:
        with ThreadPoolExecutor(2) as pool:
            working = pool.submit(generator.generate, rows[:3])
            while not sizes:
                go.wait(0.001)
            closing = pool.submit(generator.close)
            while generator._open:
                go.wait(0.001)
            assert not closing.done()
            go.set()
        assert len(working.result()) == 3 and not any(part() for part in parts)
    finally:
        gc.enable()
    generator.close()
    with pytest.raises(QgError, match="closed"):
        generator.generate([])


@pytest.mark.parametrize(
    ("files", "count"),
    [
        ({}, 64),
        ({"cpu.max": "max 100000"}, 64),
        ({"cpu.max": "250000 100000"}, 3),
        ({"pod/cpu.max": "50000 100000", "pod/app/cpu.max": "max 100000"}, 1),
        ({"cpu/cpu.cfs_quota_us": "200000", "cpu/cpu.cfs_period_us": "100000"}, 2),
        ({"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, 64),
    ],
)
def test_threads_follow_the_containers_allowance(tmp_path, monkeypatch, files, count):
    monkeypatch.setattr("os.sched_getaffinity", lambda _: range(64))
    files = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in (files | {"proc/self/cgroup": "0::/pod/app\n"}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert cpu_allowance(tmp_path) == count
