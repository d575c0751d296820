"""Asking what a term means, with the meanings of the input's other terms as wrong choices.

"What is a pale liquid that carries salts?" names the kind of its answer, so it needs three other
liquids, which a chapter seldom has. Asked the other way round, any three definitions will do.
"""

import math
import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

from qgrun.quiz.choices.matching import Choices, stands_out
from qgrun.quiz.choices.sorts import Sort, Sorts, kinship
from qgrun.quiz.choices.vectors import Vector, WordVectors, unit
from qgrun.quiz.defining import wording_of
from qgrun.quiz.describing import Description
from qgrun.quiz.extents import (
    PARTITIVES,
    stand_ins,
)
from qgrun.quiz.glosses import Gloss
from qgrun.quiz.items import CHOICES
from qgrun.quiz.phrases import Phrase
from qgrun.quiz.references import SUMMING_UP
from qgrun.quiz.sentences import Sentences
from qgrun.quiz.terms import sort_by_name, terms_in
from qgrun.quiz.words import (
    FUNCTION_WORDS,
    capitalised,
    hints_at,
    roots_of,
    singular,
    stems_of,
    words_of,
)

_BRIEF_STEMS = 3  # so few words may be true of other things too
_SYNONYMS = 0.5  # the cosine above which a phrase may say what a definition says
_SAME_SORT = 0.8
_SOUND = 0.5  # the least chance of a definition that may serve as a wrong choice
_GUESSED_COST = 0.1  # of one whose noun is ours
_NEAREST = 30  # definitions on either side that are weighed as wrong choices
_LENGTH_COST = 0.3
_ODD_COST = 0.1  # of a name among common nouns
_RENUMBERED_COST = 0.05
_DOUBT_COST = 0.3  # of a phrase that may define no term
_CUT_COST = 0.15  # of one that is cut so short that it says little
_IN_PASSING_COST = 0.4
_HINT_COST = 0.25
_REUSE_COST = 0.08
_ECHO_WORTH = 0.5  # of repeating a word of the term, where the right definition does


@dataclass(frozen=True, eq=False)
class Definition:
    term: Phrase
    wording: Gloss | Description
    meaning: Vector
    sort: Sort  # of what the wording seems to describe
    is_rare: bool  # so that only a reader knows what sort of thing its term is
    chance: float  # that a teacher would choose these words
    as_one: bool = False  # though the input defines the term in the plural

    @cached_property
    def text(self) -> str:
        return self.forms[False][-1] if self.as_one else self.wording.text

    @cached_property
    def forms(self) -> dict[bool, list[str]]:
        """As a wrong choice, by whether it must be plural."""
        return {in_plural: self.wording.forms(in_plural) for in_plural in (False, True)}

    @property
    def singular(self) -> "Definition | None":
        """The same said of one, for which more definitions can serve as wrong choices."""
        forms = self.forms[False] if self.is_plural else []
        is_whole = forms and len(stems_of(forms[-1])) >= len(stems_of(self.text))
        is_regular = singular(self.term.text) != self.term.text or not self.term.is_plural
        return replace(self, as_one=True) if is_whole and is_regular else None

    @cached_property
    def stems(self) -> frozenset[str]:
        """Of the input's own words."""
        return stems_of(self.wording.sentence.text_of(self.wording.span))

    @property
    def is_quoted(self) -> bool:
        """Whether the input has it word for word."""
        return isinstance(self.wording, Gloss) and self.wording.is_quoted and not self.as_one

    @property
    def is_statement(self) -> bool:
        return isinstance(self.wording, Description)

    @property
    def is_event(self) -> bool:
        return isinstance(self.wording, Description) and self.wording.is_clause

    @property
    def is_guess(self) -> bool:
        return isinstance(self.wording, Description) and self.wording.is_guess

    @property
    def names_no_kind(self) -> bool:
        return not self.wording.noun

    @property
    def is_in_passing(self) -> bool:
        """Whether it is only one more thing said of the term: "They paid taxes", or of "a group"
        whose members are not named."""
        wording, source = self.wording, self.wording.sentence
        opener, verb = source.tokens.words[0], source.labels.tag[wording.span.start]
        if self.is_event or not self.is_statement:
            return False
        if source is not self.term.sentence:
            return opener in ("it", "they")
        is_told = wording.noun in SUMMING_UP and (opener == "this" or verb == "VBD")
        return is_told or wording.noun in PARTITIVES

    @property
    def is_vague(self) -> bool:
        return len(self.stems | stems_of(self.wording.noun)) < _BRIEF_STEMS

    @property
    def is_wide(self) -> bool:
        """Whether other terms may be cases of it: "any microbe that causes disease"."""
        return self.text.startswith("any")

    @property
    def is_brief(self) -> bool:
        return len(self.stems) <= _BRIEF_STEMS and not self.is_statement

    @property
    def is_plural(self) -> bool:
        return self.wording.is_plural and not self.as_one

    @property
    def meaning_question(self) -> str:
        name = singular(self.term.uncapitalised) if self.as_one else self.term.uncapitalised
        if self.is_statement or self.is_vague:
            return f'Which description best fits the term "{name}"?'
        return f'What does the term "{name}" refer to?'

    @property
    def term_question(self) -> str:
        return self.wording.question


class Definitions:
    def __init__(self, sentences: Sentences, vectors: WordVectors) -> None:
        sorts = Sorts(vectors)

        def definition(
            term: Phrase, wording: Gloss | Description, sort: Sort, chance: float
        ) -> Definition:
            words = words_of(wording.sentence.text_of(wording.span))
            rest = vectors.mean(x for x in words if x not in FUNCTION_WORDS)
            meaning = unit(2 * rest + vectors.mean([wording.noun]))
            return Definition(term, wording, meaning, sort, sorts.is_unfamiliar(term.head), chance)

        self.terms = list(terms_in(sentences, sorts))
        worded = ((term, found) for term in self.terms if (found := wording_of(term)))
        self.all = [
            definition(x.phrase, wording, x.sort, chance) for x, (wording, chance) in worded
        ]
        defining = {x.wording.sentence for x in self.all}
        spare = (x for y in sentences.all if y not in defining for x in stand_ins(y))
        self._stand_ins = [
            definition(x, Gloss(x, x.sentence, span, x.span[-1]), sort_by_name(x, [], sorts), 0)
            for x, span in spare
        ]
        self._vectors = vectors
        self._uses: Counter[str] = Counter()

    def note_use(self, wrong: Iterable[str]) -> None:
        """Later questions will prefer other choices."""
        self._uses.update(text.lower() for text in wrong)

    def choices(self, right: Definition) -> Choices | None:
        """Three definitions of like length and number that cannot be meant."""
        if right.names_no_kind:
            return None
        echo = right.term.stems & right.stems
        name = self._vectors.mean(x for x in words_of(right.term.text) if x not in FUNCTION_WORDS)

        def length_gap(text: str) -> float:
            return abs(math.log(len(text) / len(right.text)))

        # What stands in the term's own paragraph may be said of it.
        spare = _near(self._stand_ins, right) if right.is_brief else []
        spare = [x for x in spare if x.term.sentence.context is not right.term.sentence.context]
        spare = [x for x in spare if x.meaning @ right.meaning < _SYNONYMS]
        offers = {
            min(texts, key=length_gap): other
            for other in (*spare, *_near(self.all, right))
            if (other in spare or other.chance > _SOUND)
            and _are_distinct(right, other)
            and not _may_be_case_of(other, right)
            and (texts := other.forms[right.is_plural] or other.forms[right.term.is_plural])
        }

        offers = {x: y for x, y in offers.items() if not stems_of(x) <= stems_of(right.text)}

        def likeness(text: str) -> float:
            other = offers[text]
            akin = kinship(other.sort, right.sort)
            likeness = 0.55 + 0.2 * akin if right.is_rare else 0.45 + 0.3 * akin
            likeness += 0.15 * float(other.meaning @ (right.meaning + name))
            likeness -= _DOUBT_COST * (1 - other.chance)
            likeness -= _GUESSED_COST * (other.is_guess and not right.is_guess)
            likeness -= _CUT_COST * (len(stems_of(text)) < min(_BRIEF_STEMS, len(right.stems)))
            if other.is_in_passing:  # it may be true of other things too
                likeness -= _IN_PASSING_COST
            if _names_something(text) != _names_something(right.text):
                likeness -= _ODD_COST
            return likeness - _RENUMBERED_COST * (other.is_plural != right.is_plural)

        def cost(text: str) -> float:
            return (
                _LENGTH_COST * length_gap(text)
                + _REUSE_COST * self._uses[text.lower()]
                - _ECHO_WORTH * bool(echo & stems_of(text))
                - likeness(text)
            )

        wrong = sorted(offers, key=cost)[: CHOICES - 1]
        if len(wrong) < CHOICES - 1:
            return None
        if stands_out(right.text, wrong):
            wrong[-1] = min((x for x in offers if x not in wrong[:-1]), key=length_gap)
        if stands_out(right.text, wrong):
            return None
        if echo and not any(echo & stems_of(text) for text in wrong):
            return None
        fit = 0.12 + sum(likeness(text) - length_gap(text) / 5 for text in wrong) / len(wrong)
        if hints_at(right.term.text, right.stems):
            fit -= _HINT_COST * all(not hints_at(right.term.text, stems_of(x)) for x in wrong)
        measures = _measures(right, {text: offers[text] for text in wrong})
        wrong = list(map(capitalised, wrong)) if right.text[0].isupper() else wrong
        return Choices(right.text, wrong, min(fit, 1), measures)


def _measures(right: Definition, wrong: dict[str, Definition]) -> dict[str, float]:
    kinships = [kinship(x.sort, right.sort) for x in wrong.values()]
    return {
        "least kinship": min(kinships),
        "most kinship": max(kinships),
        "kinship": sum(kinships) / len(wrong),
        "least chance offered": min(x.chance for x in wrong.values()),
        "statements offered": sum(x.is_statement for x in wrong.values()) / 2,
        "guesses offered": sum(x.is_guess for x in wrong.values()) / 2,
        "alone in its noun": len({x.wording.noun for x in wrong.values()} - {right.wording.noun})
        == 1
        and all(x.wording.noun != right.wording.noun for x in wrong.values()),
        "reworded offered": sum(text != x.text for text, x in wrong.items()) / 2,
        "brief offered": sum(len(stems_of(text)) < _BRIEF_STEMS for text in wrong) / 2,
    }


def _near(found: list[Definition], centre: Definition) -> list[Definition]:
    place = bisect_left(found, centre.term.sentence.number, key=lambda x: x.term.sentence.number)
    return found[max(place - _NEAREST, 0) : place + _NEAREST]


def may_overlap(one: Definition, other: Definition) -> bool:
    """Whether what defines either may be true of the other."""
    pairs = (one, other), (other, one)
    if any(a.is_wide or roots_of(a.term.stems) <= roots_of(b.stems) for a, b in pairs):
        return kinship(one.sort, other.sort) > _SAME_SORT
    is_process = one.term.is_process and other.term.is_process
    return is_process and (_may_be_case_of(one, other) or _may_be_case_of(other, one))


def _names_something(text: str) -> bool:
    return bool(re.search(r" (?:[A-Z][a-z]|\d)", text))


def _may_be_case_of(other: Definition, right: Definition) -> bool:
    """What is said of abrasion is true of erosion too, if erosion is named in the same sentence or
    in the heading, or is the process that opens the paragraph."""
    sentence, own = other.term.sentence, right.term.sentence
    if not isinstance(other.wording, Description):
        return False
    is_topic = own.context is sentence.context and own.tokens.starts[0] == 0
    if is_topic and right.term.is_process and other.wording.is_clause:
        return True
    return right.term.stems <= sentence.stems | stems_of(sentence.section[1])


def _are_distinct(one: Definition, other: Definition) -> bool:
    """Neither term is the other, nor is defined by means of the other."""
    return not any(
        a.term.stems <= b.term.stems or roots_of(a.term.stems) <= roots_of(b.stems)
        for a, b in ((one, other), (other, one))
    )
