"""A sentence's entities: its noun phrases, names and numbers."""

from collections.abc import Sequence

from qgrun.text.analysis.annotator import Annotation
from qgrun.text.analysis.tokens import Tokens

_NOMINAL = frozenset({"NOUN", "PROPN", "NUM"})
_MODIFIERS = frozenset(
    {"det", "predet", "amod", "compound", "nummod", "nmod", "quantmod", "advmod", "npadvmod"}
)


def find_entities(
    tokens: Tokens, labels: Annotation, sentence: range, given: Sequence[range] = ()
) -> list[range]:
    """Disjoint spans in reading order. Those in `given` are kept as they are."""
    taken = {i for span in given for i in span}
    found = list(given)
    stop = sentence.stop
    while stop > sentence.start:
        start = stop - 1
        if start not in taken and _ends_phrase(tokens, labels, start):
            while (
                start > sentence.start
                and start - 1 not in taken
                and _extends(tokens, labels, range(start, stop))
            ):
                start -= 1
            found.append(range(start, stop))
        stop = start
    return sorted(found, key=lambda span: span.start)


def root_of(labels: Annotation, span: range) -> int:
    """The last token of `span` that does not depend on another of its tokens."""
    outward = (i for i in reversed(span) if labels.head[i] not in span or labels.head[i] == i)
    return next((i for i in outward if labels.pos[i] != "PUNCT"), span[-1])


def _ends_phrase(tokens: Tokens, labels: Annotation, i: int) -> bool:
    if labels.pos[i] in _NOMINAL or labels.tag[i] == "PRP":
        return True
    return labels.entity[i] != "O" and labels.pos[i] == "ADJ" and tokens.words[i].isalnum()


def _extends(tokens: Tokens, labels: Annotation, phrase: range) -> bool:
    """Whether the token before `phrase` belongs to it."""
    i = phrase.start - 1
    hyphenated = tokens.glue[phrase.start] and (
        tokens.words[phrase.start] == "-" or (tokens.words[i] == "-" and tokens.glue[i])
    )
    if hyphenated or labels.entity[phrase.start].startswith("I"):
        return True
    modifies = labels.relation[i] in _MODIFIERS or labels.tag[i] == "PRP$"
    return modifies and labels.head[i] in phrase
