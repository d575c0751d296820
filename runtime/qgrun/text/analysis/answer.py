"""Find an answer in its passage."""

import html
import re
import unicodedata
from array import array
from bisect import bisect_right
from collections.abc import Iterator
from decimal import Decimal
from functools import lru_cache
from itertools import chain

from msgspec import Struct

from qgrun.errors import RecordError, quoted
from qgrun.text.analysis.tokens import plain_quotes

Span = tuple[int, int]

_NUMBER = re.compile(r"[0-9]{1,20}(?:,[0-9]{3}(?![0-9])){0,6}(?:\.[0-9]{1,20})?")
_HYPHEN = r"(?:[-\u00ad\u2010\u2011]|&shy;)"
_BROKEN_WORD = re.compile(rf"\w{_HYPHEN}\s")
_PIECES = r"""
      (?P<plain>[!-%'-,.-_a-~]++(?:[ ][!-%'-,.-_a-~]++)*+)  # ASCII that folds letter for letter
    | (?P<space>(?:\s|&nbsp;|&\#160;)++)
    | &(?:amp;)?\#?[0-9A-Za-z]{1,31};
    | .
"""
_PIECE = re.compile(_PIECES, re.VERBOSE)
_PIECE_OR_JOINT = re.compile(
    rf"""
      (?P<joint>(?<=[^\W\d]){_HYPHEN}\s*+(?=[^\W\d]) | (?<=\w[-\u2010\u2011])\s++)
    | {_PIECES}""",
    re.VERBOSE,
)


class Located(Struct, frozen=True):
    """The answer is `context[start:end]`."""

    start: int
    end: int
    warning: str | None = None


def locate(context: str, answer: str, offset: int | None = None) -> Located:
    """Trust `offset` if the answer is there, else take the nearest or first whole-word match.

    When nothing is exact, these are forgiven: case, white space, quote style, Unicode composition,
    HTML entities, and the hyphen of a word that is broken over two lines.
    """
    if offset is not None:
        offset += len(answer) - len(answer.lstrip())
    answer = _as_written(context, answer.strip(), offset)
    if offset is not None and offset >= 0:
        if context.startswith(answer, offset):
            return Located(offset, offset + len(answer))
        nearby = context[offset : offset + 10 * len(answer) + 64]
        for start, end in _loose_matches(nearby, answer):
            if start == 0:
                return Located(offset, offset + end)

    matches: Iterator[Span] = ((i, i + len(answer)) for i in _occurrences(context, answer))
    if (first := next(matches, None)) is None:
        matches = _loose_matches(context, answer)
        first = next(matches, None)
    if first is None:
        raise RecordError("answer_not_found", f"the answer {quoted(answer)} is not in the context")
    matches = chain([first], matches)
    if offset is not None:
        start, end = min(matches, key=lambda match: abs(match[0] - offset))
        return Located(start, end, f"the answer is not at {offset}; used the nearest, at {start}")
    (start, end), count = _first_whole_word(context, matches)
    if count == 1:
        return Located(start, end)
    warning = f"the answer occurs {count} times; used the first (set answer_start)"
    return Located(start, end, warning)


def _as_written(context: str, answer: str, offset: int | None) -> str:
    """Undo a spreadsheet's rewriting of a number: 1000 for "1,000", or 3.5 for "3.50"."""
    if not _NUMBER.fullmatch(answer):
        return answer
    there = _NUMBER.match(context, offset) if offset is not None and offset >= 0 else None
    if there and there[0] == answer:
        return answer
    value = Decimal(answer.replace(",", ""))
    same = (m for m in _NUMBER.finditer(context) if Decimal(m[0].replace(",", "")) == value)
    best = min(same, key=lambda m: (m.start() != offset, m[0] != answer), default=None)
    if best is None or (offset not in (None, best.start()) and context.startswith(answer, offset)):
        return answer
    return best[0]


def _occurrences(text: str, part: str) -> Iterator[int]:
    """Overlapping ones too, in linear time: where they repeat at one step, as "aaa" does in
    "aaaaa", only the characters that the step adds are compared."""
    found = text.find(part) if part else -1
    added = ""
    while found >= 0:
        yield found
        if added and text.startswith(added, found + len(part)):
            found += len(added)
        else:
            last, found = found, text.find(part, found + 1)
            added = part[last - found :] if 0 < found - last < len(part) else ""


def _loose_matches(context: str, answer: str) -> Iterator[Span]:
    """Hyphens are overlooked last of all, and only if a word is broken after one."""
    patterns = [_PIECE]
    if _BROKEN_WORD.search(context) or _BROKEN_WORD.search(answer):
        patterns.append(_PIECE_OR_JOINT)
    for pattern in patterns:
        folded, part = _Folded(context, pattern), _Folded(answer, pattern).text
        if part in folded.text:
            for i in _occurrences(folded.text, part):
                yield folded.origin(i)[0], folded.origin(i + len(part) - 1)[1]
            return


class _Folded:
    """A text without forgivable differences, and where each of its pieces came from."""

    def __init__(self, text: str, pattern: re.Pattern[str]) -> None:
        pieces = []
        self._starts, self._origins, self._is_plain = array("q"), array("q"), bytearray()
        length = 0
        for found in pattern.finditer(text):
            match found.lastgroup:
                case "plain":
                    piece = found[0].lower()
                case "space":
                    piece = " "
                case "joint":
                    piece = ""
                case _:
                    piece = _fold(found[0])
            pieces.append(piece)
            self._starts.append(length)
            self._origins.append(found.start())
            self._is_plain.append(found.lastgroup == "plain")
            length += len(piece)
        self._origins.append(len(text))
        self.text = "".join(pieces)

    def origin(self, index: int) -> Span:
        """The characters that became `text[index]`."""
        piece = bisect_right(self._starts, index) - 1
        if self._is_plain[piece]:
            start = self._origins[piece] + index - self._starts[piece]
            return start, start + 1
        return self._origins[piece], self._origins[piece + 1]


@lru_cache(maxsize=4096)
def _fold(piece: str) -> str:
    """A character, or an entity that may have been escaped twice."""
    character = html.unescape(html.unescape(piece))
    return unicodedata.normalize("NFD", plain_quotes(character).casefold())


def _first_whole_word(text: str, matches: Iterator[Span]) -> tuple[Span, int]:
    """The first of the whole words and their number; failing those, the same of the others."""
    firsts: dict[bool, Span] = {}
    counts = {True: 0, False: 0}
    for match in matches:
        is_whole = is_whole_word(text, *match)
        firsts.setdefault(is_whole, match)
        counts[is_whole] += 1
    best = max(firsts)
    return firsts[best], counts[best]


def is_whole_word(text: str, start: int, end: int) -> bool:
    before, after = text[max(start - 1, 0) : start], text[end : end + 1]
    return not (before.isalnum() or after.isalnum())
