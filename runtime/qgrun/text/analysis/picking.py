"""Choosing answers for a passage that has none marked.

Candidates are its names, numbers and noun phrases. A linear model (picking.json, made by
`qgtrain picker`) gives the log odds that a person would ask about each.
"""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from pathlib import Path

import msgspec

from qgrun.text.analysis.annotator import Annotation
from qgrun.text.analysis.entities import find_entities, root_of
from qgrun.text.analysis.passage import Passage
from qgrun.text.analysis.tokens import ARTICLES, Tokens

WEIGHTS_FILE = Path(__file__).with_name("picking.json")

_MAX_TOKENS = 12
_STEPS = (0, 1, 2, 3, 5, 8, 13)


@dataclass(frozen=True, slots=True)
class Candidate:
    span: range  # of the passage's tokens
    words: tuple[str, ...]  # less articles
    is_named: bool  # exactly one of the annotator's named entities or numbers
    traits: list[str]


def pick_answers(
    passage: Passage, count: int, weights: dict[str, float] | None = None
) -> list[tuple[range, float]]:
    """The best `count` distinct, disjoint spans of a fully annotated passage, with their odds."""
    weights = _weights() if weights is None else weights
    rated = [
        (sum(weights.get(t, 0) for t in c.traits), c.span, c.words) for c in candidates(passage)
    ]
    picked: dict[tuple[str, ...], tuple[range, float]] = {}
    taken: set[int] = set()
    for odds, span, words in sorted(rated, key=lambda item: -item[0]):
        if len(picked) < count and words not in picked and taken.isdisjoint(span):
            picked[words] = span, odds
            taken.update(span)
    return list(picked.values())


def candidates(passage: Passage) -> Iterator[Candidate]:
    frequency = Counter(passage.tokens.words)
    seen: set[tuple[str, ...]] = set()
    for number, (start, stop) in enumerate(pairwise(passage.bounds)):
        tokens, labels = passage.tokens[start:stop], passage.annotations[number]
        phrases, named = find_entities(tokens, labels, range(len(tokens))), _named(labels)
        spans = sorted(
            {*phrases, *named, *_compounds(tokens, phrases)}, key=lambda s: (s[0], s[-1])
        )
        shared = [
            f"sentence={bisect_left(_STEPS, number)}",
            f"rivals={bisect_left(_STEPS, len(phrases) // 2)}",
        ]
        fresh = []
        for span in spans:
            words = tuple(w for w in tokens.words[span.start : span.stop] if w not in ARTICLES)
            root = root_of(labels, span)
            if len(span) > _MAX_TOKENS or labels.pos[root] == "PRON":
                continue
            if any(word[:1].isalnum() for word in words):
                kind = f"{span in named:d}{span in phrases:d}"
                traits = _traits(tokens, labels, span, root, kind)
                traits += [
                    f"again={words in seen}",
                    f"frequency={bisect_left(_STEPS, frequency[tokens.words[root]])}",
                ]
                fresh.append(words)
                whole = range(start + span.start, start + span.stop)
                yield Candidate(whole, words, span in named, traits + shared)
        seen.update(fresh)


@cache
def _weights() -> dict[str, float]:
    return msgspec.json.decode(WEIGHTS_FILE.read_bytes(), type=dict[str, float])


def _named(labels: Annotation) -> set[range]:
    marks = [*labels.entity, "O"]
    edges = [i for i, mark in enumerate(marks) if mark[0] != "I"]
    return {range(a, b) for a, b in pairwise(edges) if marks[a] != "O"}


def _compounds(tokens: Tokens, phrases: list[range]) -> list[range]:
    """Two phrases joined, as in "salt and pepper" or "the Duke of York"."""
    return [
        range(a.start, b.stop)
        for a, b in pairwise(phrases)
        if tokens.words[a.stop : b.start] in (["of"], ["and"], ["or"], ["'s"])
    ]


def _traits(tokens: Tokens, labels: Annotation, span: range, root: int, kind: str) -> list[str]:
    def neighbour(i: int) -> str:
        if not 0 <= i < len(tokens):
            return "edge"
        is_open_class = labels.pos[i] in ("NOUN", "PROPN", "VERB", "ADJ", "ADV", "NUM", "X")
        return labels.pos[i] if is_open_class else tokens.words[i]

    return [
        f"kind={kind}",
        f"entity={kind}{labels.entity[root][2:]}",
        f"root={labels.tag[root]}",
        f"opening={kind}{labels.tag[span.start]}",
        f"relation={labels.relation[root]}",
        f"length={bisect_left(_STEPS, len(span))}",
        f"before={neighbour(span.start - 1)}",
        f"after={neighbour(span.stop)}",
        f"place={4 * span.start // len(tokens)}",
    ]
