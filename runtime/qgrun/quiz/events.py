"""Describing a term by what happens in it: "a process in which water wears rock away"."""

import re
from collections.abc import Iterator

from qgrun.quiz.choices.sorts import is_of_sort
from qgrun.quiz.defining import CALLED
from qgrun.quiz.describing import ARTICLE, EVENT, Description
from qgrun.quiz.extents import FINITE, clause_starts, phrase_end
from qgrun.quiz.phrases import Phrase
from qgrun.quiz.sentences import Sentence
from qgrun.quiz.wording import GENERAL_NOUNS
from qgrun.quiz.words import with_article

# What stands before a term whose clause comes after it, before it, or in the sentence before.
_SETS_SCENE = re.compile(
    r"(?:in|with|through|under|during)"
    rf"(?: (?:the|this|an?) {EVENT}(?: ,)? (?:{CALLED}|of))?{ARTICLE}"
)
_SUMS_UP = re.compile(
    rf" (?:, |, in |in |through |by )an? {EVENT} (?:{CALLED}|(?:that )?\w+ call){ARTICLE}$"
    rf"| , (?:we speak of|we call this|(?:this|the \w+) is {CALLED}){ARTICLE}$"
)
_SUMS_UP_VIEW = re.compile(
    rf"^(.*? that )([^,]+) , an? (view|idea|belief|theory|doctrine) {CALLED}{ARTICLE}$"
)
_POINTS_BACK = re.compile(
    rf"(?:.* (?:call|called|named|termed) )?this(?: {EVENT})?"
    rf"(?: is(?: \w+)? {CALLED}| ,(?: {CALLED})?)?{ARTICLE}"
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
_NAMES_GERUND = re.compile(rf"((?!\w*thing|during)\w+ing [^,]+?)(?: in this way)? is {CALLED}")
_CLAUSE_JOINTS = (",", "that", "since", "because", "when", ":", ";")
_SUBJECT_TAGS = ("DT", "NN", "JJ", "CD", "VBG")
_SUBJECT_WORDS = ("only", "we", "you", "he", "she", "his")
_PLAINER = {"device": "technique", "trick": "technique", "result": "effect"}
_PLAINER |= dict.fromkeys(("danger", "problem"), "situation")
_EVENT_NOUNS = {
    "process": "process",
    "disease": "condition",
    "method": "method",
    "system": "arrangement",
    "group": "arrangement",
}


def events(term: Phrase, earlier: Sentence | None, later: Sentence | None) -> Iterator[Description]:
    sentence, span = term.sentence, term.span
    words = sentence.tokens.words
    before, after = " ".join(words[: span.start]), " ".join(words[span.stop :])
    for source, clause, named in _clauses(term, before, after, earlier, later):
        noun = _PLAINER.get(named or "", named) or _event_noun(term) or "situation"
        clause = _trimmed(source, clause)
        if _is_clause(source, clause) and not (term.is_plural or term.is_adjective):
            yield Description(f"{with_article(noun)} in which", source, clause, noun, True)
    if link := _SUMS_UP_VIEW.search(before):
        start = len(link[1].split())
        clause = range(start, start + len(link[2].split()))
        yield Description(f"the {link[3]} that", sentence, clause, link[3])
    if link := _NAMES_GERUND.fullmatch(before):
        yield Description("the practice of", sentence, range(len(link[1].split())), "practice")
    link = _OPENS_GERUND.match(after)
    if link and (link[0] != ", " or (term.is_process and term.is_bare and span.start > 2)):
        doing = _from(sentence, span.stop, link)
        noun = "state" if words[doing.start] in ("being", "having") else "practice"
        yield Description(f"the {noun} of", sentence, doing, noun)


def _clauses(
    term: Phrase, before: str, after: str, earlier: Sentence | None, later: Sentence | None
) -> Iterator[tuple[Sentence, range, str | None]]:
    """Each with what the text calls the event: "In erosion, water wears rock away", "water wears
    rock away, a process called erosion" or "Water wears rock away. This is called erosion"."""
    sentence, span = term.sentence, term.span
    # "In a weak acid" sets the scene in a thing, and not in an event.
    is_event = _event_noun(term) or (term.is_bare and term.form == "noun")
    if (link := _OPENS_CLAUSE.match(after)) and (is_event or re.search(_OCCURS, link[0])):
        yield sentence, _from(sentence, span.stop, link), None
    if (
        (scene := _SETS_SCENE.fullmatch(before))
        and term.is_bare
        and (link := re.match(", ", after))
    ):
        yield sentence, _from(sentence, span.stop, link), scene["noun"]
    if link := _SUMS_UP.search(before):
        yield sentence, _last_clause(sentence, span.start - len(link[0].split())), link["noun"]
    link = _POINTS_BACK.fullmatch(before)
    is_pointed = before in ("this", "such")  # "This bleaching killed the reef"
    if earlier and (_event_noun(term) if is_pointed else link):
        yield (
            earlier,
            _last_clause(earlier, len(earlier.tokens) - 1),
            link["noun"] if link else None,
        )
    link = _OPENS_LATER_CLAUSE.match(" ".join(later.tokens.words)) if later else None
    if later and link and after == "." and link["noun"] not in GENERAL_NOUNS:
        yield later, _from(later, 0, link), link["noun"]


def _trimmed(sentence: Sentence, clause: range) -> range:
    """Without "such" or a closing ", making it red"; and empty if it has any other aside."""
    words, stop = sentence.tokens.words, phrase_end(sentence, clause.start)
    start = clause.start + (words[clause.start : clause.start + 1] == ["such"])
    if stop >= clause.stop or words[stop + 1 : stop + 2] == ["but"]:
        return range(start, clause.stop)
    return range(start, stop if sentence.labels.tag[stop : stop + 2] == [",", "VBG"] else start)


def _event_noun(term: Phrase) -> str:
    """What to call it, if its name shows."""
    found = (noun for sort, noun in _EVENT_NOUNS.items() if is_of_sort(term.head, sort))
    if term.head.endswith(("ia", "itis")):
        return "condition"
    if term.head.endswith(("cracy", "archy")):
        return "system"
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
    return tags[span.start].startswith(_SUBJECT_TAGS) or words[span.start] in _SUBJECT_WORDS
