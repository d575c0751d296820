"""Putting a definition in the other grammatical number, so that four choices can share one."""

from qgrun.quiz.sentences import Sentence
from qgrun.quiz.words import plural, singular, with_article
from qgrun.text.analysis.tokens import word_set
from qgrun.text.wording.inflection import base_form, third_person

RELATIVES = ("that", "which", "who")

_PLURALS = {"is": "are", "was": "were", "has": "have", "does": "do", "its": "their"}
_SINGULARS = {many: one for one, many in _PLURALS.items()}
# By whether the noun is put in the plural, the pronouns that may mean it.
_UNCLEAR = {
    True: word_set("it itself he him his she her whose"),
    False: word_set("they them themselves each whose"),
}
_COUNTED = ("the", "all", "two", "three", "four", "twelve", "several", "and", "or")


def renumbered_noun(noun: str, to_plural: bool) -> str | None:
    """ "Low banks" for "a low bank", or the other way round."""
    first, _, rest = noun.partition(" ")
    if to_plural:
        if noun == "someone":
            return "people"
        return plural(rest) if first in ("a", "an") else None
    if noun == "people":
        return "someone"
    one = noun.removesuffix("people") + "person" if noun.endswith("people") else singular(noun)
    return with_article(one) if one != noun and not set(noun.split()) & set(_COUNTED) else None


def renumbered_rest(
    sentence: Sentence, span: range, verb: int | None, to_plural: bool
) -> str | None:
    """What follows the noun, whose own `verb` it may hold. None if a pronoun may mean the noun."""
    words, tags = sentence.tokens.words, sentence.labels.tag
    swaps = _PLURALS if to_plural else _SINGULARS
    pieces, place = [], sentence.tokens.starts[span.start]
    is_own = verb is not None  # until another clause opens
    for i in span:
        if words[i] in _UNCLEAR[to_plural]:
            return None
        is_own &= i <= (verb or 0) or not (tags[i][0] == "W" or words[i] in ("that", "so", "if"))
        joint = words[i - 1 - (tags[i - 1] == "RB")]
        is_verb = is_own and (i == verb or (joint in ("and", "or", ",") and i > (verb or 0)))
        word = None
        # It may be another noun's, or may have to be "his".
        is_unsure = ("NN" if to_plural else "NNS") in tags[span.start : i] or "who" in words
        if tags[i] == "PRP$" and words[i] in swaps and is_unsure:
            return None
        if words[i] in swaps and (is_verb or tags[i] == "PRP$"):
            word = swaps[words[i]]
        elif is_verb and tags[i] in (("VBZ",) if to_plural else ("VBP", "VB")):
            if tags[verb or 0] in ("VBZ", "VBP"):
                word = base_form(words[i], {}) if to_plural else third_person(words[i])
        elif (
            is_verb and tags[verb or 0] not in ("VBD", "MD") and (i == verb or words[i - 1] == ",")
        ):
            return None  # it may be a verb that is not tagged as one
        if word:
            pieces += [sentence.context[place : sentence.tokens.starts[i]], word]
            place = sentence.tokens.ends[i]
    return "".join([*pieces, sentence.context[place : sentence.tokens.ends[span[-1]]]])
