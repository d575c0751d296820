"""Copying cannot change a verb's form, so "when did it opened" is mended afterwards.

Models are trained to count on this: they copy the verb as the passage has it.
"""

from collections.abc import Mapping, Sequence

from qgrun.text.analysis.tokens import ARTICLES
from qgrun.text.features.window import Window
from qgrun.text.wording.alignment import align
from qgrun.text.wording.inflection import base_form, third_person

DO = ("did", "does", "do")

_IN_A_SUBJECT = {
    *ARTICLES,
    "'s",
    "of",
    "in",
    "and",
    "he",
    "she",
    "it",
    "they",
    "his",
    "her",
    "their",
}
_BE = ("is", "are", "was", "were", "'s")
_FINITE = ("VBD", "VBZ", "VBP")
_MAX_DEPTH = 4

Positions = Sequence[int | None]  # where in the window each word of the question stands


def mended_verb(
    forms: Sequence[str], positions: Positions, window: Window, ranks: Mapping[str, int]
) -> tuple[int, str] | None:
    """The place of a copied verb that needs another form, and that form."""
    if (n := _plural_after_what(forms, positions, window)) is not None:
        return n, third_person(forms[n])
    if (n := _inflected_after_do(forms, positions, window)) is not None:
        return n, base_form(forms[n], ranks)
    return None


def with_source_verb(question: list[str], window: Window, ranks: Mapping[str, int]) -> list[str]:
    """Put the verb in the form that the source has, wherever the runtime would mend it back."""
    source, tags = window.tokens.words, window.annotation.tag
    for i in window.sentence:
        if tags[i] not in _FINITE or source[i] in question:
            continue
        form = third_person(source[i]) if tags[i] == "VBP" else base_form(source[i], ranks)
        if form in question and form not in ("have", "has", *DO):
            n = question.index(form)
            copied = [*question[:n], source[i], *question[n + 1 :]]
            if mended_verb(copied, align(copied, window), window, ranks) == (n, form):
                return copied
    return question


def _plural_after_what(forms: Sequence[str], positions: Positions, window: Window) -> int | None:
    """ "What" and "who" are singular as subjects, whatever the answer is."""
    labels = window.annotation
    for n in (1, 2) if forms[0] in ("what", "who") else ():
        if n >= len(forms) or (at := positions[n]) is None or forms[n] in DO:
            break
        if labels.tag[at] == "VBP" and labels.pos[at] == "VERB" and forms[n] not in ("have", *_BE):
            return n
        if labels.pos[at] != "ADV":
            break
    return None


def _inflected_after_do(forms: Sequence[str], positions: Positions, window: Window) -> int | None:
    """The scan passes over the subject, and stops at any word that may itself be the verb."""
    labels = window.annotation
    start = next((n for n, form in enumerate(forms) if form in DO), len(forms))
    for n in range(start + 1, len(forms)):
        if forms[n] in _IN_A_SUBJECT:
            continue
        if (at := positions[n]) is None:
            return None
        if forms[n - 1] in ("who", "which") and n > start + 2 and _has_more(positions, n, window):
            continue
        if _in_relative_clause(window, at, positions[start + 1 : n]) and _has_more(
            positions, n, window
        ):
            continue
        tag = labels.tag[at]
        is_last_hope = labels.relation[at] in ("ROOT", "acl") and not _has_more(
            positions, n, window
        )
        is_mistagged = tag == "VBN" and is_last_hope and not _has_auxiliary(window, at)
        is_mistagged &= labels.relation[at] == "ROOT" or n == len(forms) - 1
        if tag in ("VBD", "VBZ") or is_mistagged:
            follows_subject = n > start + 1 and forms[n - 1] not in (*ARTICLES, "'s")
            return n if follows_subject and forms[n] not in _BE else None
        if tag in ("VB", "VBP", "MD"):
            return None
    return None


def _in_relative_clause(window: Window, at: int, nouns: Positions) -> bool:
    """Whether token `at` lies in a clause that describes one of `nouns`."""
    labels = window.annotation
    for _ in range(_MAX_DEPTH):
        if labels.relation[at] in ("relcl", "acl") and labels.head[at] in nouns:
            return True
        at = labels.head[at]
    return False


def _has_more(positions: Positions, n: int, window: Window) -> bool:
    """Whether a finite verb follows word `n`."""
    return any(at is not None and window.annotation.tag[at] in _FINITE for at in positions[n + 1 :])


def _has_auxiliary(window: Window, verb: int) -> bool:
    labels = window.annotation
    pairs = zip(labels.head, labels.relation, strict=True)
    return any(head == verb and relation in ("aux", "auxpass") for head, relation in pairs)
