"""The public face of the runtime."""

import os
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NoReturn, Self, TypedDict, Unpack

from qgrun.backends import open_backend
from qgrun.backends.allowance import cpu_allowance
from qgrun.bundle.manifest import Bundle
from qgrun.bundle.shipped import DEFAULT_MODEL
from qgrun.decoding.batcher import DynamicBatcher, Rows
from qgrun.decoding.pipeline import Numbered, Pipeline, chunks
from qgrun.errors import QgError
from qgrun.options import Options, check_number
from qgrun.results import Result

Records = Iterable[Mapping[str, Any]]


class Changes(TypedDict, total=False):
    """Decoding options; one that is absent or None keeps the bundle's default."""

    beam: int | None
    beta: float | None
    n_best: int | None
    patience: float | None
    min_length: int | None
    max_length: int | None
    no_repeat_ngram: int | None
    coverage_penalty: float | None
    hide_answer: bool | None
    max_answers: int | None
    min_score: float | None
    hops: int | None
    min_confidence: float | None
    rerank: int | None


def open_pipeline(
    bundle: Bundle,
    backend: str = "auto",
    threads: int | None = None,
    batch_size: int | None = None,
    device: int = 0,
) -> Pipeline:
    threads = cpu_allowance() if threads is None else threads
    check_number("threads", threads, int, 1, 1024)
    check_number("device", device, int, 0, 1023)
    if batch_size is not None:
        check_number("batch_size", batch_size, int, 1, 1 << 20)
    return Pipeline(bundle, open_backend(backend, bundle, threads, device), batch_size)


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
    ) -> Self:
        """Load a shipped model by name, or a bundle from its folder."""
        bundle = Bundle.open(model)
        return cls(lambda: open_pipeline(bundle, backend, threads, batch_size, device))

    @property
    def backend(self) -> str:
        """`cpu`, `cuda` or `tensorrt`."""
        return self._current().pipeline.backend.name

    def generate(self, records: Records, **options: Unpack[Changes]) -> list[Result]:
        """One result for each record and answer, in order. A bad record gives one with `error`."""
        return list(self.stream(records, **options))

    def stream(self, records: Records, **options: Unpack[Changes]) -> Iterator[Result]:
        """Like `generate`, but lazy: it reads at most 1,000 records ahead."""
        settled = self._settle(records, options)
        return (
            result
            for chunk in chunks(records)
            for results in self._current().process(chunk, settled)
            for result in results
        )

    async def agenerate(self, records: Records, **options: Unpack[Changes]) -> list[Result]:
        """Like `generate`, off the event loop. Calls that wait together share batches."""
        import asyncio

        settled = self._settle(records, options)
        results: list[Result] = []
        for chunk in chunks(records, size=self._current().share):
            for rows in await asyncio.wrap_future(self._current().batcher.submit(chunk, settled)):
                results += rows
        return results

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
        return self._current().pipeline.options(**options)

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


class _Open:
    """What a generator holds in one process."""

    def __init__(self, pipeline: Pipeline) -> None:
        self.pid = os.getpid()
        self.pipeline = pipeline
        self.share = 2 * pipeline.batch_size
        self.batcher = DynamicBatcher(self.process, max(pipeline.backend.workers, 2), self.share)
        self._calls = 0
        self._closed = False
        self._idle = threading.Condition()

    def process(self, chunk: Sequence[Numbered], options: Options) -> Rows:
        with self._idle:
            if self._closed:
                _closed()
            self._calls += 1
        try:
            return self.pipeline(chunk, options)
        finally:
            with self._idle:
                self._calls -= 1
                self._idle.notify_all()

    def close(self) -> None:
        self.batcher.close()
        with self._idle:
            self._closed = True
            self._idle.wait_for(lambda: not self._calls)
        self.pipeline.close()


def _closed() -> NoReturn:
    raise QgError("this generator is closed")
