"""Output ids as words, spelled as the source spells them."""

from collections.abc import Sequence
from dataclasses import dataclass

from qgrun.text.analysis.tokens import ARTICLES
from qgrun.text.features.vocabulary import Vocabulary
from qgrun.text.features.window import Window
from qgrun.text.wording.verbs import verb_after_do

_AUXILIARIES = {"is", "are", "was", "were", "did", "does", "do", "has", "had", "have"}
_NOT_NAMES = ("", "CARDINAL", "ORDINAL", "DATE", "TIME", "QUANTITY", "PERCENT", "MONEY")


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
