"""The public face of the runtime."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import Future
from contextlib import AbstractContextManager, closing, contextmanager
from pathlib import Path
from typing import Any, NoReturn, Self, Unpack

from qgrun.backends import open_backend
from qgrun.backends.allowance import cpu_allowance
from qgrun.bundle.manifest import Bundle
from qgrun.bundle.shipped import DEFAULT_MODEL
from qgrun.decoding.batcher import DynamicBatcher
from qgrun.decoding.judge import Judge
from qgrun.decoding.pieces import PIECE_RECORDS, SMALL_COST, Piece, Rows, cut
from qgrun.decoding.pipeline import Pipeline
from qgrun.decoding.scheduler import Stream, in_order
from qgrun.errors import QgError
from qgrun.options import Changes, Options, check_number
from qgrun.results import Result

Records = Iterable[Mapping[str, Any]]

_STREAM_AHEAD = 1000 // PIECE_RECORDS  # pieces


def open_pipeline(
    bundle: Bundle,
    backend: str = "auto",
    threads: int | None = None,
    batch_size: int | None = None,
    device: int = 0,
    judge: str | Path | None = None,
) -> Pipeline:
    threads = cpu_allowance() if threads is None else threads
    threads = check_number("threads", threads, int, 1, 1024)
    device = check_number("device", device, int, 0, 1023)
    if batch_size is not None:
        batch_size = check_number("batch_size", batch_size, int, 1, 1 << 20)
    loaded = Judge(str(judge)) if judge else None  # first, so that a bad name leaves nothing open
    opened = open_backend(backend, bundle, threads, device, batch_size)
    return Pipeline(bundle, opened, batch_size, threads, loaded)


class Generator:
    """Asks questions about text. Make one with `load`; any number of threads may share it."""

    def __init__(self, opener: Callable[[], Pipeline]) -> None:
        self._opener = opener
        self._open: _Open | None = _Open(opener())

    @classmethod
    def load(
        cls,
        model: str | Path = DEFAULT_MODEL,
        *,
        backend: str = "auto",
        threads: int | None = None,
        batch_size: int | None = None,
        device: int = 0,
        precision: str = "auto",
        judge: str | Path | None = None,
    ) -> Self:
        """Load a shipped model by name, or a bundle from its folder."""
        bundle = Bundle.open(model, precision)
        return cls(lambda: open_pipeline(bundle, backend, threads, batch_size, device, judge))

    @property
    def backend(self) -> str:
        """`cpu`, `cuda` or `tensorrt`."""
        return self._current().pipeline.backend.name

    def generate(self, records: Records, **options: Unpack[Changes]) -> list[Result]:
        """One result for each record and answer, in order. A bad record gives one with `error`."""
        settled = self._settle(records, options)
        with self._current().in_use() as pipeline:
            return list(_results(pipeline.stream(records, settled)))

    def stream(self, records: Records, **options: Unpack[Changes]) -> Iterator[Result]:
        """Like `generate`, but lazy: it reads at most 1,000 records ahead."""
        settled = self._settle(records, options)

        def submit(piece: Piece) -> Future[Rows]:
            with self._current().in_use() as pipeline:
                return pipeline.submit(piece, settled)

        return _results(in_order(cut(records, settled), submit, _STREAM_AHEAD))

    async def agenerate(self, records: Records, **options: Unpack[Changes]) -> list[Result]:
        """Like `generate`, off the event loop. Small calls that wait together share batches, and
        never wait behind large ones."""
        import asyncio

        settled = self._settle(records, options)
        ahead = self._current().pipeline.scheduler.ahead
        rows: Rows = []
        pending: deque[asyncio.Future[Rows]] = deque()
        try:
            for piece in cut(records, settled):
                pending.append(asyncio.wrap_future(self._current().submit(piece, settled)))
                if len(pending) == ahead:  # so that large calls take turns
                    rows += await pending.popleft()
            while pending:
                rows += await pending.popleft()
        finally:
            for future in pending:
                if not future.cancel() and not future.cancelled():
                    future.exception()  # else asyncio logs that nobody saw it
        return [result for results in rows for result in results]

    def close(self) -> None:
        """Wait for work that has begun, then free everything. Closing twice is harmless."""
        opened, self._open = self._open, None
        self._opener = _closed
        if opened and opened.pid == os.getpid():
            opened.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _settle(self, records: Records, options: Changes) -> Options:
        if isinstance(records, str | bytes | Mapping):
            raise QgError('records must be a list of records, such as [{"context": "..."}]')
        return settled_options(self, options)

    def _current(self) -> "_Open":
        """A forked child starts afresh, since threads and held locks do not survive a fork."""
        opened = self._open
        if opened is None:
            _closed()
        if opened.pid != os.getpid():
            if not opened.pipeline.backend.survives_fork:
                raise QgError("CUDA cannot be used after a fork; spawn, or load after forking")
            opened = self._open = _Open(self._opener())
        return opened


def settled_options(generator: Generator, changes: Mapping[str, Any]) -> Options:
    """The options that a call with `changes` would decode with."""
    return generator._current().pipeline.options(**changes)


def borrowed_pipeline(generator: Generator) -> AbstractContextManager[Pipeline]:
    """The generator's pipeline, which is not closed while the block runs."""
    return generator._current().in_use()


class _Open:
    """What a generator holds in one process."""

    def __init__(self, pipeline: Pipeline) -> None:
        self.pid = os.getpid()
        self.pipeline = pipeline
        cost = max(2 * pipeline.batch_size, SMALL_COST)
        self._batcher = DynamicBatcher(pipeline, max(pipeline.backend.workers, 2), cost)
        self._calls = 0
        self._closed = False
        self._idle = threading.Condition()

    @contextmanager
    def in_use(self) -> Iterator[Pipeline]:
        """The pipeline, which is not closed meanwhile."""
        with self._idle:
            if self._closed:
                _closed()
            self._calls += 1
        try:
            yield self.pipeline
        finally:
            with self._idle:
                self._calls -= 1
                self._idle.notify_all()

    def submit(self, piece: Piece, options: Options) -> Future[Rows]:
        """Small jobs have threads of their own, so that they pass the costly ones."""
        with self.in_use() as pipeline:
            if piece.is_whole and piece.cost <= SMALL_COST:
                return self._batcher.submit(piece, options)
            return pipeline.scheduler.submit(piece, options)

    def close(self) -> None:
        with self._idle:
            self._closed = True
            self._idle.wait_for(lambda: not self._calls)
        self._batcher.close()
        self.pipeline.close()


def _results(stream: Stream) -> Iterator[Result]:
    with closing(stream):
        for _, rows in stream:
            for results in rows:
                yield from results


def _closed() -> NoReturn:
    raise QgError("this generator is closed")
