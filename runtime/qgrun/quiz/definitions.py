"""Asking what a term means, with the meanings of the input's other terms as wrong choices.

"What is a pale liquid that carries salts?" names the kind of its answer, so it needs three other
liquids, which a chapter seldom has. Asked the other way round, any three definitions will do.
"""

import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

from qgrun.quiz.choices.kinds import TANGIBLE, Classes
from qgrun.quiz.choices.matching import Choices, stands_out
from qgrun.quiz.choices.vectors import Vector, WordVectors, unit
from qgrun.quiz.defining import definitions_in
from qgrun.quiz.describing import Description, description_of
from qgrun.quiz.glosses import VAGUE_STEMS, Gloss
from qgrun.quiz.items import CHOICES
from qgrun.quiz.phrases import Phrase, phrase_at
from qgrun.quiz.sentences import Sentences
from qgrun.quiz.words import FUNCTION_WORDS, capitalised, stems_of, words_of

_NEAREST = 30  # definitions on either side that are weighed as wrong choices
_ROOT_LETTERS = 6
_LENGTH_COST = 0.6
_ODD_COST = 0.2  # of a thing among ideas, a name among common nouns, or too few words
_FORM_COST = 0.1  # of "something that holds floods" beside "a fan of silt"
_NO_KIND = ("something ", "things ", "a situation ")
_NO_KIND_COST = 0.3  # such a choice is easily ruled out, and may be true of anything
_REUSE_COST = 0.08
_ECHO_WORTH = 0.5  # of repeating a word of the term, where the right definition does


@dataclass(frozen=True)
class Definition:
    term: Phrase
    wording: Gloss | Description
    number: int  # among those of the input
    meaning: Vector
    is_tangible: bool

    @cached_property
    def text(self) -> str:
        return self.wording.text

    @cached_property
    def stems(self) -> frozenset[str]:
        """Of the input's own words."""
        return stems_of(self.wording.sentence.text_of(self.wording.span))

    @property
    def is_quoted(self) -> bool:
        """Whether the input has it word for word."""
        return isinstance(self.wording, Gloss) and self.wording.is_quoted

    @property
    def is_statement(self) -> bool:
        return isinstance(self.wording, Description)

    @property
    def names_no_kind(self) -> bool:
        return self.text.startswith(_NO_KIND)

    @property
    def is_vague(self) -> bool:
        return len(self.stems | stems_of(self.wording.noun)) <= VAGUE_STEMS

    @property
    def is_plural(self) -> bool:
        """Both it and its term, so that a singular beside it could be ruled out."""
        is_singular = isinstance(self.wording, Gloss) and not self.wording.is_plural
        return self.term.is_plural and not is_singular

    @property
    def meaning_question(self) -> str:
        if self.is_statement:
            return f'Which description fits the term "{self.term.uncapitalised}"?'
        return f'What does the term "{self.term.uncapitalised}" refer to?'

    @property
    def term_question(self) -> str:
        return f"What is the term for {self.wording.forms[-1]}?"

    def as_choices(self, in_plural: bool) -> list[str]:
        """Its forms that can be put in that number."""
        return (
            self.wording.forms
            if in_plural == self.is_plural
            else self.wording.renumbered(in_plural)
        )


def _wordings(sentences: Sentences) -> Iterator[tuple[Phrase, Gloss | Description]]:
    """A term that no noun phrase defines, or only a vague one, may be described by a statement."""
    for sentence in sentences.all:
        defined = {term.span: (term, span) for term, span in definitions_in(sentence)}
        for span in sentence.term_spans:
            term = phrase_at(sentence, span)
            quoted = sentence.text_of(defined[term.span][1]) if term.span in defined else ""
            if len(stems_of(quoted)) > VAGUE_STEMS or term.form not in ("noun", "name"):
                continue
            description = description_of(term, sentences)
            if description and (
                not quoted or (description.noun and description.sentence is sentence)
            ):
                defined.pop(term.span, None)
                yield term, description
        yield from ((term, Gloss(sentence, span)) for term, span in defined.values())


class Definitions:
    def __init__(self, sentences: Sentences, vectors: WordVectors) -> None:
        self.all: list[Definition] = []
        self._uses: Counter[str] = Counter()
        classes = Classes(vectors)
        for term, wording in _wordings(sentences):
            words = words_of(wording.sentence.text_of(wording.span))
            rest = vectors.mean(x for x in words if x not in FUNCTION_WORDS)
            meaning = unit(2 * rest + vectors.mean([wording.noun]))
            is_tangible = classes.of(meaning) in TANGIBLE
            self.all.append(Definition(term, wording, len(self.all), meaning, is_tangible))

    def note_use(self, wrong: Iterable[str]) -> None:
        """Later questions will prefer other choices."""
        self._uses.update(text.lower() for text in wrong)

    def choices(self, right: Definition) -> Choices | None:
        """Three definitions of like length and number that cannot be meant."""
        echo = right.term.stems & right.stems

        def length_gap(text: str) -> float:
            return abs(math.log(len(text) / len(right.text)))

        offers = {
            min(texts, key=length_gap): other
            for other in self.all[max(right.number - _NEAREST, 0) : right.number + _NEAREST]
            if _are_distinct(right, other)
            and not _may_be_case_of(other, right)
            and (texts := other.as_choices(right.is_plural))
        }

        def likeness(text: str) -> float:
            other = offers[text]
            is_odd = other.is_tangible != right.is_tangible
            likeness = float(other.meaning @ right.meaning)
            if is_odd:
                likeness -= _ODD_COST
            if other.is_vague or _names_something(text) != _names_something(right.text):
                likeness -= _ODD_COST
            if other.is_statement != right.is_statement:
                likeness -= _FORM_COST
            if other.names_no_kind and not right.names_no_kind:
                likeness -= _NO_KIND_COST
            return likeness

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
        fit = 0.85 + sum(likeness(text) - length_gap(text) / 2 for text in wrong) / len(wrong) / 3
        wrong = list(map(capitalised, wrong)) if right.text[0].isupper() else wrong
        return Choices(right.text, wrong, min(fit, 1))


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


def _roots(stems: frozenset[str]) -> set[str]:
    """One for "diffusion" and "diffuses"."""
    return {x[:_ROOT_LETTERS] for x in stems}


def _are_distinct(one: Definition, other: Definition) -> bool:
    """Neither term is the other, nor is defined by means of the other."""
    return not any(
        a.term.stems <= b.term.stems or _roots(a.term.stems) <= _roots(b.stems)
        for a, b in ((one, other), (other, one))
    )
