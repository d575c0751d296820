"""Spelled words as a question that people can read."""

import re
from itertools import pairwise

from qgrun.text.analysis.entities import root_of
from qgrun.text.analysis.people import names_people
from qgrun.text.analysis.tokens import word_set
from qgrun.text.features.window import Window
from qgrun.text.wording.spelling import Word

_PAIRS = {"(": ")", "[": "]", "{": "}", '"': '"'}
_JOINERS = frozenset("-–/")
_NO_SPACE_BEFORE = _JOINERS | {*",.;:!?%'°", "'s", "n't", "'re", "'ve", "'ll", "'d", "'m"}
_NO_SPACE_AFTER = _JOINERS | set("$£€¥#")
_DANGLING = _JOINERS | {*",.;:!?—", "--", "..."}
_CLAUSES = ("ccomp", "relcl", "advcl")
_CONTRACTING = word_set(
    "do does did is are was were has have had ca could wo would sha should must might need ai"
)
_LONGEST_SETTING = 6
_HONORIFICS = ("mr", "mrs", "ms", "miss", "dr", "sir", "madam", "prof")


def readable(words: list[Word], window: Window) -> str:
    """Join words as the source does, or else by English rules, and end with a question mark."""
    words = _with_right_articles(_without_stutters(_paired(_without_single_quotes(words, window))))
    words = _with_loose_negations_spelled_out(words)
    while len(words) > 1 and words[-1].form in _DANGLING:
        words.pop()
    pieces = [words[0].spelling[:1].upper(), words[0].spelling[1:]]
    for before, word in pairwise(words):
        if word.position is not None and before.position == word.position - 1:
            glued = window.tokens.glue[word.position]
        else:
            glued = word.form in _NO_SPACE_BEFORE or before.form in _NO_SPACE_AFTER
        if word.opens or (before.closes and word.form[0].isalnum()):
            glued = False
        glued = glued or before.opens or word.closes
        pieces.append(word.spelling if glued else " " + word.spelling)
    return "".join(pieces) + "?"


def with_who_for_people(words: list[Word], window: Window) -> list[Word]:
    """A model that has not met a noun for people asks "what rode into town" of "the stranger".
    It also asks "which Mr. said" as it would "which mayor said"."""
    if len(words) > 2 and words[0].form in ("what", "which") and _is_honorific(words[1], window):
        return [Word("who", "who", None, None), *words[2:]]
    labels = window.annotation
    head = root_of(labels, window.answer)
    is_subject = labels.relation[head].startswith("nsubj") and labels.head[head] in [
        w.source for w in words[1:4]
    ]
    is_bare = (
        len(words) > 1 and words[1].source is not None and labels.pos[words[1].source] != "NOUN"
    )
    if (
        words[0].form == "what"
        and is_subject
        and is_bare
        and names_people(window.tokens.words[head])
    ):
        return [Word("who", "who", None, None), *words[1:]]
    return words


def _is_honorific(word: Word, window: Window) -> bool:
    """Whether it is the answer's own."""
    is_beside = word.source in (window.answer.start - 1, window.answer.start)
    return is_beside and word.form.removesuffix(".") in _HONORIFICS


def with_setting_first(words: list[Word], window: Window) -> list[Word]:
    """Put the sentence's opening phrase back in front, if at the end it would seem to belong to an
    inner clause: "In 1912, who proposed that the continents had been joined?"."""
    labels, first = window.annotation, window.sentence.start
    sources = [word.source for word in words]
    if (
        first not in sources[2:]
        or labels.relation[first] != "prep"
        or not words[0].form.startswith(("wh", "how"))
    ):
        return words
    n = sources.index(first, 2)
    ends_with_it = sources[n:] == list(range(first, first + len(words) - n))
    has_clause = any(at is not None and labels.relation[at] in _CLAUSES for at in sources[:n])
    if not ends_with_it or not has_clause or not 2 <= len(words) - n <= _LONGEST_SETTING:
        return words
    return [*words[n:], Word(",", ",", None, None), *words[:n]]


def _without_single_quotes(words: list[Word], window: Window) -> list[Word]:
    """Keep the mark only as an apostrophe (boys', rockin'), as one of a pair is often left out."""
    return words[:1] + [
        word
        for before, word in pairwise(words)
        if word.form not in ("'", "`")
        or (
            before.form.endswith(("s", "in"))
            and (word.position is None or window.tokens.glue[word.position])
        )
    ]


def _without_stutters(words: list[Word]) -> list[Word]:
    """Say a word twice running only where the source does; otherwise keep the second."""
    kept = [
        word
        for word, following in pairwise(words)
        if word.form != following.form
        or word.opens
        or word.closes
        or (word.position is not None and following.position == word.position + 1)
    ]
    return kept + words[-1:]


def _with_loose_negations_spelled_out(words: list[Word]) -> list[Word]:
    """The model may move "does" away from its "n't", which would then join any word."""
    return words[:1] + [
        Word("not", "not", None, word.source)
        if word.form == "n't" and before.form not in _CONTRACTING
        else word
        for before, word in pairwise(words)
    ]


def _with_right_articles(words: list[Word]) -> list[Word]:
    """Mend "a" and "an" where the next word's spelling leaves no doubt."""
    for word, following in pairwise(words):
        is_article = word.spelling in ("a", "an") and word.position is None
        if is_article and following.spelling[1:].islower():
            if re.match("(?!eu|ew|on[ce])[aeio]", following.form):
                word.spelling = "an"
            elif re.match("[b-df-gj-np-tv-z]", following.form):
                word.spelling = "a"
    return words


def _paired(words: list[Word]) -> list[Word]:
    """Mark brackets and quotes that pair up round something, and drop the rest."""
    waiting: list[int] = []
    for i, word in enumerate(words):
        if waiting and word.form == _PAIRS[words[waiting[-1]].form]:
            opener = waiting.pop()
            words[opener].opens = word.closes = i > opener + 1
        elif word.form in _PAIRS:
            waiting.append(i)
    marks = {*_PAIRS, *_PAIRS.values()}
    kept = [word for word in words if word.opens or word.closes or word.form not in marks]
    for word in kept:
        if word.form == '"':
            word.spelling = '"'
    return kept
