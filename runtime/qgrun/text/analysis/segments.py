"""Cut a passage into the pieces that the annotator reads one at a time.

A cut is made only where a sentence surely ends; the annotator finds the doubtful ends inside a
segment. A question then pays for the segments near its answer, not for the whole passage.
"""

from collections.abc import Collection

from qgrun.text.analysis.tokens import Tokens, composed

MAX_SEGMENT = 160

_STOPS = frozenset(".?!")
_CLOSERS = frozenset("\"')]")


def segment_bounds(
    text: str, tokens: Tokens, blocks: Collection[int] = ()
) -> tuple[list[int], set[int]]:
    """Each segment's first token, then the number of tokens; and which cuts split a sentence."""
    bounds, forced = [0], set()
    for end in [*sorted(_sure_starts(text, tokens).union(blocks)), len(tokens)]:
        while end - bounds[-1] > MAX_SEGMENT:
            bounds.append(_forced_cut(tokens.words, bounds[-1]))
            if tokens.words[bounds[-1] - 1] not in _STOPS:
                forced.add(bounds[-1])
        bounds.append(end)
    return bounds, forced


def _sure_starts(text: str, tokens: Tokens) -> set[int]:
    words, starts, ends = tokens.words, tokens.starts, tokens.ends
    found = set()
    for stop in [i for i, word in enumerate(words) if word in _STOPS and i]:
        after = stop + 1
        while after < len(words) and words[after] in _CLOSERS and tokens.glue[after]:
            after += 1
        if after == len(words) or tokens.glue[after] or not tokens.spellings[after][0].isupper():
            continue
        before = composed(tokens.spellings[stop - 1])
        may_be_abbreviation = before.isalpha() and len(before) < (3 if before.islower() else 5)
        may_be_title = words[stop] != "." and after > stop + 1
        if not (may_be_abbreviation or may_be_title):
            found.add(after)
    if "\n" in text:
        found.update(
            i for i in range(1, len(words)) if text.count("\n", ends[i - 1], starts[i]) > 1
        )
    return found


def _forced_cut(words: list[str], start: int) -> int:
    """Cut an overlong stretch after the strongest punctuation of its second half."""
    places = range(start + MAX_SEGMENT, start + MAX_SEGMENT // 2, -1)
    for marks in (_STOPS, {";", ":"}, {","}):
        for place in places:
            if words[place - 1] in marks:
                return place
    return places[0]
