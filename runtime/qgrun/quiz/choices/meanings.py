"""Wrong choices for what a term means: the meanings of other terms, from the input or our glossary.

"What is a pale liquid that carries salts?" names the kind of its answer, so it needs three other
liquids, which a chapter seldom has. Asked the other way round, any three definitions may do.
"""

import math
import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from qgrun.quiz.choices.glossary import key_of
from qgrun.quiz.choices.matching import Choices, stands_out
from qgrun.quiz.choices.sorts import Sorts, kinship
from qgrun.quiz.choices.vectors import WordVectors
from qgrun.quiz.definitions import BRIEF_STEMS, Definition, Definitions, may_be_case_of
from qgrun.quiz.items import CHOICES
from qgrun.quiz.words import alike, capitalised, hints_at, roots_of, stems_of, words_of

_SYNONYMS = 0.5  # the cosine above which a phrase may say what a definition says
_SAME_WORDS = 0.7  # the share of a glossary's definition that the right one may have too
_SAME_MEANING = 0.6  # the share of their words that two wrong choices may not have in common
_SOUND = 0.5  # the least chance of a definition that may serve as a wrong choice
_AGREEING = 0.3  # and the least agreement of one with our glossary
_NEAREST = 30  # definitions on either side that are weighed as wrong choices
_MATE_LIKENESS = 0.92  # of the glossary's definition of a term that is confused with the one asked
_OWN_MATE_WORTH = 0.2  # of the input's definition of such a term
_UNLIKE_COST = 0.2  # of a mate that is another sort of thing
_FOREIGN_COST = 0.25  # of one that names a place or a people which the input does not
_GUESSED_COST = 0.1  # of a definition whose noun is ours
_DOUBT_COST = 0.3  # of a phrase that may define no term
_CUT_COST = 0.15  # of one that is cut so short that it says little
_ODD_COST = 0.1  # of a name among common nouns
_LENGTH_COST = 0.3
_RENUMBERED_COST = 0.05
_IN_PASSING_COST = 0.4
_HINT_COST = 0.25
_REUSE_COST = 0.08
_ECHO_WORTH = 0.5  # of repeating a word of the term, where the right definition does


@dataclass(frozen=True, slots=True)
class _Meaning:
    text: str
    likeness: float
    key: str  # of its term
    kinship: float
    is_mate: bool
    source: Definition | None = None  # None if it is the glossary's


class Meanings:
    def __init__(self, definitions: Definitions, vectors: WordVectors) -> None:
        self._definitions, self._vectors = definitions, vectors
        self._uses: Counter[str] = Counter()

    def note_use(self, wrong: Iterable[str]) -> None:
        """Later questions will prefer other choices."""
        self._uses.update(text.lower() for text in wrong)

    def __call__(self, right: Definition) -> Choices | None:
        """Three definitions of like length and number that cannot be meant."""
        if right.names_no_kind:
            return None
        echo, term = right.term.stems & right.stems, right.term.text
        is_hinted = hints_at(term, right.stems)

        def cost(offer: _Meaning) -> float:
            stems = stems_of(offer.text)
            return (
                _LENGTH_COST * _length_gap(offer.text, right)
                + _REUSE_COST * self._uses[offer.text.lower()]
                - _ECHO_WORTH * bool(echo & stems)
                - _HINT_COST / 2 * (is_hinted and hints_at(term, stems))
                - offer.likeness
            )

        found = (
            *self._from_input(right),
            *_from_glossary(right, self._vectors, self._definitions.sorts),
        )
        found = tuple(x for x in found if not stems_of(x.text) <= stems_of(right.text))
        offers: list[_Meaning] = []
        for offer in sorted(found, key=cost):
            if not any(
                offer.key == x.key or alike(stems_of(offer.text), stems_of(x.text), _SAME_MEANING)
                for x in offers
            ):
                offers.append(offer)
        chosen = offers[: CHOICES - 1]
        if len(chosen) < CHOICES - 1:
            return None
        if stands_out(right.text, [x.text for x in chosen]):
            chosen[-1] = min(offers[CHOICES - 2 :], key=lambda x: _length_gap(x.text, right))
        wrong = [x.text for x in chosen]
        if stands_out(right.text, wrong) or (echo and not any(echo & stems_of(x) for x in wrong)):
            return None
        fit = 0.12 + sum(x.likeness - _length_gap(x.text, right) / 5 for x in chosen) / len(chosen)
        is_alone = is_hinted and not any(hints_at(term, stems_of(x)) for x in wrong)
        measures = _measures(right, chosen) | {"alone in hinting": is_alone}
        wrong = list(map(capitalised, wrong)) if right.text[0].isupper() else wrong
        return Choices(right.text, wrong, min(fit - _HINT_COST * is_alone, 1), measures)

    def _from_input(self, right: Definition) -> Iterator[_Meaning]:
        name = self._vectors.of_text(right.term.text)
        mates = set[str]().union(*(x.keys for x in right.listing.mates))
        # What stands in the term's own paragraph may be said of it.
        spare = _near(self._definitions.stand_ins, right) if right.is_brief else []
        spare = [x for x in spare if x.term.sentence.context is not right.term.sentence.context]
        spare = [x for x in spare if x.meaning @ right.meaning < _SYNONYMS]
        sound = [x for x in _near(self._definitions.all, right) if _is_sound(x)]
        for other in (*spare, *sound):
            texts = other.forms[right.is_plural] or other.forms[right.term.is_plural]
            if not (texts and _are_distinct(right, other)) or may_be_case_of(other, right):
                continue
            text, key = min(texts, key=lambda x: _length_gap(x, right)), key_of(other.term.text)
            akin = kinship(other.sort, right.sort)
            likeness = 0.55 + 0.2 * akin if right.is_rare else 0.45 + 0.3 * akin
            likeness += 0.15 * float(other.meaning @ (right.meaning + name))
            likeness += _OWN_MATE_WORTH * (key in mates) - _DOUBT_COST * (1 - other.chance)
            likeness -= _GUESSED_COST * (other.is_guess and not right.is_guess)
            likeness -= _IN_PASSING_COST * other.is_in_passing  # it may be true of other things too
            likeness -= _RENUMBERED_COST * (other.is_plural != right.is_plural)
            yield _Meaning(text, likeness - _oddness(text, right), key, akin, key in mates, other)


def _from_glossary(right: Definition, vectors: WordVectors, sorts: Sorts) -> Iterator[_Meaning]:
    own = right.sort, sorts.of(right.wording.noun)
    for mate in right.listing.mates:
        name = stems_of(mate.member.text)
        if mate.member.is_plural != right.is_plural or name - right.term.stems <= right.stems:
            continue
        texts = [
            text
            for text in mate.definitions
            if not right.term.is_in(text)
            and len(stems_of(text) & right.stems) < _SAME_WORDS * len(stems_of(text))
        ]
        if text := min(texts, key=lambda x: _length_gap(x, right), default=""):
            likeness = _MATE_LIKENESS - _oddness(text, right)
            likeness += 0.15 * float(vectors.of_text(text) @ right.meaning)
            akin = max(kinship(sorts.of(mate.noun), x) for x in own)
            likeness -= _UNLIKE_COST * (1 - akin) + _FOREIGN_COST * (
                mate in right.listing.foreign and bool(stems_of(text) & mate.names)
            )
            yield _Meaning(text, likeness, key_of(mate.member.text), akin, is_mate=True)


def _is_sound(definition: Definition) -> bool:
    is_doubted = definition.agreement is not None and definition.agreement < _AGREEING
    return definition.chance > _SOUND and not is_doubted


def _length_gap(text: str, right: Definition) -> float:
    return abs(math.log(len(text) / len(right.text)))


def _oddness(text: str, right: Definition) -> float:
    names = {bool(re.search(r" (?:[A-Z][a-z]|\d)", x)) for x in (text, right.text)}
    is_cut = len(stems_of(text)) < min(BRIEF_STEMS, len(right.stems))
    return _ODD_COST * (len(names) > 1) + _CUT_COST * is_cut


def _measures(right: Definition, chosen: list[_Meaning]) -> dict[str, float]:
    own = {x.text: x.source for x in chosen if x.source}
    kinships = [x.kinship for x in chosen]
    openings = [words_of(x)[:2] for x in (right.text, *(offer.text for offer in chosen))]
    return {
        "mates offered": sum(x.is_mate for x in chosen) / len(chosen),
        "least kinship": min(kinships),
        "most kinship": max(kinships),
        "kinship": sum(kinships) / len(chosen),
        "least chance offered": min((x.chance for x in own.values()), default=1),
        "statements offered": sum(x.is_statement for x in own.values()) / 2,
        "guesses offered": sum(x.is_guess for x in own.values()) / 2,
        "alone in its noun": len(set(openings[1:])) == 1 and openings[0] != openings[1],
        "reworded offered": sum(text != x.text for text, x in own.items()) / 2,
        "brief offered": sum(len(stems_of(x.text)) < BRIEF_STEMS for x in chosen) / 2,
    }


def _near(found: list[Definition], centre: Definition) -> list[Definition]:
    place = bisect_left(found, centre.term.sentence.number, key=lambda x: x.term.sentence.number)
    return found[max(place - _NEAREST, 0) : place + _NEAREST]


def _are_distinct(one: Definition, other: Definition) -> bool:
    """Neither term is the other, nor is defined by means of the other."""
    return not any(
        a.term.stems <= b.term.stems or roots_of(a.term.stems) <= roots_of(b.stems)
        for a, b in ((one, other), (other, one))
    )
