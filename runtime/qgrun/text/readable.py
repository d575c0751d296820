"""Output ids as a question that people can read."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from qgrun.text.tokens import ARTICLES
from qgrun.text.verbs import verb_after_do
from qgrun.text.vocabulary import Vocabulary
from qgrun.text.window import Window

_PAIRS = {"(": ")", "[": "]", "{": "}", '"': '"'}
_JOINERS = frozenset("-–/")
_NO_SPACE_BEFORE = _JOINERS | {*",.;:!?%'°", "'s", "n't", "'re", "'ve", "'ll", "'d", "'m"}
_NO_SPACE_AFTER = _JOINERS | set("$£€¥#")
_AUXILIARIES = {"is", "are", "was", "were", "did", "does", "do", "has", "had", "have"}
_DANGLING = _JOINERS | {*",.;:!?—", "--", "..."}


@dataclass(slots=True)
class Word:
    form: str  # as the model sees it
    spelling: str
    position: int | None  # in the window, if it was taken from there
    opens: bool = False
    closes: bool = False


def spell(ids: Sequence[int], window: Window, words: Vocabulary) -> list[Word]:
    """Give each word the spelling of the source occurrence that it was most likely taken from."""
    source = window.tokens.words
    forms = words.forms(ids, source)
    places: dict[str, list[int]] = {}
    for position, form in enumerate(source):
        places.setdefault(form, []).append(position)

    spelled: list[Word] = []
    previous = None
    for n, form in enumerate(forms):
        fits = [
            (
                (at - 1 == previous)
                + (n + 1 < len(forms) and source[at + 1 : at + 2] == [forms[n + 1]]),
                at in window.sentence,
                -at,
            )
            for at in places.get(form, ())
        ]
        neighbours, _, negated = max(fits, default=(0, False, 0))
        previous = -negated if fits else None
        is_copy = neighbours or ids[n] >= words.outputs
        if previous is not None and not neighbours and _asks_for_kind(forms, n, window, previous):
            is_copy = False
        if previous is not None and n and (is_copy or _is_whole_name(window, previous)):
            spelled.append(Word(form, _mid_sentence(window, previous), previous))
        else:
            spelled.append(Word(form, form, None))
    if mended := verb_after_do(forms, window, words.index):
        spelled[mended[0]] = Word(mended[1], mended[1], None)
    return spelled


def readable(words: list[Word], window: Window) -> str:
    """Join words as the source does, or else by English rules, and end with a question mark."""
    words = _with_right_articles(_without_stutters(_paired(words)))
    while len(words) > 1 and words[-1].form in _DANGLING:
        words.pop()
    pieces = [words[0].spelling[:1].upper(), words[0].spelling[1:]]
    for before, word in pairwise(words):
        if word.position is not None and before.position == word.position - 1:
            glued = window.tokens.glued(word.position)
        else:
            glued = word.form in _NO_SPACE_BEFORE or before.form in _NO_SPACE_AFTER
        glued = glued or before.opens or word.closes
        pieces.append(word.spelling if glued else " " + word.spelling)
    return "".join(pieces) + "?"


def _asks_for_kind(forms: list[str], n: int, window: Window, position: int) -> bool:
    """True of "river" in "what river is ...", though it was copied from "the Orla River"."""
    follows = forms[n + 1] if n + 1 < len(forms) else "is"
    is_part = window.annotation.entity[position][2:] in ("ORG", "LOC", "FAC", "EVENT", "LAW")
    is_word = window.tokens.spellings[position].istitle()
    return forms[n - 1] in ("what", "which") and follows in _AUXILIARIES and is_part and is_word


def _is_whole_name(window: Window, position: int) -> bool:
    """True of "Apple" the firm, and not of "Church" in "Catholic Church"."""
    mark, following = [*window.annotation.entity[position : position + 2], "O"][:2]
    return mark[0] == "B" and following[0] != "I" and mark[2:] not in _NOT_NAMES


def _mid_sentence(window: Window, position: int) -> str:
    """Drop a capital that the word has only for opening its sentence."""
    spelling, labels = window.tokens.spellings[position], window.annotation
    opens = labels.sentence[position] == "start" or position == window.sentence.start
    is_name = labels.pos[position] == "PROPN" or labels.entity[position][2:] not in _NOT_NAMES
    is_name &= window.tokens.words[position] not in ARTICLES
    if opens and not is_name and spelling.istitle() and spelling != "I":
        return spelling.lower()
    return spelling


_NOT_NAMES = ("", "CARDINAL", "ORDINAL", "DATE", "TIME", "QUANTITY", "PERCENT", "MONEY")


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
