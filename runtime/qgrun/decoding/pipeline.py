"""A bundle on a backend: records in, results out."""

import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from itertools import chain
from typing import TYPE_CHECKING, Any, TypeVar

from qgrun.backends.base import Backend
from qgrun.bundle.manifest import Bundle
from qgrun.decoding.judge import Judge, for_judge
from qgrun.decoding.pieces import Numbered, Piece, Rows, cut
from qgrun.decoding.scheduler import Scheduler, Stream, in_order
from qgrun.decoding.search import SearchResult, options_for, search
from qgrun.decoding.stages import Begun, TextStages
from qgrun.errors import OptionError
from qgrun.options import Options
from qgrun.text.features.featurizer import Features

if TYPE_CHECKING:
    from qgrun.decoding.worker import Worker

T = TypeVar("T")

_MIN_SHARE = 2  # fewer questions than this are not worth a thread
_TAIL_BATCH = 8  # a smaller one spends its time fetching weights


def chunks(records: Iterable[object], first: int = 1) -> Iterator[list[Numbered]]:
    """Number the records, and group them into as many as are worth one call of a pipeline."""
    return (piece.chunk for piece in cut(records, Options(), first))


class Pipeline:
    """Safe to use from several threads. `threads` is how many cores it may use."""

    def __init__(
        self,
        bundle: Bundle,
        backend: Backend,
        batch_size: int | None = None,
        threads: int | None = None,
        judge: Judge | None = None,
    ) -> None:
        self.bundle = bundle
        self.backend = backend
        self.batch_size = batch_size or backend.batch_size
        self.asked_batch_size = batch_size
        self.threads = threads or backend.workers
        self.judge = judge
        self._callers: list[int] = []
        self._processes: list[Worker] = []
        self._text = TextStages(bundle, backend.evaluate, backend.annotator_tokens, self._spread)
        self.annotator, self.prepare = self._text.annotator, self._text.prepare
        self.scheduler = Scheduler(self)

    def options(self, **changes: Any) -> Options:
        """The bundle's defaults with `changes`."""
        manifest = self.bundle.manifest
        options = manifest.defaults.changed(**changes)
        if options.hops and not manifest.features.paths:
            raise OptionError(f"hops steers a path, and {manifest.name} reads none; use pathqg_v")
        return options

    def __call__(self, chunk: Sequence[Numbered], options: Options) -> Rows:
        """Each record's results, by one stage after another. It is the quickest way for a few."""
        with self._calling():
            searched = self.search_options(options)
            begun = self._text.begin(chunk, searched)
            return self.judged(chunk, begun.finish(self.decode(begun.examples, searched)), options)

    def stream(self, records: Iterable[object], options: Options, first: int = 1) -> Stream:
        """Pieces of `records` with their results, in order, with the stages overlapped."""
        submit = partial(self.submit, options=options)
        return in_order(cut(records, options, first), submit, self.scheduler.ahead)

    def submit(self, piece: Piece, options: Options) -> Future[Rows]:
        """A piece with no other to overlap is done at once, on the caller's thread."""
        if not piece.is_whole:
            return self.scheduler.submit(piece, options)
        future: Future[Rows] = Future()
        future.set_result(self(piece.chunk, options))
        return future

    def search_options(self, options: Options) -> Options:
        return for_judge(options) if self.judge else options

    def judged(self, chunk: Sequence[Numbered], rows: Rows, options: Options) -> Rows:
        """`rows` were decoded with `search_options(options)`."""
        return self.judge.rerank(chunk, rows, options) if self.judge else rows

    def begin(self, chunk: Sequence[Numbered], options: Options) -> Begun:
        with self._calling():
            return self._text.begin(chunk, options)

    def search(self, batch: list[Features], options: Options) -> list[SearchResult]:
        found: dict[int, SearchResult] = {}
        for has_end in {example.has_end for example in batch}:
            rows = [i for i, example in enumerate(batch) if example.has_end == has_end]
            own = options_for(batch[rows[0]], options)
            with self._calling(), self.backend.workspace() as space:
                results = search(self.bundle, space, [batch[i] for i in rows], own)
            found.update(zip(rows, results, strict=True))
        return [found[i] for i in range(len(batch))]

    def decode(self, examples: Sequence[Features], options: Options) -> list[SearchResult]:
        """Search in batches of like length."""
        batches = self.batches(examples, options, self._workers())
        searched = self._spread(lambda x: self.search([examples[i] for i in x], options), batches)
        found = dict(zip(chain(*batches), chain(*searched), strict=True))
        return [found[i] for i in range(len(examples))]

    def batches(
        self, examples: Sequence[Features], options: Options, workers: int = 1
    ) -> list[list[int]]:
        """The examples' indices, longest first. If several workers share them, the last batches
        shrink, so that the workers end together."""
        order = sorted(range(len(examples)), key=lambda i: -len(examples[i].words))
        least = max(min(_TAIL_BATCH, -(-len(order) // workers)), _MIN_SHARE)
        most = self.backend.batch_limit(self.asked_batch_size, options.beam)
        batches, start = [], 0
        while left := len(order) - start:
            size = min(most, left, max(left // (2 * workers - 1), least))
            if self.backend.batch_tokens:
                longest = len(examples[order[start]].words)
                size = min(size, max(self.backend.batch_tokens // longest, 1))
            batches.append(order[start : start + size])
            start += size
        return batches

    def start_worker(self) -> "Worker":
        from qgrun.decoding.worker import Worker

        self._processes.append(Worker(self))
        return self._processes[-1]

    def close(self) -> None:
        """Finish what was begun, and free the caches now: they hang in a cycle that would wait
        for the garbage collector."""
        self.scheduler.close()
        while self._processes:
            self._processes.pop().close()
        self.backend.close()
        del self.prepare, self.annotator, self._text, self.judge

    @contextmanager
    def _calling(self) -> Iterator[None]:
        caller = threading.get_ident()
        self._callers.append(caller)
        try:
            yield
        finally:
            self._callers.remove(caller)

    def _workers(self) -> int:
        """Calls that run at once share the threads."""
        return max(self.backend.workers // max(len(set(self._callers)), 1), 1)

    def _spread(self, work: Callable[[Any], T], items: list[Any]) -> list[T]:
        """Threads last for one call, so that an idle pipeline has none to lose in a fork."""
        workers = min(self._workers(), len(items))
        if workers < 2:
            return list(map(work, items))
        with ThreadPoolExecutor(workers, "qgrun") as pool:
            return list(pool.map(work, items))
