"""Per-token features. Each column holds whole numbers below `TAG_VALUES`."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Sequence

from qgrun.text.analysis.entities import root_of
from qgrun.text.features.paths import QueryPath
from qgrun.text.features.window import Window

TAG_VALUES = 64

_DISTANCES = (1, 2, 3, 4, 6, 8, 11, 15, 20, 28)
_FAR = _DISTANCES[-1] + 1  # from here on, all distances have one tag
_BEFORE = [3 + bisect_left(_DISTANCES, n) for n in range(1, _FAR + 1)]
_AFTER = [16 + bisect_left(_DISTANCES, n) for n in range(1, _FAR + 1)]
_RANKS = (4096, 8192, 16384)
_MAX_DEPTH = 9


def span_tags(size: int, spans: Sequence[Sequence[int]], begin: int = 1) -> list[int]:
    """BIO tags: 0 outside, `begin` at a span's first position, `begin + 1` at its others."""
    tags = [0] * size
    for span in spans:
        for i in span:
            tags[i] = begin + (i != span[0])
    return tags


def answer_tags(window: Window) -> list[int]:
    return span_tags(len(window.tokens), [window.answer])


def end_tags(window: Window, path: QueryPath) -> list[int]:
    return span_tags(len(window.tokens), [path.components[-1].positions], 3 if path.guessed else 1)


def path_tags(window: Window, path: QueryPath) -> list[int]:
    return span_tags(len(window.tokens), [part.positions for part in path.components])


def component_tags(window: Window, path: QueryPath) -> list[int]:
    """0 off the path, else the component's number from 1."""
    tags = [0] * len(window.tokens)
    for number, part in enumerate(path.components, 1):
        for i in part.positions:
            tags[i] = number
    return tags


def case_tags(window: Window) -> list[int]:
    """Lower, capitalised, all capitals, digit or other; and whether glued to the token before."""
    tokens = window.tokens
    return [
        case + 5 * glued
        for case, glued in zip(map(case_of, tokens.spellings), tokens.glue, strict=True)
    ]


def case_of(spelling: str) -> int:
    if spelling.islower():
        return 0
    if spelling.isupper():
        return 2
    if spelling[0].isalpha():
        return 1
    return 3 if spelling[0].isdigit() else 4


def rarity_tags(window: Window, ids: Sequence[int], outputs: int, unknown: int) -> list[int]:
    """How rare the word is, whether it recurs in the window, and whether the answer holds it."""
    words = window.tokens.words
    counts = Counter(words)
    in_answer = set(words[window.answer.start : window.answer.stop])
    return [
        (5 if i == unknown else 0 if i < outputs else 1 + bisect_left(_RANKS, i))
        + 6 * (counts[word] > 1)
        + 12 * (word in in_answer)
        for word, i in zip(words, ids, strict=True)
    ]


def position_tags(window: Window) -> list[int]:
    """Which side of the answer and how far; outside its sentence, only which side."""
    answer, sentence = window.answer, window.sentence
    before, after = answer.start - sentence.start, sentence.stop - answer.stop
    return [
        *[1] * sentence.start,
        *[_BEFORE[-1]] * (before - _FAR),
        *_BEFORE[:before][::-1],
        *[0] * len(answer),
        *_AFTER[:after],
        *[_AFTER[-1]] * (after - _FAR),
        *[2] * (len(window.tokens) - sentence.stop),
    ]


def tree_tags(window: Window) -> list[int]:
    """Steps up the dependency tree from the answer, and then down, to reach each token."""
    heads, node = window.annotation.head, root_of(window.annotation, window.answer)
    steps: dict[int, tuple[int, int]] = {}
    while node not in steps:
        steps[node] = (len(steps), 0)
        node = heads[node]
    tags = []
    for node in range(len(heads)):
        down = 0
        while node not in steps and down < _MAX_DEPTH and heads[node] != node:
            node, down = heads[node], down + 1
        tags.append(1 + 7 * min(steps[node][0], 7) + min(down, 6) if node in steps else 0)
    return tags
