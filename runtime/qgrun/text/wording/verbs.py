"""Mending "when did it opened": copying cannot change a verb's form, so we do it afterwards."""

import re
from collections.abc import Mapping, Sequence

from qgrun.text.analysis.tokens import ARTICLES
from qgrun.text.features.window import Window

_IRREGULAR = dict(
    pair.split(":")
    for pair in (  # noqa: SIM905
        "arose:arise ate:eat became:become began:begin bore:bear bought:buy broke:break "
        "brought:bring built:build came:come caught:catch chose:choose dealt:deal drew:draw "
        "drove:drive fed:feed fell:fall felt:feel fled:flee flew:fly forbade:forbid fought:fight "
        "found:find gave:give got:get grew:grow had:have has:have heard:hear held:hold kept:keep "
        "knew:know laid:lay led:lead left:leave lost:lose made:make meant:mean met:meet "
        "overthrew:overthrow paid:pay ran:run rebuilt:rebuild rode:ride rose:rise said:say "
        "sang:sing sank:sink sat:sit saw:see sent:send shot:shoot sold:sell sought:seek "
        "severed:sever "
        "spent:spend spoke:speak stood:stand struck:strike taught:teach thought:think threw:throw "
        "told:tell took:take undertook:undertake underwent:undergo united:unite went:go "
        "withdrew:withdraw won:win wore:wear wrote:write"
    ).split()
)
_IN_A_SUBJECT = {*ARTICLES, "'s", "of", "he", "she", "it", "they", "his", "her", "their"}
_OPENS_A_CLAUSE = ("AUX", "SCONJ", "PART")


def verb_after_do(
    forms: Sequence[str], window: Window, ranks: Mapping[str, int]
) -> tuple[int, str] | None:
    """The place and base form of an inflected verb that follows "did" and its subject.

    The scan stops at any word that may itself be the verb, or open another clause.
    """
    start = next((i for i, form in enumerate(forms) if form in ("did", "does", "do")), len(forms))
    words, labels = window.tokens.words, window.annotation
    places = {words[i]: i for i in [*range(len(words)), *window.sentence]}
    for n in range(start + 1, len(forms)):
        if forms[n] in _IN_A_SUBJECT:
            continue
        if (at := places.get(forms[n])) is None:
            return None
        tag = labels.tag[at]
        if tag in ("VBD", "VBZ") and n > start + 1 and forms[n - 1] not in (*ARTICLES, "'s"):
            base = _base_form(forms[n], ranks)
            return (n, base) if base else None
        if (
            tag in ("VB", "VBP", "VBD", "VBZ")
            or tag[:1] == "W"
            or labels.pos[at] in _OPENS_A_CLAUSE
        ):
            return None
    return None


def _base_form(verb: str, ranks: Mapping[str, int]) -> str | None:
    """Of the spellings that the ending allows, the commonest known word."""
    if verb in _IRREGULAR:
        return _IRREGULAR[verb]
    if re.fullmatch(r"..+i(ed|es)", verb):
        guesses = [verb[:-3] + "y"]
    elif re.fullmatch(r"[^aeiou]*[aeiou][^aeiouwxy]ed", verb):  # hoped, since hop gives hopped
        guesses = [verb[:-1]]
    elif re.fullmatch(r".+([bgmnpt])\1ed|...+[eo]lled|..+rred", verb):
        guesses = [verb[:-3], verb[:-2]][: 1 + (verb[:-3] not in ranks)]
    elif verb.endswith("ed") or re.search(r"(ss|sh|ch|x|o)es$", verb):
        guesses = [verb[:-2], verb[:-1]]
    else:
        guesses = [verb[:-1]] if verb.endswith("s") and verb not in ("is", "was") else []
    return min(
        (x for x in guesses if x in ranks and len(x) > 1), key=ranks.__getitem__, default=None
    )
