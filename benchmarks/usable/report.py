"""The shares of each label, and how well a system knows which of its questions are usable."""

import math
from collections import Counter, defaultdict
from statistics import NormalDist, fmean
from typing import Any

from benchmarks.usable.labels import GRADES, Key, Label, Question, System

Rated = list[tuple[float, bool]]  # a question's confidence or score, and whether it is usable

_Z = NormalDist().inv_cdf(0.975)
_BINS = 5


def report(key: Key, labels: dict[str, Label]) -> dict[str, Any]:
    return {name: _system(system, key.words, labels) for name, system in key.systems.items()}


def _system(system: System, words: dict[str, int], labels: dict[str, Label]) -> dict[str, Any]:
    def shares(kinds: list[str]) -> dict[str, Any]:
        grades = Counter(labels[q.item].grade for q in system.sample if q.kind in kinds)
        asked = sum(system.asked.get(kind, 0) for kind in kinds)
        return {
            "questions per 100 words": 100 * asked / sum(words[kind] for kind in kinds),
            "labelled": grades.total(),
            **{name: share(grades[grade], grades.total()) for grade, name in GRADES.items()},
        }

    faults = Counter(filter(None, (labels[q.item].fault for q in system.sample)))
    return {
        **shares(list(words)),
        "faults": dict(faults.most_common()),
        **_ranking(system.sample, labels),
        "kinds": {kind: shares([kind]) for kind in words},
    }


def _ranking(sample: list[Question], labels: dict[str, Label]) -> dict[str, Any]:
    """By confidence and by score, wherever every question has one."""
    found = {}
    for field in ("confidence", "score"):
        rated = [(getattr(q, field), labels[q.item].grade == "u") for q in sample]
        if not rated or any(value is None for value, _ in rated):
            continue
        top = sorted(rated, key=lambda pair: -pair[0])[: math.ceil(len(rated) / 4)]
        found[f"by {field}"] = {
            "usable in the top quarter": share(sum(usable for _, usable in top), len(top)),
            "AUC": auc(rated),
        }
        if field == "confidence":
            found["calibration"] = calibration(rated)
    return found


def share(count: int, total: int) -> str | None:
    """A percentage with its 95% Wilson interval."""
    if not total:
        return None
    centre = (count + _Z**2 / 2) / (total + _Z**2)
    margin = _Z * math.sqrt(count * (total - count) / total + _Z**2 / 4) / (total + _Z**2)
    return f"{count / total:.1%} ({max(centre - margin, 0):.1%} to {centre + margin:.1%})"


def auc(rated: Rated) -> float | None:
    """The probability that a usable question outranks one that is not; a tie counts half."""
    good = [value for value, usable in rated if usable]
    bad = [value for value, usable in rated if not usable]
    if not good or not bad:
        return None
    return fmean(0.5 if a == b else float(a > b) for a in good for b in bad)


def calibration(rated: Rated) -> dict[str, Any]:
    """Mean confidence against the usable share in bins of equal width, and their weighted gap."""
    bins: dict[int, Rated] = defaultdict(list)
    for confidence, usable in rated:
        bins[min(int(confidence * _BINS), _BINS - 1)].append((confidence, usable))
    table, error = {}, 0.0
    for index, members in sorted(bins.items()):
        confidence, usable = map(fmean, zip(*members, strict=True))
        error += abs(confidence - usable) * len(members) / len(rated)
        table[f"{index / _BINS:.1f} to {(index + 1) / _BINS:.1f}"] = (
            f"{len(members)} questions, mean confidence {confidence:.2f}, usable {usable:.2f}"
        )
    return {"expected calibration error": error, **table}
