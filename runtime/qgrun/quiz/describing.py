"""Making a definition of a statement that says what a term does, or what happens in it.

"A bank called a levee holds back floods" gives "a bank that holds back floods", which can stand
among the noun phrases that define other terms.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from qgrun.quiz.agreement import RELATIVES, renumbered_noun, renumbered_rest
from qgrun.quiz.choices.sorts import is_of_sort, only_sort
from qgrun.quiz.defining import (
    CALLED,
    FINITE,
    NOT_DEFINING,
    SAYS_NO_SORT,
    clause_starts,
    head_of,
    is_cut,
    noun_before,
    phrase_end,
)
from qgrun.quiz.phrases import Phrase
from qgrun.quiz.references import dangles, named, unlinked
from qgrun.quiz.sentences import Sentence, Sentences
from qgrun.quiz.wording import GENERAL_NOUNS, telling_stems
from qgrun.quiz.words import plural, pointed_at, singular, stems_of, with_article

_WORDS = range(3, 23)
_FEWEST_STEMS = 3
_EVENT = (
    "(?P<noun>process|effect|practice|technique|method|device|disease|condition|reaction|system"
    "|approach|phenomenon|strategy|arrangement|situation|principle|procedure|policy|change|event"
    "|tactic|step|trick|crime|response|behaviour|behavior|habit|custom|limitation|state)"
)
_ARTICLE = r"(?: (?:an?|the|his|her|its|their))?"
# What stands before a term whose clause comes after it, before it, or in the sentence before.
_SETS_SCENE = re.compile(
    r"(?:in|with|through|under|during)"
    rf"(?: (?:the|this|an?) {_EVENT}(?: ,)? (?:{CALLED}|of))?{_ARTICLE}"
)
_SUMS_UP = re.compile(
    rf" (?:, |, in |in |through |by )an? {_EVENT} (?:{CALLED}|(?:that )?\w+ call){_ARTICLE}$"
    rf"| , (?:we speak of|we call this|(?:this|the \w+) is {CALLED}){_ARTICLE}$"
)
_SUMS_UP_VIEW = re.compile(
    rf"^(.*? that )([^,]+) , an? (view|idea|belief|theory|doctrine) {CALLED}{_ARTICLE}$"
)
_POINTS_BACK = re.compile(
    rf"this(?: {_EVENT})?(?: is(?: \w+)? {CALLED}| ,(?: {CALLED})?){_ARTICLE}"
    r"|(?:\w+ ){1,2}(?:call|called|named) this"
)
_OCCURS = r"(?:occurs|happens|results|arises|develops|takes place|is) when"
_OPENS_CLAUSE = re.compile(
    r"(?:, (?:(?:in|by|according to) which|whereby|when|where|(?:which means|meaning) that)"
    rf"|means that|(?:, which)? ?{_OCCURS}) "
)
_OPENS_LATER_CLAUSE = re.compile(rf"(?:(?:this|it) {_OCCURS}|in this (?P<noun>\w+) ,) ")
_OPENS_GERUND = re.compile(
    r"(?:(?:, )?(?:which )?(?:means|meaning|involves|consists of|or)|,) (?=\w+ing )"
)
_DETERMINERS = re.compile(
    r"(?:.* (?:know|found|showed) that ?)?(?:an?|the|this|these|his|her|its|their|(?:\w+ ){1,3}'s)?"
)
_RELATIVE = re.compile(r", (?:which|who|that) (?!means |is )")
_CLASSES = re.compile(rf" (?:is|are|was|were)(?: {CALLED})?{_ARTICLE}$")
_REASON = re.compile(r"(?:, )?(?:which means that|meaning that|since|because) (?:it|they) ")
_REASON_FIRST = re.compile(rf"(?:since|because) (it|they) [^,]* , \1 (?:is|are) {CALLED}{_ARTICLE}")
_ASIDE = re.compile(r", (?!which|who)[^,]+ , ")
_SAYS_NOTHING = re.compile(
    r"\b(?:names?|named|called|word|means|includes?|take[sn]? place|the other|\w+er one"
    r"|explains?|applies|differently|refers?|occur|related|(?:an|another) example"
    r"|one of)\b"
)
_CLAUSE_JOINTS = (",", "that", "since", "because", "when", ":", ";")
_SUBJECT_TAGS = ("DT", "NN", "JJ", "CD", "VBG")
_EVENT_NOUNS = {
    "process": "process",
    "disease": "condition",
    "method": "method",
    "system": "arrangement",
    "group": "arrangement",
}
_ACTOR_NOUNS = {
    "anatomy": "structure",
    "building": "structure",
    "creature": "organism",
    "device": "device",
    "disease": "condition",
    "group": "organisation",
    "method": "measure",
    "substance": "substance",
    "system": "system",
}
_PEOPLE = {False: "someone who", True: "people who"}
_BEING = ("is", "are", "was", "were")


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
        return self.opening.split()[0] if self.opening in _PEOPLE.values() else self.noun


def description_of(term: Phrase, sentences: Sentences) -> Description | None:
    earlier, later = sentences.before(term.sentence), sentences.after(term.sentence)
    found = (*_events(term, earlier, later), *_actions(term), *_later_actions(term, later))
    sound = [x for x in found if _describes(term, x)]
    return min(sound, key=lambda x: (not x.opening, x.is_guess), default=None)


def _events(
    term: Phrase, earlier: Sentence | None, later: Sentence | None
) -> Iterator[Description]:
    """ "In erosion, water wears rock away", "water wears rock away, a process called erosion" or
    "Water wears rock away. This is called erosion"."""
    sentence, span = term.sentence, term.span
    words = sentence.tokens.words
    before, after = " ".join(words[: span.start]), " ".join(words[span.stop :])

    def event(source: Sentence, clause: range, noun: str | None) -> Iterator[Description]:
        noun = (
            "technique" if noun in ("device", "trick") else noun or _event_noun(term) or "situation"
        )
        stop = phrase_end(source, clause.start)
        is_whole = stop >= clause.stop or source.tokens.words[stop + 1 :][:1] == ["but"]
        if not is_whole and source.labels.tag[stop : stop + 2] == [",", "VBG"]:
            clause, is_whole = range(clause.start, stop), True
        if source.tokens.words[clause.start : clause.start + 1] == ["such"]:
            clause = clause[1:]
        if is_whole and _is_clause(source, clause) and not (term.is_plural or term.is_adjective):
            yield Description(f"{with_article(noun)} in which", source, clause, noun, True)

    # "In a weak acid" sets the scene in a thing, and not in an event.
    if (link := _OPENS_CLAUSE.match(after)) and (_event_noun(term) or _is_event(term, link[0])):
        yield from event(sentence, _from(sentence, span.stop, link), None)
    scene = _SETS_SCENE.fullmatch(before)
    if scene and (link := re.match(", ", after)) and term.is_bare:
        yield from event(sentence, _from(sentence, span.stop, link), scene["noun"])
    if link := _SUMS_UP.search(before):
        stop = span.start - len(link[0].split())
        yield from event(sentence, _last_clause(sentence, stop), link["noun"])
    if earlier and (link := _POINTS_BACK.fullmatch(before)):
        yield from event(earlier, _last_clause(earlier, len(earlier.tokens) - 1), link["noun"])
    if earlier and before in ("this", "such") and _event_noun(term):
        yield from event(earlier, _last_clause(earlier, len(earlier.tokens) - 1), None)
    if later and after == "." and (link := _OPENS_LATER_CLAUSE.match(" ".join(later.tokens.words))):
        noun = link["noun"] if link["noun"] not in GENERAL_NOUNS | {"case"} else ""
        if noun or not link["noun"]:
            yield from event(later, _from(later, 0, link), noun)
    if link := _SUMS_UP_VIEW.search(before):
        start = len(link[1].split())
        clause = range(start, start + len(link[2].split()))
        yield Description(f"the {link[3]} that", sentence, clause, link[3])
    link = _OPENS_GERUND.match(after)
    if link and (link[0] != ", " or (term.is_process and term.is_bare and span.start > 2)):
        yield Description("the practice of", sentence, _from(sentence, span.stop, link), "practice")


def _is_event(term: Phrase, link: str) -> bool:
    return bool(re.search(_OCCURS, link)) or (term.is_bare and term.form == "noun")


def _event_noun(term: Phrase) -> str:
    """What to call it, if its name shows."""
    found = (noun for sort, noun in _EVENT_NOUNS.items() if is_of_sort(term.head, sort))
    if term.head.endswith(("ia", "itis")):
        return "condition"
    return "process" if term.is_process else next(found, "")


def _from(sentence: Sentence, place: int, link: re.Match[str]) -> range:
    """The phrase that follows the link at this place."""
    start = place + len(link[0].split())
    stop = phrase_end(sentence, start)
    is_half = sentence.tokens.words[stop : stop + 2] == [",", "but"]
    return range(start, phrase_end(sentence, stop + 2) if is_half else stop)


def _last_clause(sentence: Sentence, stop: int) -> range:
    words, tags = sentence.tokens.words, sentence.labels.tag
    joints = (
        i + 1
        for i in range(stop - 1)
        if words[i] in _CLAUSE_JOINTS and (words[i] != "that" or tags[i - 1] == "VBD")
    )
    starts = sorted({*joints, *clause_starts(sentence, stop)}, reverse=True)
    return range(next((i for i in starts if _is_clause(sentence, range(i, stop))), 0), stop)


def _is_clause(sentence: Sentence, span: range) -> bool:
    """Whether it opens with a subject, which has a verb."""
    words, tags = sentence.tokens.words, sentence.labels.tag
    verb = next((i for i in span if tags[i] in FINITE), span.start)
    subject = range(span.start, verb)
    is_relative = span.start > 0 and any(tags[i][0] == "W" for i in subject)
    if not subject or is_relative or any(words[i] in _CLAUSE_JOINTS for i in subject):
        return False
    return tags[span.start].startswith(_SUBJECT_TAGS) or words[span.start] in (
        "only",
        "we",
        "you",
        "his",
    )


def _is_subject(sentence: Sentence, start: int) -> bool:
    """Whether nothing but an article or an owner comes before this place in its clause."""
    opening = sentence.tokens.words[clause_starts(sentence, start + 1)[-1] : start]
    return bool(_DETERMINERS.fullmatch(" ".join(opening)))


def _actions(term: Phrase) -> Iterator[Description]:
    """ "A levee holds floods", "a levee, which holds floods", "a bank called a levee holds floods"
    or "are levees, since they hold floods"."""
    sentence, start = term.sentence, term.span.stop
    words, tags = sentence.tokens.words, sentence.labels.tag
    sort, after = noun_before(term), " ".join(words[start:])
    before = " ".join(words[: term.span.start])
    if link := _RELATIVE.match(after) or (_CLASSES.search(before) and _REASON.match(after)):
        start += len(link[0].split())
    elif _REASON_FIRST.fullmatch(before):
        start = 2
    elif not _is_subject(sentence, (sort or term.span).start):
        return
    elif sort:
        start += after.startswith(", ")
    elif aside := _ASIDE.match(after):
        start += len(aside[0].split())
    is_human = after.startswith(", who ")
    if not (span := _predicate(sentence, start, is_human or bool(sort))):
        return
    if sort and tags[sort[-1]].startswith("NN"):
        yield from _of_sort(sentence, sort, span)
    elif owned := re.search(rf"\ban? {_EVENT} of$", before):
        yield Description(f"{owned[0].removesuffix(' of')} that", sentence, span, owned["noun"])
    if is_human:
        yield Description(
            _PEOPLE[term.is_plural or term.head != singular(term.head)], sentence, span, "person"
        )
    if term.is_process:
        yield Description("a process that", sentence, span, "process")
    yield _guessed(term, sentence, span)


def _guessed(term: Phrase, sentence: Sentence, span: range) -> Description:
    """Of the sort that the term's own name shows, if it shows any."""
    noun = _ACTOR_NOUNS.get(only_sort(term.head), "") * (not term.is_adjective)
    if noun and term.is_plural:
        return Description(f"{plural(noun)} that", sentence, span, plural(noun), is_guess=True)
    return Description(noun and f"{with_article(noun)} that", sentence, span, noun, is_guess=True)


def _later_actions(term: Phrase, later: Sentence | None) -> Iterator[Description]:
    """ "They built a levee. This bank holds floods", or "is called a levee. It holds floods"."""
    is_last = term.sentence.tokens.words[term.span.stop :] == ["."]
    if not later or later.term_spans:
        return
    words, tags = later.tokens.words, later.labels.tag
    verb = next((i for i, tag in enumerate(tags) if not tag.startswith(("DT", "JJ", "NN"))), 0)
    if words[0] == ("they" if term.is_plural else "it") and (span := _predicate(later, 1)):
        if is_last and (noun := _subject_named(term)):
            yield Description(
                f"{noun if term.is_plural else with_article(noun)} that", later, span, noun
            )
        elif term.span.start < 2 and _is_subject(term.sentence, term.span.start):
            yield _guessed(term, later, span)
    elif is_last and words[0] in ("this", "these") and verb > 1:
        is_new = stems_of(words[verb - 1]).isdisjoint(term.sentence.stems)
        is_many = words[0] == "these"
        agrees = term.article not in ("a", "an") if is_many else not term.is_plural
        is_sort = is_new and agrees and words[verb - 1] not in GENERAL_NOUNS
        if is_sort and (span := _predicate(later, verb)):
            yield from _of_sort(later, range(1, verb), span)


def _subject_named(term: Phrase) -> str:
    """ "Bank", in "the bank of a canal is called a levee"."""
    words, tags = term.sentence.tokens.words, term.sentence.labels.tag
    head = head_of(term.sentence, range(term.span.start))
    is_named = _CLASSES.search(" ".join(words[: term.span.start]))
    is_agreeing = tags[head] == ("NNS" if term.is_plural else "NN")
    return words[head] if is_named and is_agreeing and words[head] not in SAYS_NO_SORT else ""


def _predicate(sentence: Sentence, start: int, may_be_state: bool = False) -> range | None:
    """A verb with what follows it, unless it is a bare "is"."""
    words, tags = sentence.tokens.words, sentence.labels.tag
    span = range(start, phrase_end(sentence, start))
    verbs = [i for i in span[:3] if tags[i] != "RB"]
    if len(verbs) < 2 or tags[verbs[0]] not in FINITE:
        return None
    is_state = words[verbs[0]] in _BEING and tags[verbs[1]] != "VBN"
    return None if is_state and not (may_be_state and tags[verbs[1]] == "JJ") else span


def _of_sort(sentence: Sentence, sort: range, span: range) -> Iterator[Description]:
    """ "Other banks, the levees" says only that they are banks."""
    words = sentence.tokens.words
    is_pointed = sort.start and words[sort.start - 1] == "this"
    kept = [
        x
        for x in sentence.uncapitalised(sort).split()
        if x not in ("other", "certain", "second", "third")
    ]
    text = " ".join(kept)
    if kept and (NOT_DEFINING | SAYS_NO_SORT).isdisjoint(kept):
        noun = words[head_of(sentence, sort)]
        relative = "who" if is_of_sort(noun, "person") else "that"
        opening = f"{pointed_at(text) if is_pointed else text} {relative}"
        yield Description(opening, sentence, span, noun)


def _describes(term: Phrase, description: Description) -> bool:
    """Whether it says enough, and says it without the passage or the term."""
    sentence = description.sentence
    own = sentence.text_of(description.span) if description.span else ""
    if len(own.split()) not in _WORDS or len(stems_of(description.text)) < _FEWEST_STEMS:
        return False
    if (
        not term.is_plural
        and re.search(r"\b(?:that|which) they\b", own)
        and not description.is_clause
    ):
        return False
    if description.is_guess and re.match("ha(?:s|d|ve) ", own):
        return False  # other things have it too
    if (
        is_cut(sentence, description.span)
        or term.is_in(description.text)
        or _SAYS_NOTHING.search(own)
    ):
        return False
    subject = (
        f"{term.text} is" if sentence.labels.tag[description.span.start] == "VBG" else term.text
    )
    return not dangles(
        named(own, sentence) if description.is_clause else f"{subject} {own}", sentence
    )
