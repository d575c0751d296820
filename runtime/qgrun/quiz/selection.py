"""Choosing the questions that make the best quiz together."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property

from qgrun.quiz.items import QuizItem
from qgrun.quiz.phrases import Phrase
from qgrun.quiz.words import stems_of

_CROWDING = 0.15  # what a question loses when its section has had its share of the quiz
_SAMENESS = 0.4  # and when the whole quiz has answers of its form
_SAME_FACT = 0.7  # the share of their words that two statements of one fact have in common


@dataclass(frozen=True)
class Candidate:
    item: QuizItem  # its right choice is still the first
    answer: Phrase
    merit: float

    @cached_property
    def answer_stems(self) -> frozenset[str]:
        return self.answer.stems

    @cached_property
    def question_stems(self) -> frozenset[str]:
        return stems_of(self.item.question)


def select(candidates: list[Candidate], count: int) -> list[Candidate]:
    """Up to `count` that do not clash, spread over the sections, in the order of the input."""
    sizes = Counter(x.section for x in {candidate.answer.sentence for candidate in candidates})
    shares = {section: max(count * size / sizes.total(), 1) for section, size in sizes.items()}
    sections: Counter[tuple[str, str]] = Counter()
    forms: Counter[str] = Counter()

    def worth(candidate: Candidate) -> float:
        section, answer = candidate.answer.sentence.section, candidate.answer
        sameness = 0 if answer.is_term else _SAMENESS * forms[answer.form] / count
        return candidate.merit - _CROWDING * sections[section] / shares[section] - sameness

    chosen: list[Candidate] = []
    while candidates and len(chosen) < count:
        best = max(candidates, key=worth)
        chosen.append(best)
        sections[best.answer.sentence.section] += 1
        forms[best.answer.form] += 1
        candidates = [candidate for candidate in candidates if not _clash(candidate, best)]
    return sorted(chosen, key=lambda candidate: candidate.answer.sentence.number)


def _clash(one: Candidate, other: Candidate) -> bool:
    """They share a sentence, an answer or a fact, or one's question holds the other's answer."""
    if one.answer.sentence is other.answer.sentence:
        return True
    for a, b in ((one, other), (other, one)):
        if a.answer_stems <= b.answer_stems or a.answer_stems <= b.question_stems:
            return True
    a_fact, b_fact = (x.question_stems | x.answer_stems for x in (one, other))
    return _alike(a_fact, b_fact) or _alike(one.question_stems, other.question_stems)


def _alike(one: frozenset[str], other: frozenset[str]) -> bool:
    return len(one & other) >= _SAME_FACT * len(one | other)
