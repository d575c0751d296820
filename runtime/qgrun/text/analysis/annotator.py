"""The annotator: sentence starts, parts of speech, entities and a dependency tree per segment."""

import re
import sys
import zlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import chain
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from qgkernels.text import native_lookup, native_text
from qgrun.text.analysis.tokens import Tokens, composed, last_part

SPEC_FILE = "annotator.json"
LABEL_KINDS = ("pos", "tag", "entity", "sentence", "relation")
HASH_BUCKETS = (512, 4096, 512)  # prefix, suffix, shape
BATCH_SEGMENTS = 128
_COMMON_WORDS = 3000

RunGraph = Callable[[Mapping[str, NDArray[np.int32]]], NDArray[np.int32]]
Spread = Callable[[Callable[[Any], Any], list[Any]], Iterable[Any]]


class AnnotatorSpec(msgspec.Struct, frozen=True):
    """The annotator's vocabulary (word 0 is the unknown word) and its labels of each kind."""

    words: list[str]
    labels: dict[str, list[str]]
    hidden: int = 128  # the network's width; its other widths follow from this
    features_version: int = 1  # of the tokens that it learned from, and so of its model's inputs


class Annotation(msgspec.Struct, frozen=True):
    """One entry per token. A root is its own head; heads are chosen alone, so cycles can occur."""

    pos: list[str]  # Universal Dependencies
    tag: list[str]  # Penn Treebank
    entity: list[str]  # O, B-TYPE or I-TYPE
    sentence: list[str]  # start or inside
    relation: list[str]
    head: list[int]

    def __getitem__(self, span: slice) -> "Annotation":
        """A run of tokens; one whose head lies outside it becomes a root."""
        start, stop, _ = span.indices(len(self.head))
        heads = [h - start if start <= h < stop else i for i, h in enumerate(self.head[span])]
        labels = (self.pos, self.tag, self.entity, self.sentence, self.relation)
        pos, tag, entity, sentence, relation = (column[span] for column in labels)
        return Annotation(pos, tag, entity, sentence, relation, heads)

    def __add__(self, other: "Annotation") -> "Annotation":
        return Annotation(
            self.pos + other.pos,
            self.tag + other.tag,
            self.entity + other.entity,
            self.sentence + other.sentence,
            self.relation + other.relation,
            self.head + [head + len(self.head) for head in other.head],
        )


class TokenCoder:
    """Turns tokens into the network's ids: word, prefix, suffix, shape, and whether glued."""

    def __init__(self, words: Sequence[str]) -> None:
        self.word_ids = {word: i for i, word in enumerate(words)}
        self._lookup = native_lookup(self.word_ids)

    def __call__(self, tokens: Tokens) -> NDArray[np.int32]:
        ids = np.empty((len(tokens), 5), np.int32)
        self.fill(ids, tokens)
        return ids

    def fill(self, ids: NDArray[np.int32], tokens: Tokens) -> None:
        """Write the ids into the first rows of `ids`."""
        if native := native_text():
            native.code_tokens(ids, tokens, self._lookup, HASH_BUCKETS, _shape)
        else:
            ids[: len(tokens)] = self.plain_codes(tokens)

    def plain_codes(self, tokens: Tokens) -> NDArray[np.int32]:
        prefixes, suffixes, shapes = HASH_BUCKETS
        codes = [
            (
                self.word_ids.get(word) or self.word_ids.get(last_part(word), 0),
                zlib.crc32(word[:2].encode()) % prefixes,
                zlib.crc32(word[-3:].encode()) % suffixes,
                zlib.crc32(_shape(spelling).encode()) % shapes,
                glued,
            )
            for word, spelling, glued in zip(
                tokens.words, tokens.spellings, tokens.glue, strict=True
            )
        ]
        return np.array(codes, np.int32).reshape(-1, 5)


def _shape(spelling: str) -> str:
    return re.sub(r"(.)\1{4,}", r"\1\1\1\1", "".join(map(_shape_of, composed(spelling))))


def _shape_of(character: str) -> str:
    if character.isupper():
        return "X"
    if character.isalpha():
        return "x"
    return "d" if character.isdigit() else character


def consistent(marks: list[str]) -> list[str]:
    """Mend entity marks, which are chosen one by one: a span keeps its first token's type, and
    an inside mark with no neighbour is dropped."""
    for i in [i for i, mark in enumerate(marks) if mark[0] == "I"]:
        if i and marks[i - 1] != "O":
            marks[i] = sys.intern("I" + marks[i - 1][1:])
        elif i + 1 < len(marks) and marks[i + 1][0] == "I":
            marks[i] = sys.intern("B" + marks[i][1:])
        else:
            marks[i] = "O"
    return marks


class Annotator:
    """Runs the network over segments, in batches of like length. `spread` maps over batches."""

    def __init__(
        self, spec: AnnotatorSpec, run: RunGraph, spread: Spread = map, batch_tokens: int = 1024
    ) -> None:
        self._coder = TokenCoder(spec.words)
        self._names = [np.array(spec.labels[kind], object) for kind in LABEL_KINDS]
        self.features_version = spec.features_version
        self.ranks = self._coder.word_ids  # the commonest words come first
        self.common = frozenset(spec.words[:_COMMON_WORDS])
        self._run = run
        self._spread = spread
        self._batch_tokens = batch_tokens

    def __call__(self, segments: Sequence[Tokens]) -> list[Annotation]:
        batches: list[list[int]] = []
        longest = 0
        for i in sorted(range(len(segments)), key=lambda i: -len(segments[i])):
            fits = batches and (len(batches[-1]) + 1) * longest <= self._batch_tokens
            if fits and len(batches[-1]) < BATCH_SEGMENTS:
                batches[-1].append(i)
            else:
                batches.append([i])
                longest = len(segments[i])
        labelled = self._spread(self._annotate, [[segments[i] for i in b] for b in batches])
        done = dict(zip(chain(*batches), chain(*labelled), strict=True))
        return [done[i] for i in range(len(segments))]

    def _annotate(self, segments: list[Tokens]) -> list[Annotation]:
        lengths = np.array([len(segment) for segment in segments], np.int32)
        ids = np.zeros((len(segments), lengths.max(), 5), np.int32)
        for row, segment in zip(ids, segments, strict=True):
            self._coder.fill(row, segment)
        labels = self._run({"ids": ids, "lengths": lengths})  # [B, S, label kinds and head]
        columns = [names[labels[..., i]] for i, names in enumerate(self._names)]
        annotations = []
        for row, n in enumerate(lengths.tolist()):
            pos, tag, entity, sentence, relation = (column[row, :n].tolist() for column in columns)
            heads = labels[row, :n, -1].tolist()
            annotations.append(Annotation(pos, tag, consistent(entity), sentence, relation, heads))
        return annotations
