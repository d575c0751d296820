"""Asking what a term means, with the meanings of the input's other terms as wrong choices.

"What is a pale liquid that carries salts?" names the kind of its answer, so it needs three other
liquids, which a chapter seldom has. Asked the other way round, any three definitions will do.
"""

import math
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

from qgrun.quiz.choices.kinds import TANGIBLE, Classes
from qgrun.quiz.choices.matching import Choices, stands_out
from qgrun.quiz.choices.vectors import Vector, WordVectors, unit
from qgrun.quiz.defining import definitions_in, head_of
from qgrun.quiz.items import CHOICES
from qgrun.quiz.phrases import Phrase
from qgrun.quiz.sentences import Sentence, Sentences
from qgrun.quiz.words import FUNCTION_WORDS, capitalised, plural, stems_of, words_of
from qgrun.text.wording.inflection import base_form

_VAGUE_STEMS = 3  # so few words may be true of other things too
_CLAUSE_OPENERS = ("that", "who", "when", "so")
_NEAREST = 30  # definitions on either side that are weighed as wrong choices
_LENGTH_COST = 0.6
_ODD_COST = 0.2  # of a thing among ideas, or of an idea among things
_REUSE_COST = 0.08
_ECHO_WORTH = 0.5  # of repeating a word of the term, where the right definition does


@dataclass(frozen=True)
class Definition:
    term: Phrase
    span: range
    number: int  # among those of the input
    meaning: Vector
    is_tangible: bool

    @property
    def text(self) -> str:
        return self.term.sentence.text_of(self.span)

    @cached_property
    def stems(self) -> frozenset[str]:
        return stems_of(self.text)

    @cached_property
    def head(self) -> int:
        return head_of(self.term.sentence, self.span)

    @property
    def noun(self) -> str:
        return self.term.sentence.tokens.words[self.head]

    @property
    def is_vague(self) -> bool:
        return len(self.stems) <= _VAGUE_STEMS

    @property
    def is_plural(self) -> bool:
        """Both it and its term, so that a singular beside it could be ruled out."""
        return self.term.is_plural and self.term.sentence.labels.tag[self.head] == "NNS"

    @property
    def meaning_question(self) -> str:
        return f'What does the term "{self.term.uncapitalised}" refer to?'

    @property
    def term_question(self) -> str:
        return f"What is the term for {self.term.sentence.uncapitalised(self.span)}?"

    def as_choices(self, in_plural: bool) -> Iterator[str]:
        """Whole, and cut short wherever enough is left, if it can be put in that number."""
        sentence, span = self.term.sentence, self.span
        words, tags = sentence.tokens.words, sentence.labels.tag
        cuts = (
            i
            for i in range(self.head + 1, span.stop - 1)
            if (words[i] in _CLAUSE_OPENERS or (words[i] == "and" and tags[i + 1][0] == "V"))
            and tags[i - 1].startswith("NN")
            and len(stems_of(sentence.text_of(range(span.start, i)))) > _VAGUE_STEMS
        )
        for part in (range(span.start, stop) for stop in (*cuts, span.stop)):
            if in_plural == self.is_plural:
                yield sentence.uncapitalised(part)
            elif in_plural and (text := _in_plural(sentence, part, self.head)):
                yield text


def _in_plural(sentence: Sentence, span: range, head: int) -> str | None:
    """ "A bank that holds floods" as "banks that hold floods". None if more would have to agree."""
    words, tags = sentence.tokens.words, sentence.labels.tag
    rest = range(head + 1, span.stop)
    if words[span.start] not in ("a", "an") or any(words[i] in ("it", "its") for i in rest):
        return None
    opening = plural(sentence.text_of(range(span.start + 1, head + 1)))
    verbs = [i for i in rest if tags[i] == "VBZ" or words[i] == "was"]
    if not any(words[i - 1] in ("that", "which", "who") for i in verbs):
        return f"{opening} {sentence.text_of(rest)}" if rest else opening
    if verbs != [head + 2] or len(rest) < 3 or words[head + 2] in ("is", "was"):
        return None
    verb = base_form(words[head + 2], {})
    return f"{opening} {words[head + 1]} {verb} {sentence.text_of(rest[2:])}"


class Definitions:
    def __init__(self, sentences: Sentences, vectors: WordVectors) -> None:
        self.all: list[Definition] = []
        self._uses: Counter[str] = Counter()
        classes = Classes(vectors)
        for sentence in sentences.all:
            for term, span in definitions_in(sentence):
                words = (x for x in words_of(sentence.text_of(span)) if x not in FUNCTION_WORDS)
                head = vectors.mean([sentence.tokens.words[head_of(sentence, span)]])
                meaning = unit(2 * vectors.mean(words) + head)
                is_tangible = classes.of(meaning) in TANGIBLE
                self.all.append(Definition(term, span, len(self.all), meaning, is_tangible))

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
            if _are_distinct(right, other) and (texts := list(other.as_choices(right.is_plural)))
        }

        def likeness(text: str) -> float:
            other = offers[text]
            is_odd = other.is_tangible != right.is_tangible
            return float(other.meaning @ right.meaning) - _ODD_COST * is_odd

        def cost(text: str) -> float:
            return (
                _LENGTH_COST * length_gap(text)
                + _REUSE_COST * self._uses[text.lower()]
                - _ECHO_WORTH * bool(echo & stems_of(text))
                - likeness(text)
            )

        wrong = sorted(offers, key=cost)[: CHOICES - 1]
        if len(wrong) < CHOICES - 1 or stands_out(right.text, wrong):
            return None
        if echo and not any(echo & stems_of(text) for text in wrong):
            return None
        fit = 0.85 + sum(likeness(text) - length_gap(text) / 2 for text in wrong) / len(wrong) / 3
        wrong = list(map(capitalised, wrong)) if right.span.start == 0 else wrong
        return Choices(right.text, wrong, min(fit, 1))


def _are_distinct(one: Definition, other: Definition) -> bool:
    """Neither term is the other, nor is defined by means of the other."""
    return not any(
        a.term.stems <= b.term.stems or a.term.stems <= b.stems
        for a, b in ((one, other), (other, one))
    )
