"""Making a definition of a statement that says what a term does, or what happens in it.

"A levee holds back floods" gives "something that holds back floods", which can stand among the
noun phrases that define other terms.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from qgrun.quiz.defining import CALLED, FINITE, head_of, noun_before, phrase_end
from qgrun.quiz.phrases import Phrase
from qgrun.quiz.references import dangles, unlinked
from qgrun.quiz.sentences import Sentence, Sentences
from qgrun.quiz.wording import GENERAL_NOUNS
from qgrun.quiz.words import indefinite, plural, stems_of
from qgrun.text.wording.inflection import base_form, third_person

_WORDS = range(4, 21)
_FEWEST_STEMS = 3
_EVENT = (
    "(?P<noun>process|effect|practice|technique|method|device|disease|condition|reaction|system"
    "|approach|phenomenon|strategy|arrangement|principle|procedure|policy|change)"
)
_ARTICLE = r"(?: (?:an?|the|his|her|its|their))?"
# What stands before a term whose clause comes after it, before it, or in the sentence before.
_SETS_SCENE = re.compile(
    rf"(?:in|with|through|under|during)(?: (?:the|this) {_EVENT}(?: ,)? {CALLED})?{_ARTICLE}"
)
_SUMS_UP = re.compile(
    rf" (?:, |, in |in |through |by )an? {_EVENT} (?:{CALLED}|(?:that )?\w+ call){_ARTICLE}$"
    rf"| , (?:we speak of|we call this|(?:this|the \w+) is {CALLED}){_ARTICLE}$"
)
_POINTS_BACK = re.compile(
    rf"this(?: {_EVENT})?(?: is(?: \w+)? {CALLED}| ,(?: {CALLED})?){_ARTICLE}"
)
_OPENS_CLAUSE = re.compile(
    r"(?:, (?:in which|by which|whereby)|(?:, which )?"
    r"(?:occurs|happens|results|arises|develops|takes place|is) when) "
)
_OPENS_SUBJECT = re.compile(r"(?:.* , ?)?(?:an?|the|this|his|her)?")
_RELATIVE = re.compile(r", (?:which|who) (?!means )")
_CLASSES = re.compile(rf" (?:is|are|was|were)(?: {CALLED})?{_ARTICLE}$")
_REASON = re.compile(r"(?:, )?(?:which means that|meaning that|since|because) (?:it|they) ")
_REASON_FIRST = re.compile(rf"(?:since|because) (it|they) [^,]* , \1 (?:is|are) {CALLED}{_ARTICLE}")
_ASIDE = re.compile(r", (?:by contrast|in contrast|however|on the other hand|in turn) , ")
_SAYS_NOTHING = re.compile(
    r"\b(?:names?|named|called|word|means|takes? place|the other|\w+er one)\b"
)
_CLAUSE_JOINTS = (",", "that", "since", "because", "when", ":", ";")
_SUBJECT_TAGS = ("DT", "NN", "JJ", "CD", "VBG")
_STAND_INS = {False: "something that", True: "things that"}  # by whether the term is plural
_PEOPLE = {False: "someone who", True: "people who"}
_BEING = ("is", "are", "was", "were")
_PRONOUNS = ("it", "its", "they", "their")


@dataclass(frozen=True, slots=True)
class Description:
    """`opening` is what makes a noun phrase of the sentence's own words."""

    opening: str
    sentence: Sentence
    span: range
    noun: str = ""  # the sort of thing, if the text or the term's ending says
    is_clause: bool = False

    @property
    def text(self) -> str:
        return f"{self.opening} {self._words}"

    @property
    def forms(self) -> list[str]:
        return [self.text]

    @property
    def _words(self) -> str:
        is_name = self.sentence.labels.tag[self.span.start].startswith("NNP")
        write = self.sentence.text_of if is_name else self.sentence.uncapitalised
        return unlinked(write(self.span))

    def renumbered(self, in_plural: bool) -> list[str]:
        """In the other number, unless more than its verbs would have to agree."""
        if self.is_clause:
            return [f"{plural(self.noun)} in which {self._words}"] if in_plural else []
        words, tags = self.sentence.tokens.words, self.sentence.labels.tag
        verbs = [i for i in self.span if tags[i] in ("VBZ", "VBP")]
        if any(words[i] in _PRONOUNS + _BEING for i in self.span):
            return []
        if verbs not in ([], [self.span.start]) or "and" in words[self.span.start : self.span.stop]:
            return []
        verb, _, rest = self._words.partition(" ")
        if verbs:
            verb = base_form(verb, {}) if in_plural else third_person(verb)
        stand_ins = _PEOPLE if self.opening.endswith("who") else _STAND_INS
        return [f"{stand_ins[in_plural]} {verb} {rest}"]


def description_of(term: Phrase, sentences: Sentences) -> Description | None:
    earlier, later = sentences.before(term.sentence), sentences.after(term.sentence)
    found = (*_events(term, earlier), *_actions(term), *_later_actions(term, later))
    return next((x for x in found if _describes(term, x)), None)


def _events(term: Phrase, earlier: Sentence | None) -> Iterator[Description]:
    """ "In erosion, water wears rock away", "water wears rock away, a process called erosion" or
    "Water wears rock away. This is called erosion"."""
    sentence, span = term.sentence, term.span
    words = sentence.tokens.words
    before, after = " ".join(words[: span.start]), " ".join(words[span.stop :])

    def event(source: Sentence, clause: range, noun: str | None) -> Iterator[Description]:
        noun = noun or ("process" if term.is_process else "situation")
        is_whole = phrase_end(source, clause.start) >= clause.stop
        if is_whole and _is_clause(source, clause) and not term.is_plural:
            yield Description(f"{indefinite(noun)} {noun} in which", source, clause, noun, True)

    if link := _OPENS_CLAUSE.match(after):
        start = span.stop + len(link[0].split())
        yield from event(sentence, range(start, phrase_end(sentence, start)), None)
    if (link := _SETS_SCENE.fullmatch(before)) and after.startswith(", "):
        start = span.stop + 1
        yield from event(sentence, range(start, phrase_end(sentence, start)), link["noun"])
    if link := _SUMS_UP.search(before):
        stop = span.start - len(link[0].split())
        yield from event(sentence, _last_clause(sentence, stop), link["noun"])
    if earlier and (link := _POINTS_BACK.fullmatch(before)):
        yield from event(earlier, _last_clause(earlier, len(earlier.tokens) - 1), link["noun"])


def _last_clause(sentence: Sentence, stop: int) -> range:
    words = sentence.tokens.words
    starts = (i + 1 for i in reversed(range(stop - 1)) if words[i] in _CLAUSE_JOINTS)
    start = next((i for i in starts if _is_clause(sentence, range(i, stop))), 0)
    return range(start, stop)


def _is_clause(sentence: Sentence, span: range) -> bool:
    """Whether it opens with a subject, which has a verb."""
    words, tags = sentence.tokens.words, sentence.labels.tag
    verb = next((i for i in span if tags[i] in FINITE), span.start)
    subject = range(span.start, verb)
    if not subject or any(words[i] in _CLAUSE_JOINTS or tags[i][0] == "W" for i in subject):
        return False
    return tags[span.start].startswith(_SUBJECT_TAGS) or words[span.start] == "only"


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
    elif not _OPENS_SUBJECT.fullmatch(" ".join(words[: (sort or term.span).start])):
        return
    elif aside := _ASIDE.match(after):
        start += len(aside[0].split())
    elif sort and after.startswith(", "):
        start += 1
    if not (span := _predicate(sentence, start)):
        return
    is_person = after.startswith(", who ")
    if sort and tags[sort[-1]].startswith("NN"):
        yield _of_sort(sentence, sort, span, "who" if is_person else "that")
    if term.is_process:
        yield Description("a process that", sentence, span, "process")
    yield Description((_PEOPLE if is_person else _STAND_INS)[term.is_plural], sentence, span)


def _later_actions(term: Phrase, later: Sentence | None) -> Iterator[Description]:
    """ "They built a levee. This bank holds floods", or "is called a levee. It holds floods"."""
    if not later or term.sentence.tokens.words[term.span.stop :] != ["."]:
        return
    words, tags = later.tokens.words, later.labels.tag
    verb = next((i for i, tag in enumerate(tags) if not tag.startswith(("DT", "JJ", "NN"))), 0)
    if words[0] == ("they" if term.is_plural else "it"):
        if (noun := _subject_named(term)) and (span := _predicate(later, 1)):
            sort = noun if term.is_plural else f"{indefinite(noun)} {noun}"
            yield Description(f"{sort} that", later, span, noun)
    elif words[0] == ("these" if term.is_plural else "this") and verb > 1:
        is_new = stems_of(words[verb - 1]).isdisjoint(term.sentence.stems)
        if is_new and words[verb - 1] not in GENERAL_NOUNS and (span := _predicate(later, verb)):
            yield _of_sort(later, range(1, verb), span, "that")


def _subject_named(term: Phrase) -> str:
    """ "Bank", in "the bank of a canal is called a levee"."""
    words, tags = term.sentence.tokens.words, term.sentence.labels.tag
    head = head_of(term.sentence, range(term.span.start))
    is_named = _CLASSES.search(" ".join(words[: term.span.start]))
    return words[head] if is_named and tags[head] == ("NNS" if term.is_plural else "NN") else ""


def _predicate(sentence: Sentence, start: int) -> range | None:
    """A verb with what follows it, unless it is a bare "is"."""
    words, tags = sentence.tokens.words, sentence.labels.tag
    span = range(start, phrase_end(sentence, start))
    verbs = [i for i in span[:3] if tags[i] != "RB"]
    if len(verbs) < 2 or tags[verbs[0]] not in FINITE:
        return None
    return None if words[verbs[0]] in _BEING and tags[verbs[1]] != "VBN" else span


def _of_sort(sentence: Sentence, sort: range, span: range, relative: str) -> Description:
    words = sentence.tokens.words
    opening = f"{sentence.uncapitalised(sort)} {relative}"
    if sort.start and words[sort.start - 1] == "this":
        opening = f"{indefinite(opening)} {opening}"
    return Description(opening, sentence, span, words[sort[-1]])


def _describes(term: Phrase, description: Description) -> bool:
    """Whether it says enough, and says it without the passage or the term."""
    sentence, text = description.sentence, description.text
    own = sentence.text_of(description.span)
    if len(own.split()) not in _WORDS or len(stems_of(own)) < _FEWEST_STEMS:
        return False
    is_cut = own.count('"') % 2 or own.count("“") != own.count("”")
    if is_cut or term.stems <= stems_of(text) or _SAYS_NOTHING.search(own):
        return False
    return not dangles(own if description.is_clause else f"{term.text} {own}", sentence)
