"""Finding the noun phrase with which a sentence defines a term."""

import re
from collections.abc import Iterator

from qgrun.quiz.extents import (
    FINITE,
    NOT_DEFINING,
    POINTERS,
    RELATIVE_WORDS,
    clause_starts,
    head_of,
    is_cut,
    is_noun_phrase,
    is_slight,
    parts_of,
    phrase_end,
    run_start,
)
from qgrun.quiz.phrases import Phrase, phrase_at
from qgrun.quiz.references import dangles, resolved
from qgrun.quiz.sentences import Sentence
from qgrun.quiz.wording import GENERAL_NOUNS
from qgrun.text.analysis.candidates import VAGUE_NOUNS
from qgrun.text.analysis.tokens import ARTICLES, word_set

CALLED = r"(?:called|termed|named|known as|(?:referred to|described|classed) as|said to be)"
# "The result is erosion" does not say what erosion is.
SAYS_NO_SORT = word_set(
    "result solution alternative example danger sign remedy opposite answer safeguard rest cause "
    "reason consequence drawback advantage benefit exception key sake help hands"
)
_MOST_WORDS = 24
_PLAIN_WORDS = 7  # the fewest that define a term which the author did not mark
_ADVERB = r"(?:\w+(?<![bpi])ly|often|also|now|still|sometimes|together)"
_IS = rf"(?:is|are|was|were|became|becomes?|came to be)(?: {_ADVERB})?"
_MEANS = r"(?:means|meant|refers? to|involves|(?:is|are|can be) defined as)"
_OPENING = r"(?: (?:an?|the|its|their))?(?: [\"'])?"
# What stands between a term and a definition that follows it, or one that comes before it.
_SAYS = re.compile(
    rf"(?:[\"'] )?(?:, (?:(?!an? |the |or )[^,]+ , )?|\( [^)]+ \) )?"
    rf"(?:comes from [^,]+ and )?(?:{_MEANS}|{_IS}) "
)
_EXPLAINS = re.compile(
    rf"(?:, which (?:{_MEANS}|{_IS})|, (?:or \w+ ,(?= an? | the )|or|meaning|that is ,)"
    r"|[,:(—–]|--) "
)
_NAMES_SUBJECT = re.compile(rf" (?:{_IS}( {CALLED})?|makes|forms|makes? up){_OPENING}$")
_NAMES_OBJECT = re.compile(
    rf"(.*\b(?:calls?|called|refer to|describe) )((?:the|an?|this|such) .+?)"
    rf"(?: as{_OPENING}| an?| the)?$"
)
_NAMES_NOUN = re.compile(
    rf"(?:(?: ,)?(?: (?:which|that) {_IS}| {_ADVERB})? {CALLED}{_OPENING}"
    rf"|(?: , which| that)(?: \w+){{1,3}} (?:calls?|called|named|termed){_OPENING}"
    r"| ,(?: or| the)?| \()$"
)
_LEADS_TO_TERM = re.compile(
    r"(?:.* , (?:and |but |while |whereas )?)?(?:the word|the term|an?|the)? ?[\"']?"
)
_REFERS_ELSEWHERE = re.compile(
    r"\b(?:that|which) (?:it|they)\b|\b(?:later|earlier|one|two|follow(?:ed|s)?)$"
    r"|^(?:\S+ ){1,3}(?:of|in|on|at) its\b"
)
_QUALIFYING = RELATIVE_WORDS | word_set("of at by in for")
_QUALIFYING_TAGS = ("WDT", "WP", "VBG", "VBN")


def definitions_in(sentence: Sentence) -> Iterator[tuple[Phrase, range]]:
    """Each term that the sentence defines, with the tokens of its fullest definition. One whose
    end leans on the passage is cut short."""
    marked = sentence.term_spans
    for span in marked or _plain_terms(sentence):
        term = phrase_at(sentence, span)
        wholes = filter(None, (noun_after(term), *(_before(term) if marked else ())))
        parts = (x for y in wholes for x in (reversed(parts_of(sentence, y)) if marked else [y]))
        found = next((part for part in parts if _defines(term, part)), None)
        if found and term.form in ("noun", "name"):
            yield term, found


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


def noun_after(term: Phrase) -> range | None:
    """ "A delta is a fan of silt", "a delta, a fan of silt" or "the word delta for a fan"."""
    sentence, span = term.sentence, term.span
    words, tags = sentence.tokens.words, sentence.labels.tag
    before, after = " ".join(words[: span.start]), " ".join(words[span.stop :])
    says = _SAYS.match(after)
    if says and not (_LEADS_TO_TERM.fullmatch(before) or re.search(_MEANS, says[0])):
        says = None
    if re.search(r"\bdefine[sd]?(?: an?)?$", before):
        says = re.match("as ", after)
    if before.endswith((" word", " term")):
        says = says or re.match(r"(?:for|to (?:mean|describe)) ", after)
    if not (link := says or _EXPLAINS.match(after)):
        return None
    start = span.stop + len(link[0].split())
    found = range(start, phrase_end(sentence, start))
    if link[0] == ", " and found:
        is_qualified = "".join(tags[head_of(sentence, found) + 1 :][:1]) in _QUALIFYING_TAGS
        is_listed = words[start] not in ARTICLES and not (term.is_plural or is_qualified)
        is_fronted = tags[0] in ("IN", "WRB") and {",", *FINITE}.isdisjoint(tags[: span.start])
        is_fronted &= "," not in words[found.stop :][:1]
        if is_listed or is_fronted or {",", "and", "or"} & set(words[start : start + 2]):
            return None
    return found


def _before(term: Phrase) -> Iterator[range | None]:
    """ "A fan of silt is called a delta", "we call a fan of silt a delta" or "a fan of silt called
    a delta"."""
    sentence, span = term.sentence, term.span
    words, tags = sentence.tokens.words, sentence.labels.tag
    before = " ".join(words[: span.start])
    if link := _NAMES_SUBJECT.search(before):
        stop = span.start - len(link[0].split())
        if words[stop - 1] == "," and "," in words[: stop - 1]:  # it ends an aside
            stop = phrase_end(sentence, 0)
        if words[:stop][-3:] == ["in", "this", "way"] and tags[stop - 4] not in FINITE:
            stop -= 3
        starts = (x for x in clause_starts(sentence, stop) if phrase_end(sentence, x) >= stop)
        subject = range(next(starts, stop), stop)
        own = set(tags[subject.start : stop])
        is_qualified = own & {"WDT", "WRB", "WP"} or ("IN" in own and not own & {"JJS", "RBS"})
        is_last = words[span.stop : span.stop + 1] in (["."], [","], [";"], ["and"])
        if link[1] or (is_qualified and is_last):
            yield _unpointed(sentence, subject)
    elif link := _NAMES_OBJECT.fullmatch(before):
        start = len(link[1].split())
        yield _unpointed(sentence, range(start, start + len(link[2].split())))
    elif (link := _NAMES_NOUN.search(before)) and words[span.stop : span.stop + 1] == [","]:
        stop = span.start - len(link[0].split())  # "The loss of soil to floods, or erosion, is"
        if phrase_end(sentence, 0) == stop and "".join(tags[span.stop + 1 :][:1]) in FINITE:
            yield _unpointed(sentence, range(stop))
    yield noun_before(term)


def _unpointed(sentence: Sentence, span: range) -> range:
    """ "A fan of silt", from "such a fan of silt"."""
    return span[1:] if span and sentence.tokens.words[span.start] in POINTERS else span


def noun_before(term: Phrase) -> range | None:
    """ "A fan of silt", in "a fan of silt called a delta"."""
    sentence, span = term.sentence, term.span
    words, tags = sentence.tokens.words, sentence.labels.tag
    if not (link := _NAMES_NOUN.search(" ".join(words[: span.start]))):
        return None
    following = words[span.stop : span.stop + 2]
    if link[0] == " ," and following not in ([",", "that"], [",", "which"]):
        return None
    if link[0] == " , the" and following[:1] not in ([","], ["."]):
        return None  # "Under a lens, the nucleus is dark"
    stop = span.start - len(link[0].split())
    start = run_start(sentence, stop)
    # The blood is not what is named, in "a liquid in the blood called plasma".
    is_object = start > 1 and tags[start - 1] == "IN" and tags[start - 2].startswith("NN")
    if start < stop and is_object and (words[start] == "the" or link[0].startswith(" ,")):
        outer = run_start(sentence, start - 1)
        is_new = words[outer] in ("a", "an") or (term.is_plural and tags[outer] == "JJ")
        if is_new and (tags[start - 2] == "NNS") == term.is_plural:
            return range(outer, stop)
        if words[start] == "the" and link[0] != " , the":
            return None
    # Nor is the chain, in "a chain of units called acids".
    if term.is_plural and start < stop and tags[head_of(sentence, range(start, stop))] == "NN":
        start = max((i + 1 for i in range(start, stop) if words[i] == "of"), default=stop)
    return _unpointed(sentence, range(start, stop)) if start < stop else None


def _has_plural_subject(sentence: Sentence, span: range, term: Phrase) -> bool:
    """Whether something before the span could be what its "them" or "their" means."""
    labels = sentence.labels
    return any(
        labels.relation[i].startswith("nsubj") and labels.tag[i] in ("NNS", "NNPS", "PRP")
        for i in range(span.start)
        if i not in term.span
    )


def _defines(term: Phrase, span: range) -> bool:
    """Whether the span is a noun phrase that says enough, and says it without the passage."""
    sentence = term.sentence
    words, tags = (x[span.start : span.stop] for x in (sentence.tokens.words, sentence.labels.tag))
    head = head_of(sentence, span)
    text, size = resolved(sentence, span, head), head - span.start + 1
    if len(text.split()) > _MOST_WORDS or is_slight(sentence, span) or term.is_in(text):
        return False
    if term.is_term and words[0] == "how" and sentence.tokens.words[span.start - 1] == "is":
        return not dangles(text, sentence)
    if is_cut(sentence, span):
        return False
    link = sentence.tokens.words[span.start - 1]
    is_gerund = words[0].endswith("ing") and span.start > term.span.start
    if is_gerund and (term.is_process or link in ("means", "involves")):
        return False  # "rewarding small steps" is no sort of step
    if NOT_DEFINING.intersection(words[:size]) or not is_noun_phrase(sentence, span):
        return False
    if words[size - 1] in SAYS_NO_SORT and RELATIVE_WORDS.isdisjoint(words[size:][:1]):
        return False
    if not term.is_term:
        is_judged = {"JJS", "RBS", "JJR"} & set(tags[:size]) or words[size - 1] in VAGUE_NOUNS
        is_qualified = not _QUALIFYING.isdisjoint(words[size:][:1]) or "VBN" in tags[size:][:1]
        if is_judged or "main" in words[:size] or len(words) < _PLAIN_WORDS or not is_qualified:
            return False
    is_own = "them" not in words and bool(re.search("NNS (?:WDT|WP|VBG)|WDT .*NNS", " ".join(tags)))
    is_own = is_own or (term.is_plural and not {"that", "who"}.isdisjoint(words))
    is_borrowed = re.search(r"\b(?:them|their)\b", text) and not is_own
    if is_borrowed and _has_plural_subject(sentence, span, term):
        return False
    return not (dangles(text, sentence) or _REFERS_ELSEWHERE.search(text))
