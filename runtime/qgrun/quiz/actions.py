"""Describing a term by what it does: "a bank that holds back floods"."""

import re
from collections.abc import Iterator

from qgrun.quiz.choices.sorts import is_of_sort, only_sort
from qgrun.quiz.defining import CALLED, SAYS_NO_SORT, noun_before
from qgrun.quiz.describing import ARTICLE, EVENT, PEOPLE, Description
from qgrun.quiz.extents import (
    FINITE,
    NOT_DEFINING,
    clause_starts,
    head_of,
    phrase_end,
)
from qgrun.quiz.phrases import Phrase
from qgrun.quiz.sentences import Sentence
from qgrun.quiz.wording import GENERAL_NOUNS
from qgrun.quiz.words import plural, pointed_at, singular, stems_of, with_article

_DETERMINERS = re.compile(
    r"(?:.* (?:know|found|showed) that ?)?(?:an?|the|this|these|his|her|its|their|(?:\w+ ){1,3}'s)?"
)
_RELATIVE = re.compile(r"(?:, (?:first )?\w+ed [^,]+ )?, (?:which|who|that) (?!means |is )")
_CLASSES = re.compile(rf" (?:is|are|was|were)(?: {CALLED})?{ARTICLE}$")
_REASON = re.compile(r"(?:, )?(?:which means that|meaning that|since|because) (?:it|they) ")
_REASON_FIRST = re.compile(rf"(?:since|because) (it|they) [^,]* , \1 (?:is|are) {CALLED}{ARTICLE}")
_ASIDE = re.compile(r", (?!which|who)[^,]+ , ")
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
_BEING = ("is", "are", "was", "were")


def _is_subject(sentence: Sentence, start: int) -> bool:
    """Whether nothing but an article or an owner comes before this place in its clause."""
    opening = sentence.tokens.words[clause_starts(sentence, start + 1)[-1] : start]
    return bool(_DETERMINERS.fullmatch(" ".join(opening)))


def actions(term: Phrase) -> Iterator[Description]:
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
    elif owned := re.search(rf"\ban? {EVENT} of$", before):
        yield Description(f"{owned[0].removesuffix(' of')} that", sentence, span, owned["noun"])
    if is_human:
        yield Description(
            PEOPLE[term.is_plural or term.head != singular(term.head)], sentence, span, "person"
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


def later_actions(term: Phrase, later: Sentence | None) -> Iterator[Description]:
    """ "They built a levee. This bank holds floods", or "is called a levee. It holds floods"."""
    is_last = term.sentence.tokens.words[term.span.stop :] == ["."]
    if not later or later.term_spans:
        return
    words, tags = later.tokens.words, later.labels.tag
    verb = next(
        (i for i, tag in enumerate(tags) if not tag.startswith(("DT", "JJ", "NN", "CD"))), 0
    )
    if words[verb] == "of":  # "This bundle of cords stored"
        verb = next((i for i in range(verb, len(tags)) if tags[i] in FINITE), 0)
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
    before = words[: term.span.start]
    is_named = _CLASSES.search(" ".join(before)) and "," not in before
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
