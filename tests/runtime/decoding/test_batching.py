import random
import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from qgrun.bundle.manifest import Bundle
from qgrun.decoding import pipeline as pipelines
from qgrun.generator import open_pipeline
from tests.support import TINY


@pytest.fixture(scope="module")
def bundle():
    return Bundle.open(TINY / "ean")


def batches(pipeline, lengths):
    examples = [SimpleNamespace(words=range(length)) for length in lengths]
    return pipeline.batches(examples, pipeline.options(), pipeline.threads)


@pytest.mark.parametrize(("threads", "size"), [(1, 1), (1, 32), (2, 32), (7, 5), (3, 128)])
def test_batches_hold_everything_within_the_limits(bundle, threads, size):
    pipeline, rng = open_pipeline(bundle, "cpu", threads, size), random.Random(0)
    for count in (0, 1, 2, 19, 111, 989):
        lengths = [rng.randint(1, 128) for _ in range(count)]
        found = batches(pipeline, lengths)
        assert sorted(i for batch in found for i in batch) == list(range(count))
        for batch in found:
            padded = len(batch) * max(lengths[i] for i in batch)
            assert 1 <= len(batch) <= size and padded <= pipeline.backend.batch_tokens


def test_only_several_threads_shrink_the_last_batches(bundle):
    one, two = (
        [len(x) for x in batches(open_pipeline(bundle, "cpu", n, 32), [9] * 128)] for n in (1, 2)
    )
    assert one == [32] * 4 and two[0] == 32 and max(two[-3:]) <= 8


def test_calls_that_run_at_once_start_no_more_threads(bundle, rows, monkeypatch):
    pipeline, meeting = open_pipeline(bundle, "cpu", 2), threading.Barrier(2, timeout=120)
    chunk, decode, search = list(enumerate(rows[:9])), pipeline.decode, pipelines.search
    names = set()

    def together(*arguments):
        meeting.wait()
        found = decode(*arguments)
        meeting.wait()
        return found

    def noted(*arguments):
        names.add(threading.current_thread().name.partition("_")[0])
        return search(*arguments)

    monkeypatch.setattr(pipelines, "search", noted)
    with monkeypatch.context() as patch, ThreadPoolExecutor(2, "caller") as pool:
        patch.setattr(pipeline, "decode", together)
        list(pool.map(pipeline, [chunk] * 2, [pipeline.options()] * 2))
    assert names == {"caller"}
    pipeline(chunk, pipeline.options())
    assert names == {"caller", "qgrun"}
