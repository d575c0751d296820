"""Finding the words with which a sentence defines a term.

The patterns go by words and tags, since the parse often errs in the long phrases that define.
"""

import re
from collections.abc import Iterator

from qgrun.quiz.phrases import Phrase, phrase_at
from qgrun.quiz.references import dangles, resolved
from qgrun.quiz.sentences import Sentence
from qgrun.quiz.wording import GENERAL_NOUNS
from qgrun.quiz.words import stems_of
from qgrun.text.analysis.candidates import VAGUE_NOUNS
from qgrun.text.analysis.tokens import ARTICLES, word_set

_WORDS = range(3, 23)
_PLAIN_WORDS = 7  # the fewest that define a term which the author did not mark
_IS = r"(?:is|are|was|were|became)(?: (?:\w+ly|often|also|now|sometimes))?"
_MEANS = r"(?:means|refers? to|involves|(?:is|are|can be) defined as)"
CALLED = r"(?:called|termed|named|known as|referred to as)"
_OPENING = r"(?: (?:an?|the|its|their))?(?: [\"'])?"
# What stands between a term and a definition that follows it, or one that comes before it.
_SAYS = re.compile(rf"(?:[\"'] )?(?:, )?(?:{_MEANS}|{_IS}) ")
_EXPLAINS = re.compile(
    rf"(?:, which (?:{_MEANS}|{_IS})|, (?:or \w+ ,(?= an? )|or|meaning|that is ,)|[,:(—–]|--) "
)
_NAMES_SUBJECT = re.compile(rf" {_IS}( {CALLED})?{_OPENING}$")
_NAMES_NOUN = re.compile(rf"(?:(?: ,)? {CALLED}{_OPENING}| , (?:or|the)| \()$")
_LEADS_TO_TERM = re.compile(r"(?:.* , )?(?:(?:the (?:word|term)|an?|the) ?)?[\"']?")
_REFERS_ELSEWHERE = re.compile(r"\bthem\b|\b(?:that|which) (?:it|they)\b")

_RELATIVES = word_set("that which who whom whose where when how what")
_NEW_CLAUSE = word_set("because since although though while whereas but yet . ; : ( ) — – --")
_NOT_DEFINING = word_set(
    "one another other others some many most both each only not no next main same"
)
_QUALIFYING = _RELATIVES | word_set("of at by in for")
FINITE = ("VBZ", "VBP", "VBD", "MD")
_MODIFIERS = ("JJ", "NN", "CD", "VBN", "VBG", "POS", "HYPH")


def definitions_in(sentence: Sentence) -> Iterator[tuple[Phrase, range]]:
    """Each term that the sentence defines, with the tokens of its definition."""
    marked = sentence.term_spans
    for span in marked or _plain_terms(sentence):
        term = phrase_at(sentence, span)
        for found in (_after(term), _before(term) if marked else None):
            if found and term.form in ("noun", "name") and _defines(term, found):
                yield term, found
                break


def head_of(sentence: Sentence, definition: range) -> int:
    """The last of its first run of nouns, which says what sort of thing is defined."""
    tags = sentence.labels.tag
    ends = (
        i
        for i in definition
        if tags[i].startswith("NN")
        and (i == definition[-1] or not tags[i + 1].startswith(("NN", "POS", "HYPH")))
    )
    return next(ends, definition.start)


def _plain_terms(sentence: Sentence) -> Iterator[range]:
    """Short runs of common nouns, where the sentence goes on to say what they are."""
    words, tags = sentence.tokens.words, sentence.labels.tag
    for stop in range(1, len(words) - 2):
        is_apposed = words[stop] == "," and words[stop + 1] in ARTICLES
        if tags[stop - 1] == "NN" and (is_apposed or words[stop] in ("is", "refers", "means")):
            start = stop
            while start and tags[start - 1] in ("JJ", "NN", "NNS"):
                start -= 1
            is_placed = is_apposed or words[:start] in ([], ["a"], ["an"])
            if is_placed and stop - start <= 2 and words[stop - 1] not in GENERAL_NOUNS:
                yield range(start, stop)


def _after(term: Phrase) -> range | None:
    """ "A delta is a fan of silt", "a delta, a fan of silt" or "the word delta for a fan"."""
    words, span = term.sentence.tokens.words, term.span
    before, after = " ".join(words[: span.start]), " ".join(words[span.stop :])
    says = _SAYS.match(after)
    if says and not (_LEADS_TO_TERM.fullmatch(before) or re.search(_MEANS, says[0])):
        return None
    if before.endswith((" word", " term")):
        says = says or re.match(r"(?:for|to (?:mean|describe)) ", after)
    if not (link := says or _EXPLAINS.match(after)):
        return None
    start = span.stop + len(link[0].split())
    found = range(start, phrase_end(term.sentence, start))
    if link[0] == ", " and found:
        is_listed = words[start] not in ARTICLES and not term.is_plural
        is_fronted = term.sentence.labels.tag[0] == "IN" and span.start <= 2
        if is_listed or is_fronted or {",", "and", "or"} & set(words[start : start + 2]):
            return None
    return found


def _before(term: Phrase) -> range | None:
    """ "A fan of silt is called a delta", or "a fan of silt called a delta"."""
    sentence, span = term.sentence, term.span
    words, tags = sentence.tokens.words, sentence.labels.tag
    before = " ".join(words[: span.start])
    if link := _NAMES_SUBJECT.search(before):
        stop = span.start - len(link[0].split())
        stop -= 3 * (words[:stop][-3:] == ["in", "this", "way"])
        is_qualified = any(tag in ("IN", "WDT", "WRB") for tag in tags[:stop])
        is_last = words[span.stop : span.stop + 1] == ["."] and link[0].startswith(" is")
        if phrase_end(sentence, 0) >= stop and (link[1] or (is_qualified and is_last)):
            return range(stop)
        return None
    return noun_before(term)


def noun_before(term: Phrase) -> range | None:
    """ "A fan of silt", in "a fan of silt called a delta"."""
    sentence, span = term.sentence, term.span
    words, tags = sentence.tokens.words, sentence.labels.tag
    if not (link := _NAMES_NOUN.search(" ".join(words[: span.start]))):
        return None
    start = stop = span.start - len(link[0].split())
    while start and (tags[start - 1].startswith(_MODIFIERS) or words[start - 1] == "of"):
        start -= 1
        if words[start - 1] in ARTICLES and start > 1 and words[start - 2] == "of":
            start -= 1
    if start and words[start - 1] in ARTICLES:
        start -= 1
    # In "a liquid in the blood called plasma", plasma is not the blood.
    is_object = start > 1 and tags[start - 1] == "IN" and tags[start - 2].startswith("NN")
    # Nor is a chain named, in "a chain of units called acids".
    if term.is_plural and tags[head_of(sentence, range(start, stop))] == "NN":
        return None
    if tags[start] in ("VBG", "IN") or (is_object and words[start] == "the"):
        return None
    return range(start, stop)


def phrase_end(sentence: Sentence, start: int) -> int:
    """Where the phrase ends. A comma between adjectives, or in a list, does not end it."""
    words, tags = sentence.tokens.words, sentence.labels.tag
    for i in range(start, len(words)):
        if words[i] in _NEW_CLAUSE or (words[i] == "," and not sentence.is_list_comma(i)):
            return i
        if words[i] == "and" and tags[i + 1 : i + 2] == ["PRP"]:
            return i
    return len(words)


def _is_finite(sentence: Sentence, place: int) -> bool:
    """The annotator takes many a participle, as in "is a fan of silt left by floods", for a past
    tense."""
    tags = sentence.labels.tag
    is_participle = tags[place : place + 2] == ["VBD", "IN"] and "VBZ" in tags[:place]
    return tags[place] in FINITE and not is_participle


def _defines(term: Phrase, span: range) -> bool:
    """Whether the span is a noun phrase that says enough, and says it without the passage."""
    sentence = term.sentence
    words, tags = (x[span.start : span.stop] for x in (sentence.tokens.words, sentence.labels.tag))
    head = head_of(sentence, span)
    text = resolved(sentence, span, head)
    if len(text.split()) not in _WORDS or len(stems_of(text)) < 2 or term.stems <= stems_of(text):
        return False
    if term.is_term and words[0] == "how" and sentence.tokens.words[span.start - 1] == "is":
        return not dangles(text, sentence)
    opening = tags[: head - span.start + 1]
    if _NOT_DEFINING.intersection(words[: len(opening)]) or not opening[-1].startswith("NN"):
        return False
    if not all(tag.startswith((*_MODIFIERS, "DT", "PDT", "RB", ",", "CC")) for tag in opening):
        return False
    is_list = tags[len(opening) :][:2] in (["CC", "DT"], [",", "DT"])
    if is_list or tags[0] == "RB" or (tags[0] == "VBN" and "DT" in opening):
        return False
    clause = next((i for i, word in enumerate(words) if word in _RELATIVES), len(words))
    if any(_is_finite(sentence, i) for i in span[:clause]) or tags[-1] in ("DT", "CC", "TO"):
        return False
    if not term.is_term:
        is_judged = {"JJS", "RBS", "JJR"} & set(opening) or words[len(opening) - 1] in VAGUE_NOUNS
        is_qualified = (
            not _QUALIFYING.isdisjoint(words[len(opening) :][:1])
            or "VBN" in tags[len(opening) :][:1]
        )
        if is_judged or len(words) < _PLAIN_WORDS or not is_qualified:
            return False
    return not (dangles(text, sentence) or _REFERS_ELSEWHERE.search(text))
