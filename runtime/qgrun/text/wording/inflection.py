"""An English verb's base form and third person.

The libraries for this load dictionaries that would double the time to the first question, and a
model's vocabulary already says which spellings are words.
"""

import re
from collections.abc import Mapping

_IRREGULAR = dict(
    pair.split(":")
    for pair in (  # noqa: SIM905
        "arose:arise ate:eat awoke:awake bade:bid bathed:bathe became:become began:begin bent:bend "
        "bit:bite bled:bleed blew:blow bore:bear bought:buy bound:bind breathed:breathe bred:breed "
        "broke:break brought:bring built:build burnt:burn came:come caught:catch chose:choose "
        "clung:cling crept:creep dealt:deal did:do does:do drank:drink dreamt:dream drew:draw "
        "drove:drive dug:dig fed:feed fell:fall felt:feel fled:flee flew:fly flung:fling "
        "forbade:forbid foresaw:foresee forgave:forgive forgot:forget fought:fight found:find "
        "froze:freeze gave:give got:get grew:grow ground:grind guided:guide had:have "
        "has:have heard:hear "
        "held:hold hid:hide hung:hang kept:keep knelt:kneel knew:know laid:lay lay:lie leapt:leap "
        "learnt:learn led:lead left:leave lent:lend lit:light lost:lose made:make meant:mean "
        "met:meet overcame:overcome oversaw:oversee overthrew:overthrow overtook:overtake paid:pay "
        "ran:run rang:ring rebuilt:rebuild rewrote:rewrite rode:ride rose:rise said:say sang:sing "
        "sank:sink sat:sit saw:see secreted:secrete sent:send severed:sever shone:shine "
        "shook:shake shot:shoot shrank:shrink slept:sleep slid:slide sold:sell sought:seek "
        "sped:speed spent:spend spoke:speak sprang:spring spun:spin stole:steal stood:stand "
        "struck:strike stuck:stick swam:swim swept:sweep swore:swear swung:swing taught:teach "
        "thought:think threw:throw told:tell took:take tore:tear understood:understand "
        "undertook:undertake underwent:undergo united:unite upheld:uphold went:go wept:weep "
        "withdrew:withdraw withstood:withstand woke:wake won:win wore:wear wound:wind wove:weave "
        "wrote:write"
    ).split()
)
# Endings that the general rules would cut in the wrong place.
_ODD_STEMS = re.compile(
    r"(?:(\w*focus|bias|bus|gas)s?|(quiz)z|(panic|mimic|picnic|traffic|frolic)k|(smooth))e[sd]"
    r"|(ache)[sd]|(\w*(?:total|signal|equal|rival|dial|spiral|marshal|pedal|fuel|annul))led"
)
# Stems that lost a silent e to their "ed".
_SILENT_E = re.compile(
    r"(?:[^eo]at|(?:cr|perm|naus|lin)eat|[^s]s|[^zt]z|[cuve]|[aeiudlr]g|[ae]ng|[bcdfgkpstz]l"
    r"|[^aeiou](?:[aiu][bdkr]|[iu][lmn]|ed|od|ok|ut)|(?:con|inter|contra)ven|plet|pedit|tradit"
    r"|[mn]ot|flam|fam)ed$"
)


def base_form(verb: str, ranks: Mapping[str, int]) -> str:
    """Of the spellings that the ending allows, the commonest known word, or else the likeliest."""
    guesses = _guesses(verb)
    known = [guess for guess in guesses if guess in ranks and len(guess) > 1]
    return min(known, key=ranks.__getitem__, default=guesses[0])


def third_person(verb: str) -> str:
    if re.search(r"[^aeiou]y$", verb):
        return verb[:-1] + "ies"
    if re.search(r"(s|sh|ch|x|o)$", verb):
        return verb + "es"
    return "has" if verb == "have" else verb + "s"


def _guesses(verb: str) -> list[str]:
    if verb in _IRREGULAR:
        return [_IRREGULAR[verb]]
    if found := _ODD_STEMS.fullmatch(verb):
        return [found[found.lastindex or 0]]
    if re.fullmatch(r"..+i(ed|es)", verb):
        return [verb[:-3] + "y"]
    if re.fullmatch(r"[^aeiou]*[aeiou][^aeiouwxy]ed", verb):  # hoped, since hop gives hopped
        return [verb[:-1]]
    if re.fullmatch(r".+([bgmnpt])\1ed|...+[eo]lled|..+rred|..+dded", verb):
        return [verb[:-3]]
    if _SILENT_E.search(verb):
        return [verb[:-1], verb[:-2]]
    if re.search(r"(?<!^)(ed|(ss|sh|ch|x|zz|tz|o)es)$", verb):
        return [verb[:-2], verb[:-1]]
    if re.search(r".[^s]s$", verb) and verb != "was":
        return [verb[:-1]]
    return [verb]
