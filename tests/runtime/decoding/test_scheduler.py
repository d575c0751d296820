import os
import random
import signal
import subprocess
import sys
import threading
import time
from contextlib import closing
from itertools import count, islice
from pathlib import Path
from types import SimpleNamespace

import pytest

from qgrun import Generator, QgError
from qgrun.backends.cpu.backend import CpuBackend
from qgrun.bundle.manifest import Bundle
from qgrun.decoding import pieces, scheduler
from qgrun.decoding.pipeline import Pipeline
from qgrun.decoding.worker import Worker
from qgrun.options import Options
from qgrun.records import HINTS, Hints
from tests.support import ROOT, TINY, same_rows

QUICK = {"beam": 1, "max_length": 4}


@pytest.fixture(scope="module")
def bundle():
    return Bundle.open(TINY / "pathqg_v")


@pytest.fixture(autouse=True)
def small_pieces(monkeypatch):
    monkeypatch.setattr(pieces, "PIECE_RECORDS", 5)


def opened(bundle, threads, is_device=False, batch_size=None):
    """A device is played by the CPU backend with one workspace."""
    backend = CpuBackend(bundle, 1 if is_device else threads)
    if is_device:
        backend.uses_cores, backend.batch_tokens = False, None
    return closing(Pipeline(bundle, backend, batch_size, threads))


def streamed(pipeline, records, first=1):
    stream = pipeline.stream(records, pipeline.options(**QUICK), first)
    return [result for _, rows in stream for results in rows for result in results]


def serial(pipeline, records):
    rows = pipeline(list(enumerate(records, 1)), pipeline.options(**QUICK))
    return [result for results in rows for result in results]


@pytest.fixture(scope="module")
def records(rows):
    """Good, bad and unanswered ones, with fields that no other process could be sent."""
    odd = [
        {"context": ""},
        "no record",
        {"context": rows[3]["context"], "correct_answer": "x"},
        {"context": rows[0]["context"], HINTS: Hints(((0, 3),)), "page": 2, "choices": ["a"]},
        rows[1] | {"id": object(), "note": threading.Lock(), "question": [1], "score": 1},
        rows[2] | {"answer": "not in it", "id": (1, 2)},
    ]
    mixed = [*rows[:29], *odd]
    random.Random(0).shuffle(mixed)
    return [*mixed, {"context": "Ada \ud83d built the mill in 1854.", "answer": 1854}]


@pytest.mark.parametrize(("threads", "is_device"), [(1, False), (3, False), (1, True)])
def test_overlapped_results_are_the_serial_ones(bundle, records, threads, is_device):
    with opened(bundle, threads, is_device) as pipeline:
        assert same_rows(streamed(pipeline, records), serial(pipeline, records))
        assert not pipeline._processes


def test_the_judge_chooses_whether_or_not_the_stages_overlap(rows, monkeypatch):
    likes_the_last = SimpleNamespace(likelihoods=lambda _, questions: range(len(questions)))
    monkeypatch.setattr("qgrun.decoding.judge.Seq2Seq", lambda _: likes_the_last)
    with Generator.load(TINY / "ean") as plain, Generator.load(TINY / "ean", judge="any") as judged:
        offered = plain.generate(rows[:7], beam=2, n_best=2, max_length=4)
        for size in (3, 7):
            chosen = judged.generate(rows[:size], beam=2, max_length=4)
            assert [x.question for x in chosen] == [
                x.alternatives[-1].question for x in offered[:size]
            ]
            assert not any(x.alternatives for x in chosen)


def test_a_resumed_job_is_cut_and_scored_as_an_unbroken_one(bundle, rows):
    with opened(bundle, 2) as pipeline:
        assert streamed(pipeline, rows[10:30], first=11) == streamed(pipeline, rows[:30])[10:]


@pytest.mark.parametrize(
    "record",
    [
        {"context": "word " * 5000},
        {"context": "word " * 50_000, "answer": "word"},
        {"context": "a", "answer": "a", "note": {"deep": ["x" * 400_000]}},
    ],
    ids=["picked answers", "long context", "large other field"],
)
def test_costly_or_large_records_make_short_pieces(record):
    assert len(next(pieces.cut([record] * 9, Options())).chunk) == 3


def test_a_record_that_holds_itself_is_a_piece_of_its_own():
    record = {"context": "a" * 1000}
    record["self"] = record
    assert len(list(pieces.cut([record] * 2, Options()))) == 2


@pytest.mark.parametrize(("threads", "is_device"), [(2, False), (1, True)])
def test_a_piece_is_prepared_while_another_is_searched(bundle, rows, threads, is_device):
    searching, prepared = threading.Event(), threading.Event()
    with opened(bundle, threads, is_device) as pipeline:
        begin, search = pipeline.begin, pipeline.search

        def begin_during_a_search(chunk, options):
            if chunk[0][0] > 1:
                assert searching.wait(60)
                prepared.set()
            return begin(chunk, options)

        def search_during_a_begin(batch, options):
            searching.set()
            assert prepared.wait(60)
            return search(batch, options)

        pipeline.begin, pipeline.search = begin_during_a_search, search_during_a_begin
        assert len(streamed(pipeline, rows[:10])) == 10


def test_long_passages_are_not_all_prepared_before_the_first_is_searched(bundle, rows):
    events, submitted = [], threading.Event()
    with opened(bundle, 1) as pipeline:
        begin, search, options = pipeline.begin, pipeline.search, pipeline.options(**QUICK)
        pipeline.begin = lambda *given: submitted.wait(60) and (events.append("b") or begin(*given))
        pipeline.search = lambda *given: events.append("s") or search(*given)
        for row in rows[:3]:
            pipeline.submit(pieces.Piece([(1, row)], cost=1000), options)
        submitted.set()
    assert "".join(events) == "bsbsbs"


def test_a_device_gets_batches_of_the_size_asked_for(bundle, rows):
    sizes, submitted = [], threading.Event()

    def source():
        yield from rows[:25]
        submitted.set()

    with opened(bundle, 1, is_device=True, batch_size=15) as pipeline:
        pipeline.scheduler._backlog = 256 * 3  # so that all five pieces are read ahead
        begin, search = pipeline.begin, pipeline.search
        pipeline.begin = lambda *given: submitted.wait(60) and begin(*given)
        pipeline.search = lambda batch, options: sizes.append(len(batch)) or search(batch, options)
        streamed(pipeline, source())
    assert sizes == [15, 10]


@pytest.mark.parametrize("stage", ["begin", "search", "source"])
def test_a_failure_comes_after_the_results_before_it(bundle, rows, stage):
    def source():
        yield from rows[:5]
        if stage == "source":
            raise QgError("broken")
        yield from rows[5:8]

    with opened(bundle, 2) as pipeline:
        if stage != "source":
            real = getattr(pipeline, stage)

            def fails_on_the_second_piece(items, options):
                if len(items) == 3:
                    raise QgError("broken")
                return real(items, options)

            setattr(pipeline, stage, fails_on_the_second_piece)
        stream = pipeline.stream(source(), pipeline.options(**QUICK))
        assert len(next(stream)[1]) == 5
        with pytest.raises(QgError, match="broken"):
            next(stream)
        assert len(streamed(pipeline, rows[:10])) == 10


def test_a_stream_that_is_dropped_leaves_its_waiting_pieces_undone(bundle, rows):
    began, go = [], threading.Event()
    with opened(bundle, 1) as pipeline:
        begin = pipeline.begin
        pipeline.begin = lambda *given: began.append(go.wait(60)) or begin(*given)

        def source():
            yield from rows[:15]
            raise KeyboardInterrupt

        with pytest.raises(KeyboardInterrupt):
            streamed(pipeline, source())
        go.set()
    assert len(began) <= 1


def test_an_endless_source_is_read_only_a_little_ahead(bundle):
    read = count(1)
    with opened(bundle, 2) as pipeline:
        stream = pipeline.stream(({"context": ""} for _ in read), pipeline.options())
        assert len(list(islice(stream, 20))) == 20
        assert next(read) <= (20 + pipeline.scheduler.ahead) * 5


def test_a_large_job_starts_workers_which_give_the_same_results(bundle, records, monkeypatch):
    monkeypatch.setattr(scheduler, "LARGE_JOB", 1)
    with opened(bundle, 2, is_device=True) as pipeline:
        wanted, here, begin = serial(pipeline, records), [], pipeline.begin
        pipeline.begin = lambda chunk, options: here.append(chunk[0][0]) or begin(chunk, options)
        found = streamed(pipeline, records)
        processes = [worker._process for worker in pipeline._processes]
    assert same_rows(found, wanted)
    assert [x.extra for x in found] == [x.extra for x in wanted]
    assert here == [36], "only the piece with a lone surrogate stays in this process"
    assert len(processes) == 2 and all(x.returncode is not None for x in processes)


def test_the_work_of_a_worker_that_dies_is_done_here(bundle, rows):
    chunk = list(enumerate(rows[:3], 1))
    with opened(bundle, 1) as pipeline, closing(Worker(pipeline)) as worker:
        options = pipeline.options(**QUICK)
        begun = worker.begin(chunk, options)
        found = pipeline.decode(begun.examples, options)
        worker._process.kill()
        with pytest.warns(RuntimeWarning, match="a worker process failed"):
            assert begun.finish(found) == pipeline(chunk, options)
        assert worker.begin(chunk, options).finish(found) == pipeline(chunk, options)


def test_a_frozen_program_starts_no_worker(bundle, rows, monkeypatch):
    monkeypatch.setattr(sys, "frozen", True, raising=False)
    with opened(bundle, 1) as pipeline:
        worker = Worker(pipeline)
        assert worker.begin([(1, rows[0])], pipeline.options()).examples
        assert worker._process is None


UNGUARDED = """
import os, sys, time
from qgrun.bundle.manifest import Bundle
from qgrun.generator import open_pipeline
with open(sys.argv[2], "a") as runs:
    runs.write("ran ")
pipeline = open_pipeline(Bundle.open(sys.argv[1]), "cpu", 1)
worker = pipeline.start_worker()
worker.begin([(1, {"context": "Oslo is old."})], pipeline.options())
if child := os.fork():  # which keeps the worker's pipes open
    print(worker._process.pid, child, flush=True)
time.sleep(120)
"""


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().split()[2] != "Z"
    except OSError:
        return False


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_a_worker_never_runs_the_program_again_and_dies_with_it(tmp_path):
    (tmp_path / "program.py").write_text(UNGUARDED)
    arguments = [sys.executable, tmp_path / "program.py", TINY / "ean", tmp_path / "runs"]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, cwd=ROOT) as program:
        worker, child = map(int, program.stdout.readline().split())
        was_running = is_running(worker)
        program.kill()
    try:
        deadline = time.monotonic() + 60
        while is_running(worker) and time.monotonic() < deadline:
            time.sleep(0.05)
        assert was_running and not is_running(worker)
    finally:
        os.kill(child, signal.SIGKILL)
    assert (tmp_path / "runs").read_text() == "ran "
