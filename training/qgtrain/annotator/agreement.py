"""How well an annotator agrees with its teacher."""

from collections import Counter
from collections.abc import Sequence

from qgrun.text.analysis.annotator import Annotator
from qgrun.text.analysis.passage import Passage, annotate
from qgtrain.annotator.teacher import Labelled


def agreement(annotator: Annotator, texts: Sequence[Labelled]) -> dict[str, float]:
    """Percentages over all tokens, punctuation included; F1 for sentence starts and entities.

    A text's first token is not counted as a sentence start, and an entity must match in both
    span and type.
    """
    passages = [Passage(item.text, annotator.features_version) for item in texts]
    annotate(annotator, ((passage, range(len(passage.tokens))) for passage in passages))
    same: Counter[str] = Counter()
    total: Counter[str] = Counter()
    for passage, theirs in zip(passages, texts, strict=True):
        ours = passage.annotation(range(len(passage.tokens)))
        for kind in ("pos", "tag", "head", "relation"):
            pairs = zip(getattr(ours, kind), getattr(theirs, kind), strict=True)
            same[kind] += sum(a == b for a, b in pairs)
            total[kind] += len(ours.head)
        for kind, spans in (("sentence", _starts), ("entity", _entities)):
            a, b = spans(getattr(ours, kind)), spans(getattr(theirs, kind))
            same[kind] += 2 * len(a & b)
            total[kind] += len(a) + len(b)
    return {kind: 100 * same[kind] / count for kind, count in total.items() if count}


def _starts(marks: list[str]) -> set[tuple[int, int, str]]:
    return {(i, i, mark) for i, mark in enumerate(marks) if i and mark == "start"}


def _entities(marks: list[str]) -> set[tuple[int, int, str]]:
    spans: list[tuple[int, int, str]] = []
    for i, mark in enumerate(marks):
        if mark.startswith("I") and spans and spans[-1][1:] == (i, mark[2:]):
            spans[-1] = (spans[-1][0], i + 1, mark[2:])
        elif mark != "O":
            spans.append((i, i + 1, mark[2:]))
    return set(spans)
