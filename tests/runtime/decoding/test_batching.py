import random
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from qgrun.bundle.manifest import Bundle
from qgrun.decoding import pipeline as pipelines
from qgrun.generator import open_pipeline
from tests.support import TINY


@pytest.fixture(scope="module")
def bundle():
    return Bundle.open(TINY / "ean")


@pytest.mark.parametrize(("threads", "size"), [(1, 1), (1, 32), (2, 32), (7, 5), (3, 128)])
def test_batches_hold_everything_within_the_limits(bundle, threads, size):
    pipeline, rng = open_pipeline(bundle, "cpu", threads, size), random.Random(0)
    for count in (0, 1, 2, 19, 111, 989):
        lengths = sorted((rng.randint(1, 128) for _ in range(count)), reverse=True)
        start = 0
        for taken in pipeline._batch_sizes(lengths):
            assert 1 <= taken <= size and taken * lengths[start] <= pipeline.backend.batch_tokens
            start += taken
        assert start == count


def test_only_several_threads_shrink_the_last_batches(bundle):
    one, two = (list(open_pipeline(bundle, "cpu", n)._batch_sizes([9] * 128)) for n in (1, 2))
    assert one == [32] * 4 and two[0] == 32 and max(two[-3:]) <= 8


def test_calls_that_run_at_once_start_no_more_threads(bundle, rows, monkeypatch):
    pipeline, meeting = open_pipeline(bundle, "cpu", 2), threading.Barrier(2, timeout=120)
    chunk, results, search = list(enumerate(rows[:9])), pipeline._results, pipelines.search
    names = set()

    def together(*arguments):
        meeting.wait()
        results(*arguments)
        meeting.wait()

    def noted(*arguments):
        names.add(threading.current_thread().name.partition("_")[0])
        return search(*arguments)

    monkeypatch.setattr(pipelines, "search", noted)
    with monkeypatch.context() as patch, ThreadPoolExecutor(2, "caller") as pool:
        patch.setattr(pipeline, "_results", together)
        list(pool.map(pipeline, [chunk] * 2, [pipeline.options()] * 2))
    assert names == {"caller"}
    pipeline(chunk, pipeline.options())
    assert names == {"caller", "qgrun"}
