"""The text stages on either side of the search, which need no backend of their own."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import islice
from typing import Any

from msgspec import Struct
from numpy.typing import NDArray

from qgrun.bundle.manifest import Bundle, Role
from qgrun.decoding.finish import failed, finish
from qgrun.decoding.pieces import Numbered, Rows
from qgrun.decoding.prepare import Prepared, Preparer
from qgrun.decoding.rating import Rater
from qgrun.decoding.search import SearchResult
from qgrun.errors import RecordError
from qgrun.options import Options
from qgrun.records import record_id
from qgrun.text.analysis.annotator import Annotator, Spread
from qgrun.text.features.featurizer import Features, Featurizer

Arrays = Mapping[str, NDArray[Any]]
Evaluate = Callable[[Role, Arrays], Arrays]


class Begun(Struct, frozen=True):
    """Prepared records: what to search, and how to turn what is found into their rows."""

    examples: list[Features]
    finish: Callable[[Sequence[SearchResult]], Rows]


class TextStages:
    """Safe to use from several threads."""

    def __init__(
        self, bundle: Bundle, evaluate: Evaluate, annotator_tokens: int, spread: Spread = map
    ) -> None:
        self.annotator = Annotator(
            bundle.annotator, lambda x: evaluate("annotator", x)["labels"], spread, annotator_tokens
        )
        featurizer = Featurizer(
            bundle.manifest.features, bundle.vocabulary, bundle.annotator.labels
        )
        self.prepare = Preparer(featurizer, self.annotator)
        self.rater = Rater(bundle.vocabulary, self.annotator.common)

    def begin(self, chunk: Sequence[Numbered], options: Options) -> Begun:
        items = self.prepare([raw for _, raw in chunk], options)
        for item in items:
            if isinstance(item, RecordError):
                item.with_traceback(None)  # a cycle that would hold the piece until a collection
        jobs = [job for item in items if isinstance(item, Prepared) for job in item.jobs]
        return Begun([job.features for job in jobs], partial(self._finish, chunk, items, options))

    def _finish(
        self,
        chunk: Sequence[Numbered],
        items: Sequence[Prepared | RecordError],
        options: Options,
        found: Sequence[SearchResult],
    ) -> Rows:
        rows, remaining = [], iter(found)
        for (number, raw), item in zip(chunk, items, strict=True):
            identifier = record_id(raw, number)
            if isinstance(item, Prepared):
                own = list(islice(remaining, len(item.jobs)))
                rows.append(finish(item, own, identifier, number, self.rater, options))
            else:
                rows.append(failed(identifier, item))
        return rows
