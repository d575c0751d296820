"""Find an answer in its passage."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from functools import lru_cache

from qgrun.errors import RecordError, quoted
from qgrun.text.analysis.tokens import plain_quotes

_NUMBER = re.compile(r"[0-9]{1,20}(?:,[0-9]{3}(?![0-9])){0,6}(?:\.[0-9]{1,20})?")


@dataclass(frozen=True, slots=True)
class Located:
    """The answer is `context[start:end]`."""

    start: int
    end: int
    warning: str | None = None


def locate(context: str, answer: str, offset: int | None = None) -> Located:
    """Trust `offset` if the answer is there, else take the nearest or first whole-word match.

    Case, white space, quote style and Unicode composition are forgiven when nothing is exact.
    """
    if offset is not None:
        offset += len(answer) - len(answer.lstrip())
    answer = _as_written(context, answer.strip(), offset)
    if offset is not None and offset >= 0:
        if context.startswith(answer, offset):
            return Located(offset, offset + len(answer))
        nearby = _loose_matches(context[offset : offset + 4 * len(answer) + 16], answer)
        if nearby and nearby[0][0] == 0:
            return Located(offset, offset + nearby[0][1])

    matches = [(i, i + len(answer)) for i in _occurrences(context, answer)]
    matches = matches or _loose_matches(context, answer)
    if not matches:
        raise RecordError("answer_not_found", f"the answer {quoted(answer)} is not in the context")
    if offset is not None:
        start, end = min(matches, key=lambda match: abs(match[0] - offset))
        return Located(start, end, f"the answer is not at {offset}; used the nearest, at {start}")
    matches = [match for match in matches if _is_whole_word(context, *match)] or matches
    start, end = matches[0]
    if len(matches) == 1:
        return Located(start, end)
    return Located(
        start, end, f"the answer occurs {len(matches)} times; used the first (set answer_start)"
    )


def _as_written(context: str, answer: str, offset: int | None) -> str:
    """Undo a spreadsheet's rewriting of a number: 1000 for "1,000", or 3.5 for "3.50"."""
    if not _NUMBER.fullmatch(answer):
        return answer
    value = Decimal(answer.replace(",", ""))
    same = [m for m in _NUMBER.finditer(context) if Decimal(m[0].replace(",", "")) == value]
    best = min(same, key=lambda m: (m.start() != offset, m[0] != answer), default=None)
    if best is None or (offset not in (None, best.start()) and context.startswith(answer, offset)):
        return answer
    return best[0]


def _occurrences(text: str, part: str) -> Iterator[int]:
    found = text.find(part) if part else -1
    while found >= 0:
        yield found
        found = text.find(part, found + 1)


def _loose_matches(context: str, answer: str) -> list[tuple[int, int]]:
    text, origins = _folded(context)
    part = _folded(answer)[0]
    return [(origins[i], origins[i + len(part) - 1] + 1) for i in _occurrences(text, part)]


def _folded(text: str) -> tuple[str, list[int]]:
    """The text without forgivable differences, and where each of its characters came from."""
    pieces = []
    origins = []
    for match in re.finditer(r"(\s+)|.", text):
        piece = " " if match[1] else _fold(match[0])
        pieces.append(piece)
        origins += [match.start()] * len(piece)
    return "".join(pieces), origins


@lru_cache(maxsize=4096)
def _fold(character: str) -> str:
    return unicodedata.normalize("NFD", plain_quotes(character).casefold())


def _is_whole_word(text: str, start: int, end: int) -> bool:
    before, after = text[max(start - 1, 0) : start], text[end : end + 1]
    return not (before.isalnum() or after.isalnum())
