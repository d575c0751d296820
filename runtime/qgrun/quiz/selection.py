"""Choosing the questions that make the best quiz together."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from qgrun.quiz.items import QuizItem
from qgrun.quiz.phrases import Phrase
from qgrun.quiz.sentences import Sentence
from qgrun.quiz.words import alike, stems_of

# The model's question, one that asks what a term means or which term is meant, or a gap.
Style = Literal["model", "meaning", "term", "gap"]

_CROWDING = 0.06  # what a question loses when its section has had its share of the quiz
_SAMENESS = 0.2  # and when the whole quiz has its style, or answers of its form
# How much of that each style bears. Definitions are the soundest.
_STYLE_SAMENESS: dict[Style, float] = {"model": 1, "meaning": 0.4, "term": 0.2, "gap": 1}
_BARRING = 0.07  # and for each good question that could not stand beside it
_GUARDED = 40  # the most sentences whose questions are thought of in that way
_AS_GOOD = 0.15  # the merit that a question may lack, and still do in place of another
_SAME_FACT = 0.7  # the share of their words that two statements of one fact have in common


@dataclass(frozen=True, eq=False)
class Candidate:
    item: QuizItem  # its right choice is still the first
    answer: Phrase  # or the term whose meaning is asked
    merit: float
    style: Style = "model"
    measures: Mapping[str, float] = field(default_factory=dict)  # that the ranking weighs

    @cached_property
    def answer_stems(self) -> frozenset[str]:
        return stems_of(self.item.answer) if self.style == "meaning" else self.answer.stems

    @cached_property
    def question_stems(self) -> frozenset[str]:
        return stems_of(self.item.question)


def best(candidates: Iterable[Candidate], count: int) -> list[Candidate]:
    return sorted(candidates, key=lambda candidate: -candidate.merit)[:count]


def select(candidates: list[Candidate], count: int) -> list[Candidate]:
    """Up to `count` that do not clash, spread over the sections, in the order of the input."""
    sizes = Counter(x.section for x in {candidate.answer.sentence for candidate in candidates})
    shares = {section: max(count * size / sizes.total(), 1) for section, size in sizes.items()}
    sections: Counter[tuple[str, str]] = Counter()
    forms: Counter[str] = Counter()
    styles: Counter[Style] = Counter()
    barred = _barred(candidates, count)

    def worth(candidate: Candidate) -> float:
        section, answer = candidate.answer.sentence.section, candidate.answer
        like: float = 0 if answer.is_term else forms[answer.form]
        like += _STYLE_SAMENESS[candidate.style] * styles[candidate.style]
        sameness = _SAMENESS * like / count
        crowding = _CROWDING * sections[section] / shares[section]
        return candidate.merit - crowding - sameness - _BARRING * barred[candidate]

    chosen: list[Candidate] = []
    while candidates and len(chosen) < count:
        taken = max(candidates, key=worth)
        chosen.append(taken)
        sections[taken.answer.sentence.section] += 1
        forms[taken.answer.form] += 1
        styles[taken.style] += 1
        candidates = [candidate for candidate in candidates if not _clash(candidate, taken)]
    return sorted(chosen, key=lambda candidate: candidate.answer.sentence.number)


def _barred(candidates: list[Candidate], count: int) -> dict[Candidate, int]:
    """For each, how many of the best sentences it would leave with no good question."""
    offered: dict[Sentence, list[Candidate]] = defaultdict(list)
    for candidate in sorted(candidates, key=lambda x: -x.merit):
        offered[candidate.answer.sentence].append(candidate)
    good = [[x for x in own if x.merit > own[0].merit - _AS_GOOD] for own in offered.values()]
    return {
        candidate: sum(
            all(_clash(candidate, x) for x in own)
            for own in good[: min(count, _GUARDED) + 1]
            if own[0].answer.sentence is not candidate.answer.sentence
        )
        for candidate in candidates
    }


def _clash(one: Candidate, other: Candidate) -> bool:
    """They share a sentence, an answer or a fact, or one's question holds the other's answer."""
    if one.answer.sentence is other.answer.sentence:
        return True
    for a, b in ((one, other), (other, one)):
        if a.answer.sentence.text in b.item.feedback:
            return True
        if a.answer.stems == b.answer.stems or a.answer_stems <= b.question_stems:
            return True
        if a.answer_stems <= b.answer_stems and not b.answer.is_term:
            return True
    a_fact, b_fact = (x.question_stems | x.answer_stems for x in (one, other))
    is_framed = one.style == "meaning"  # all such questions have nearly the same words
    return alike(a_fact, b_fact, _SAME_FACT) or (
        not is_framed and alike(one.question_stems, other.question_stems, _SAME_FACT)
    )
