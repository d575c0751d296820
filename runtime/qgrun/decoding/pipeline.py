"""A bundle on a backend: records in, results out."""

import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import chain, islice
from typing import Any, TypeVar

from qgrun.backends.base import Backend
from qgrun.bundle.manifest import Bundle
from qgrun.decoding.finish import failed, finish
from qgrun.decoding.prepare import Prepared, Preparer
from qgrun.decoding.search import SearchResult, search
from qgrun.errors import OptionError
from qgrun.options import Options
from qgrun.records import record_id
from qgrun.results import Result
from qgrun.text.analysis.annotator import Annotator
from qgrun.text.features.featurizer import Features, Featurizer

T = TypeVar("T")
Numbered = tuple[int, object]  # a record, and its number from 1

CHUNK_RECORDS = 1000
_CHUNK_CHARACTERS = 1_000_000
_MIN_SHARE = 2  # fewer questions than this are not worth a thread
_TAIL_BATCH = 8  # a smaller one spends its time fetching weights


def chunks(
    records: Iterable[object], first: int = 1, size: int = CHUNK_RECORDS
) -> Iterator[list[Numbered]]:
    """Number the records, and group them into as many as are held in memory at once."""
    chunk: list[Numbered] = []
    characters = 0
    for numbered in enumerate(records, first):
        context = numbered[1].get("context") if isinstance(numbered[1], Mapping) else None
        characters += len(context) if isinstance(context, str) else 0
        chunk.append(numbered)
        if len(chunk) == size or characters >= _CHUNK_CHARACTERS:
            yield chunk
            chunk, characters = [], 0
    if chunk:
        yield chunk


class Pipeline:
    """Safe to use from several threads."""

    def __init__(self, bundle: Bundle, backend: Backend, batch_size: int | None = None) -> None:
        self.bundle = bundle
        self.backend = backend
        self.batch_size = min(batch_size or backend.batch_size, bundle.manifest.limits.batch)
        self._callers: set[int] = set()
        self.annotator = Annotator(
            bundle.annotator,
            lambda x: backend.evaluate("annotator", x)["labels"],
            self._spread,
            backend.annotator_tokens,
        )
        featurizer = Featurizer(
            bundle.manifest.features, bundle.vocabulary, bundle.annotator.labels
        )
        self.prepare = Preparer(featurizer, self.annotator)

    def options(self, **changes: Any) -> Options:
        """The bundle's defaults with `changes`."""
        manifest = self.bundle.manifest
        options = manifest.defaults.changed(**changes)
        if options.hops and not manifest.features.paths:
            raise OptionError(f"hops steers a path, and {manifest.name} reads none; use pathqg_v")
        return options

    def __call__(self, chunk: Sequence[Numbered], options: Options) -> list[list[Result]]:
        """Each record's results."""
        caller = threading.get_ident()
        self._callers.add(caller)
        try:
            return self._results(chunk, options)
        finally:
            self._callers.remove(caller)

    def _results(self, chunk: Sequence[Numbered], options: Options) -> list[list[Result]]:
        items = self.prepare([raw for _, raw in chunk], options)
        jobs = [job for item in items if isinstance(item, Prepared) for job in item.jobs]
        found = iter(self.decode([job.features for job in jobs], options))
        results = []
        for (number, raw), item in zip(chunk, items, strict=True):
            identifier = record_id(raw, number)
            if isinstance(item, Prepared):
                own = list(islice(found, len(item.jobs)))
                results.append(
                    finish(item, own, identifier, number, self.bundle.vocabulary, options)
                )
            else:
                results.append(failed(identifier, item))
        return results

    def decode(self, examples: Sequence[Features], options: Options) -> list[SearchResult]:
        """Search in batches of like length."""
        order = sorted(range(len(examples)), key=lambda i: -len(examples[i].words))
        waiting = iter(order)
        sizes = self._batch_sizes([len(examples[i].words) for i in order])

        def run(batch: list[Features]) -> list[SearchResult]:
            with self.backend.workspace() as space:
                return search(self.bundle, space, batch, options)

        batches = [[examples[i] for i in islice(waiting, size)] for size in sizes]
        found = dict(zip(order, chain(*self._spread(run, batches)), strict=True))
        return [found[i] for i in range(len(examples))]

    def close(self) -> None:
        """Free the caches now: they hang in a cycle that would wait for the garbage collector."""
        self.backend.close()
        del self.prepare, self.annotator

    def _workers(self) -> int:
        """Calls that run at once share the threads."""
        return max(self.backend.workers // max(len(self._callers), 1), 1)

    def _batch_sizes(self, lengths: list[int]) -> Iterator[int]:
        """For lengths that fall. The last batches shrink, so that the threads end together."""
        workers, start = self._workers(), 0
        least = max(min(_TAIL_BATCH, -(-len(lengths) // workers)), _MIN_SHARE)
        while left := len(lengths) - start:
            size = min(self.batch_size, left, max(left // (2 * workers - 1), least))
            if self.backend.batch_tokens:
                size = min(size, max(self.backend.batch_tokens // lengths[start], 1))
            yield size
            start += size

    def _spread(self, work: Callable[[Any], T], items: list[Any]) -> list[T]:
        """Threads last for one call, so that an idle pipeline has none to lose in a fork."""
        workers = min(self._workers(), len(items))
        if workers < 2:
            return list(map(work, items))
        with ThreadPoolExecutor(workers, "qgrun") as pool:
            return list(pool.map(work, items))
