"""Passages, annotated a segment at a time as questions need them, and kept in a bounded cache."""

import threading
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from functools import reduce
from itertools import pairwise, starmap
from operator import add

from cachetools import LRUCache

from qgrun.text.analysis.annotator import Annotation, Annotator
from qgrun.text.analysis.cleaning import Cleaned, clean
from qgrun.text.analysis.segments import segment_bounds
from qgrun.text.analysis.tokens import tokenize


class Passage:
    """From text features 2, markup and the like are hidden unless the passage is `literal`."""

    def __init__(self, text: str, version: int = 1, literal: bool = False) -> None:
        cleaned = clean(text) if version > 1 and not literal else Cleaned(text)
        self.text = text
        self.cleaned = cleaned.text
        self.terms = cleaned.terms
        self.tokens = tokens = tokenize(cleaned.text, version)
        firsts = {bisect_left(tokens.starts, offset) for offset in cleaned.blocks}
        self.blocks = sorted(firsts | {0, len(tokens)})  # each block's first token, then the end
        self.bounds, self.forced_cuts = segment_bounds(text, tokens, self.blocks[1:-1])
        self.annotations: dict[int, Annotation] = {}

    def whole_blocks(self, span: range) -> range:
        """`span`, widened to the edges of its headings, list items or paragraphs."""
        first = bisect_right(self.blocks, span.start) - 1
        return range(self.blocks[first], self.blocks[bisect_left(self.blocks, span.stop)])

    def tokens_at(self, start: int, end: int) -> range:
        """The tokens that overlap `text[start:end]`."""
        return range(bisect_right(self.tokens.ends, start), bisect_left(self.tokens.starts, end))

    def segments_of(self, span: range) -> range:
        first = max(bisect_right(self.bounds, span.start) - 1, 0)
        return range(first, min(bisect_left(self.bounds, span.stop), len(self.bounds) - 1))

    def whole_segments(self, span: range) -> range:
        """`span`, widened to the edges of its segments."""
        segments = self.segments_of(span)
        return range(self.bounds[segments.start], self.bounds[segments.stop])

    def sentences(self) -> Iterator[range]:
        """Of a fully annotated passage."""
        for number, (start, stop) in enumerate(pairwise(self.bounds)):
            if start < stop:
                marks = self.annotations[number].sentence
                starts = [start + i for i, mark in enumerate(marks) if not i or mark == "start"]
                yield from starmap(range, pairwise([*starts, stop]))

    def sentence_starts(self, span: range) -> list[int]:
        """Where the annotator found one, in the segments under `span`."""
        return [
            i
            for number in self.segments_of(span)
            for i, mark in enumerate(self.annotations[number].sentence, self.bounds[number])
            if mark == "start"
        ]

    def annotation(self, span: range) -> Annotation:
        """The labels of `span`, which `annotate` must have covered."""
        segments = self.segments_of(span)
        offset = self.bounds[segments.start]
        joined = reduce(add, (self.annotations[i] for i in segments))
        if len(span) == len(joined.head):
            return joined
        return joined[span.start - offset : span.stop - offset]


def annotate(annotator: Annotator, spans: Iterable[tuple[Passage, range]]) -> None:
    """Label, in shared batches, every segment under `spans` that has no labels yet."""
    missing = dict.fromkeys(
        (passage, i)
        for passage, span in spans
        for i in passage.segments_of(span)
        if i not in passage.annotations
    )
    segments = [p.tokens[p.bounds[i] : p.bounds[i + 1]] for p, i in missing]
    for (passage, i), annotation in zip(missing, annotator(segments), strict=True):
        passage.annotations[i] = annotation


class PassageCache:
    """The most recently used passages, up to `characters` of text (about 50 bytes for each)."""

    _ENTRY_COST = 64  # so that very short passages are bounded too

    def __init__(self, version: int = 1, characters: int = 400_000) -> None:
        self._version = version
        self._passages: LRUCache[tuple[str, bool], Passage] = LRUCache(
            characters, lambda passage: min(len(passage.text) + self._ENTRY_COST, characters)
        )
        self._lock = threading.Lock()

    def __len__(self) -> int:
        return len(self._passages)

    def get(self, text: str, literal: bool = False) -> Passage:
        with self._lock:
            passage = self._passages.get((text, literal))
        if passage is None:
            passage = Passage(text, self._version, literal)  # unlocked: a long text delays no other
            with self._lock:
                passage = self._passages.setdefault((text, literal), passage)
        return passage
