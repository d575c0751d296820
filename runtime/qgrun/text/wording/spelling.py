"""Output ids as words, spelled as the source spells them."""

from collections.abc import Mapping, Sequence

from msgspec import Struct

from qgrun.text.analysis.tokens import ARTICLES, word_set
from qgrun.text.features.vocabulary import Vocabulary
from qgrun.text.features.window import Window
from qgrun.text.wording.alignment import align
from qgrun.text.wording.verbs import mended_verb

_AUXILIARIES = {"is", "are", "was", "were", "did", "does", "do", "has", "had", "have"}
_NOT_NAMES = ("", "CARDINAL", "ORDINAL", "DATE", "TIME", "QUANTITY", "PERCENT", "MONEY")
# Any other first part may be a name that the annotator missed, as in "French-made".
_COMPOUND_STARTS = word_set(
    "Anti Co Cross Full Half High Large Long Low Mid Multi Non Post Pre Re Self Semi Short Single "
    "Small Well One Two Three Four Five Six Seven Eight Nine Ten"
)


class Word(Struct):
    form: str  # as the model sees it
    spelling: str
    position: int | None  # in the window, if it is spelled as it is there
    source: int | None  # where the window has this word, in any spelling or form
    opens: bool = False
    closes: bool = False


def spell(ids: Sequence[int], window: Window, words: Vocabulary) -> list[Word]:
    """Give each word the spelling of the source occurrence that it was most likely taken from."""
    forms = words.forms(ids, window.tokens.words)
    spelled = spell_forms(forms, [i >= words.outputs for i in ids], window, words.index)
    for word in spelled:
        if word.position is None:
            word.spelling = words.spellings.get(word.spelling, word.spelling)
    return spelled


def spell_forms(
    forms: list[str], copied: Sequence[bool], window: Window, ranks: Mapping[str, int]
) -> list[Word]:
    """`copied` marks the words that can only have come from the window."""
    positions = align(forms, window)
    spelled = []
    for n, (form, at) in enumerate(zip(forms, positions, strict=True)):
        word = Word(form, form, None, at)
        if at is not None and n:
            in_run = positions[n - 1] == at - 1 or positions[n + 1 : n + 2] == [at + 1]
            is_copy = in_run or (copied[n] and not _asks_for_kind(forms, n, window, at))
            if (is_copy or _is_whole_name(window, at)) and not _is_title(forms, n, window, at):
                word = Word(form, _mid_sentence(window, at), at, at)
        spelled.append(word)
    if mended := mended_verb(forms, positions, window, ranks):
        n, form = mended
        if form != forms[n]:
            spelled[n] = Word(form, form, None, positions[n])
    return spelled


def _asks_for_kind(forms: list[str], n: int, window: Window, position: int) -> bool:
    """True of "river" in "what river is ...", though it was copied from "the Orla River"."""
    follows = forms[n + 1] if n + 1 < len(forms) else "is"
    is_part = window.annotation.entity[position][2:] in ("ORG", "LOC", "FAC", "EVENT", "LAW")
    is_word = window.tokens.spellings[position].istitle()
    return forms[n - 1] in ("what", "which") and follows in _AUXILIARIES and is_part and is_word


def _is_title(forms: list[str], n: int, window: Window, position: int) -> bool:
    """True of "coach" in "which coach said ...", from a sentence that opens "Coach Ann Lee"."""
    entity = window.annotation.entity
    is_asked = forms[n - 1] in ("what", "which") and window.tokens.spellings[position].istitle()
    opens = position == window.sentence.start < window.answer.start <= position + 2
    return (
        is_asked and opens and entity[position] == "O" and "PERSON" in entity[window.answer.start]
    )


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
    first, _, rest = spelling.partition("-")
    is_capitalised = spelling.istitle() or (first in _COMPOUND_STARTS and rest.islower())
    if opens and not is_name and is_capitalised and spelling != "I":
        return spelling.lower()
    return spelling
