"""Making a definition of a statement that says what a term does, or what happens in it.

"A bank called a levee holds back floods" gives "a bank that holds back floods", which can stand
among the noun phrases that define other terms.
"""

import re
from dataclasses import dataclass

from qgrun.quiz.agreement import RELATIVES, renumbered_noun, renumbered_rest
from qgrun.quiz.choices.sorts import is_of_sort, is_tangible, sort_name
from qgrun.quiz.definer.network import Frame, Run
from qgrun.quiz.extents import NOT_DEFINING, POINTERS, is_cut
from qgrun.quiz.phrases import Phrase
from qgrun.quiz.references import dangles, named, unlinked
from qgrun.quiz.sentences import Sentence
from qgrun.quiz.terms import Term
from qgrun.quiz.wording import telling_stems
from qgrun.quiz.words import plural, pointed_at, singular, stems_of, with_article
from qgrun.text.analysis.tokens import ARTICLES, word_set

_WORDS = range(3, 29)
_FEWEST_STEMS = 3
_SAYS_NOTHING = re.compile(
    r"\b(?:names?|named|called|word|means|includes?|take[sn]? place|(?<!than )the other|\w+er one"
    r"|explains?|applies|differently|refers?|occur|related|(?:an|another) example"
    r"|one of)\b"
)
PEOPLE = {False: "someone who", True: "people who"}
# What to call a term of each sort, if the text does not say: one in which things happen, and one
# that does something.
_EVENT_NOUNS = {
    "disease": "condition",
    "event": "event",
    "group": "arrangement",
    "idea": "idea",
    "method": "method",
    "period": "period",
    "process": "process",
    "quality": "state",
    "system": "arrangement",
}
_ACTOR_NOUNS = _EVENT_NOUNS | {
    "anatomy": "structure",
    "building": "structure",
    "creature": "organism",
    "device": "device",
    "group": "body",
    "idea": "",
    "quality": "",
    "quantity": "quantity",
    "substance": "substance",
    "system": "system",
}
_PLAINER = {"device": "technique", "trick": "technique", "problem": "situation"}
_EVENTS = word_set(
    "process effect practice technique method disease condition reaction system approach "
    "strategy arrangement situation procedure policy event tactic crime response behaviour "
    "behavior phenomenon habit custom state stage period ceremony ritual style"
)
_CLAIMS = word_set(
    "idea view belief theory doctrine principle law rule hypothesis argument claim assumption"
)
_LEANING = word_set("resulting best-known version study")
_BELIEVING = re.compile(r"\b(?:blamed|believed|thought|argued|claimed|assumed)\b")
_SURE = 0.6  # the chance of a sort that we would name
_COUNTING = word_set(
    "that those other another certain first second third one some two three his her its their"
)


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
        if self.is_clause and self.noun not in _CLAIMS:
            return f"What is it called when {self._words}?"
        if self.is_clause or not self.is_guess:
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


def described(term: Term, frame: Frame, run: Run) -> Description | None:
    """None if it is not sound."""
    make = {"clause": _event, "verb": _action, "gerund": _activity}[frame]
    description = make(term, run)
    return description if _describes(term.phrase, description) else None


def _guessed(term: Term, nouns: dict[str, str]) -> str:
    name = sort_name(term.sort) if term.sort.max() > _SURE else None
    return nouns.get(name or "process" * term.phrase.is_process, "")


def _event(term: Term, run: Run) -> Description:
    """ "A process in which water wears rock away", or "the view that floods shaped the land"."""
    phrase = term.phrase
    is_thing = is_tangible(phrase.head)
    given = _PLAINER.get(term.noun, term.noun)
    given *= given in _EVENTS or given in _CLAIMS
    noun = given or phrase.head * (phrase.head in _CLAIMS) or _guessed(term, _EVENT_NOUNS)
    link = run.sentence.tokens.words[phrase.span.stop : run.span.start]
    if run.sentence is phrase.sentence and link[-1:] in ([","], ["when"], ["which"], ["whereby"]):
        noun = noun or "situation" * (sort_name(term.sort) in _EVENT_NOUNS)
    opening = f"the {noun} that" if noun in _CLAIMS else f"{with_article(noun)} in which"
    if not noun or phrase.is_plural or phrase.is_adjective or (is_thing and not given):
        noun = opening = ""
    return Description(opening, run.sentence, run.span, noun, is_clause=True, is_guess=not given)


def _activity(term: Term, run: Run) -> Description:
    is_state = run.sentence.tokens.words[run.span.start] in ("being", "having")
    noun = "process" if sort_name(term.sort) == "process" else "practice"
    noun = "state" if is_state else noun
    return Description(f"the {noun} of", run.sentence, run.span, noun)


def _action(term: Term, run: Run) -> Description:
    """ "A long bank that holds back floods"."""
    tag = next((x for x in run.sentence.labels.tag[run.span.start :] if x != "RB"), "")
    is_plural = tag == "VBP" or (tag != "VBZ" and term.phrase.is_plural)
    noun, called = term.noun, term.reading.called
    is_apart = called and (
        called.sentence is not run.sentence or called.span.stop <= run.span.start
    )
    if noun and called and is_apart and (singular(noun) != noun or noun == "people") == is_plural:
        words = called.sentence.uncapitalised(called.span).split()
        kept = " ".join(x for x in words if x not in POINTERS | _COUNTING and x not in ARTICLES)
        if kept and (NOT_DEFINING | _LEANING).isdisjoint(kept.split()):
            relative = "who" if is_of_sort(noun, "person") else "that"
            opening = f"{kept if is_plural else pointed_at(kept)} {relative}"
            return Description(opening, run.sentence, run.span, noun)
    if noun == "person" or (
        _guessed(term, {"person": "person"}) and "VBD" in run.sentence.labels.tag
    ):
        return Description(PEOPLE[is_plural], run.sentence, run.span, "person")
    noun = _actor_noun(term) if is_plural == term.phrase.is_plural else ""
    noun = plural(noun) if noun and is_plural else noun
    opening = noun and f"{noun if is_plural else with_article(noun)} that"
    return Description(opening, run.sentence, run.span, noun, is_guess=True)


def _actor_noun(term: Term) -> str:
    """In the singular: the glossary's, unless that is a word of the term, or else our guess."""
    phrase, listed = term.phrase, singular(term.listing.noun)
    if listed and listed not in (*phrase.stems, singular(phrase.head)):
        return listed
    noun = "" if phrase.is_adjective else _guessed(term, _ACTOR_NOUNS)
    if noun in ("substance", "body") and not (phrase.is_bare or phrase.is_plural):
        return ""  # "each proton" is no substance
    return noun


def _describes(term: Phrase, description: Description) -> bool:
    """Whether it says enough, and says it without the passage or the term."""
    sentence, span = description.sentence, description.span
    own = sentence.text_of(span)
    if len(own.split()) not in _WORDS or len(stems_of(description.text)) < _FEWEST_STEMS:
        return False
    if is_cut(sentence, span) or term.is_in(description.text) or _SAYS_NOTHING.search(own):
        return False
    if description.is_guess and re.match("ha(?:s|d|ve) ", own):
        return False  # other things have it too
    if re.search(r"\bits?\b", own) and {"it", "its"} & set(sentence.tokens.words[: span.start]) - {
        sentence.tokens.words[span.start - 1]
    }:
        return False  # it means what the earlier "it" does
    if description.noun in _CLAIMS and _BELIEVING.search(own):
        return False  # "the idea that doctors blamed foul air"
    if description.is_clause:
        return not dangles(named(own, sentence), sentence)
    if not term.is_plural and re.search(r"\b(?:that|which) they\b", own):
        return False
    if sentence.labels.tag[span.start] in ("JJ", "VBN") and description.opening.endswith("that"):
        return False  # "bodies that willing to trade"
    verb = " is" * (sentence.labels.tag[span.start] == "VBG")
    return not dangles(f"{term.text}{verb} {own}", sentence)
