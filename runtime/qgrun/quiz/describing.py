"""Making a definition of a statement that says what a term does, or what happens in it.

"A bank called a levee holds back floods" gives "a bank that holds back floods", which can stand
among the noun phrases that define other terms.
"""

import re
from dataclasses import dataclass

from qgrun.quiz.agreement import RELATIVES, renumbered_noun, renumbered_rest
from qgrun.quiz.extents import (
    is_cut,
)
from qgrun.quiz.phrases import Phrase
from qgrun.quiz.references import dangles, named, unlinked
from qgrun.quiz.sentences import Sentence
from qgrun.quiz.wording import telling_stems
from qgrun.quiz.words import singular, stems_of

_WORDS = range(3, 23)
_FEWEST_STEMS = 3
EVENT = (
    "(?P<noun>process|effect|practice|technique|method|device|disease|condition|reaction|system"
    "|approach|phenomenon|strategy|arrangement|situation|principle|procedure|policy|change|event"
    "|tactic|step|trick|crime|response|behaviour|behavior|habit|custom|state|result"
    "|danger|problem|penalty)"
)
ARTICLE = r"(?: (?:an?|the|his|her|its|their))?"
_SAYS_NOTHING = re.compile(
    r"\b(?:names?|named|called|word|means|includes?|take[sn]? place|(?<!than )the other|\w+er one"
    r"|explains?|applies|differently|refers?|occur|related|(?:an|another) example"
    r"|one of)\b"
)
PEOPLE = {False: "someone who", True: "people who"}


@dataclass(frozen=True, slots=True)
class Description:
    """`opening` is what makes a noun phrase of the sentence's own words. It is empty if the text
    does not say what sort of thing is described."""

    opening: str
    sentence: Sentence
    span: range
    noun: str = ""
    is_clause: bool = False
    is_guess: bool = False  # whether the noun is ours

    @property
    def text(self) -> str:
        return f"{self.opening} {self._words}".strip()

    @property
    def is_plural(self) -> bool:
        if not self.opening:
            return self.sentence.labels.tag[self.span.start] == "VBP"
        return "people" in self.opening or singular(self.noun) != self.noun

    @property
    def question(self) -> str:
        """One that its term answers."""
        if self.is_clause:
            return f"What is it called when {self._words}?"
        if not self.is_guess:
            return f"What is the term for {self.text}?"
        return f"{'Which of these' if self.is_plural else 'What'} {self._words}?"

    @property
    def _words(self) -> str:
        text = unlinked(self.sentence.uncapitalised(self.span))
        return named(text, self.sentence) if self.is_clause else text

    def forms(self, in_plural: bool) -> list[str]:
        """As no more than the sort of thing and lastly whole, if they can be put in that number."""
        if not self.opening:
            return []
        sort, _, link = self.opening.partition(self._head)
        noun, rest = sort + self._head, self._words
        if in_plural != self.is_plural:
            first = next(i for i in self.span if self.sentence.labels.tag[i] != "RB")
            renumbered = renumbered_rest(self.sentence, self.span, first, in_plural)
            if link.strip() not in RELATIVES or not (other := renumbered_noun(noun, in_plural)):
                return []
            noun, rest = other, unlinked(renumbered or "")
        is_telling = len(telling_stems(noun)) > 1 and not noun.startswith("the ")
        return [noun] * is_telling + [f"{noun}{link} {rest}"] * bool(rest)

    @property
    def _head(self) -> str:
        return self.opening.split()[0] if self.opening in PEOPLE.values() else self.noun


def describes(term: Phrase, description: Description) -> bool:
    """Whether it says enough, and says it without the passage or the term."""
    sentence, span = description.sentence, description.span
    own = sentence.text_of(span) if span else ""
    if len(own.split()) not in _WORDS or len(stems_of(description.text)) < _FEWEST_STEMS:
        return False
    if is_cut(sentence, span) or term.is_in(description.text) or _SAYS_NOTHING.search(own):
        return False
    if description.is_guess and re.match("ha(?:s|d|ve) ", own):
        return False  # other things have it too
    if description.is_clause:
        return not dangles(named(own, sentence), sentence)
    if not term.is_plural and re.search(r"\b(?:that|which) they\b", own):
        return False
    verb = " is" * (sentence.labels.tag[span.start] == "VBG")
    return not dangles(f"{term.text}{verb} {own}", sentence)
