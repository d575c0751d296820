"""The nouns by which the input says what sort of thing a term is, even where it gives no full
definition: "book", in "Such a book is called a codex"."""

import re
from collections.abc import Iterator

from qgrun.quiz.choices.kinds import kinds_of
from qgrun.quiz.choices.sorts import Sort, Sorts
from qgrun.quiz.defining import CALLED, SAYS_NO_SORT, noun_after, noun_before
from qgrun.quiz.extents import (
    PARTITIVES,
    head_of,
)
from qgrun.quiz.phrases import Phrase
from qgrun.quiz.sentences import Sentence, Sentences
from qgrun.text.analysis.tokens import word_set

_ARTICLE = r"(?: (?:an?|the|its|their))?"
_NAMES_SUBJECT = re.compile(
    rf" (?:is|are|was|were|became)(?: \w+ly| now| often| also)?(?: {CALLED})?{_ARTICLE}$"
)
_NAMES_LAST_NOUN = re.compile(
    rf"(?: ,)?(?: which| that)?(?: \w+ly| together)? (?:{CALLED}|\w+ (?:call|name)(?:s|d|ed)?)"
    rf"{_ARTICLE}$|(?: ,| as| , the| an?| the)$"
)
_POINTS = word_set("this that these those such")


def sort_of(term: Phrase, nouns: list[str], sorts: Sorts) -> Sort:
    """Our lists add what they call it, if it is on only one."""
    kinds = kinds_of(term.text)
    return sorts.of(term.head, [*nouns, *(kinds[0].labels[:1] if len(kinds) == 1 else ())])


def nouns_for(term: Phrase, sentences: Sentences) -> list[str]:
    found = (_noun_of(sentence, span) for sentence, span in _phrases_for(term, sentences))
    is_person = term.sentence.tokens.words[term.span.stop :][:2] == [",", "who"]
    nouns = [noun for noun in found if noun and noun not in SAYS_NO_SORT]
    return list(dict.fromkeys(nouns + ["person"] * is_person))


def _phrases_for(term: Phrase, sentences: Sentences) -> Iterator[tuple[Sentence, range]]:
    sentence, words = term.sentence, term.sentence.tokens.words
    before = " ".join(words[: term.span.start])
    if (after := noun_after(term)) and not (sentence.labels.tag[0] == "IN" and term.span.start < 5):
        yield sentence, after
    if span := noun_before(term):
        yield sentence, span
    elif link := _NAMES_SUBJECT.search(before):
        stop = term.span.start - len(link[0].split())
        subjects = [i for i in range(stop) if sentence.labels.relation[i].startswith("nsubj")]
        start = max((i + 1 for i in range(min(subjects, default=0)) if words[i] == ","), default=0)
        if sentence.labels.tag[start] not in ("WRB", "IN") and "," not in words[start:stop]:
            yield sentence, range(start, stop)
    elif link := _NAMES_LAST_NOUN.search(before):
        stop = term.span.start - len(link[0].split())
        if len(link[0].split()) > 1 + bool(term.article) or _POINTS & set(words[:stop][-4:]):
            yield sentence, range(max(stop - 1, 0), stop)
    later = sentences.after(sentence)
    if later and later.tokens.words[0] in _POINTS and words[term.span.stop :] == ["."]:
        yield later, range(1, len(later.tokens))


def _noun_of(sentence: Sentence, span: range) -> str:
    """Of a noun phrase; nothing if the span opens with something else."""
    words, tags = sentence.tokens.words, sentence.labels.tag
    if not span:
        return ""
    if words[span.start] == "how":
        return "quality"
    if tags[span.start] == "VBG" and words[span.start - 1] in ("means", "involves"):
        return "practice"
    head = head_of(sentence, span)
    is_noun = tags[head] in ("NN", "NNS")
    if not is_noun or any(x in ("IN", "PRP", "VBZ", "VBP", "WDT") for x in tags[span.start : head]):
        return ""
    if words[head] in PARTITIVES and words[head + 1 : head + 2] == ["of"]:
        rest = range(head + 2, span.stop)
        rest = rest[1:] if rest and words[rest.start] in ("about", "roughly") else rest
        return _noun_of(sentence, rest) or words[head]
    return words[head]
