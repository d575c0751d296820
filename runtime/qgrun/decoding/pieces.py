"""What records cost to decode, and cutting them into pieces of a steady cost.

The unit of cost is one question at beam 4. A cost is estimated from lengths alone, before any
work is done, so it can decide what runs first and what a server admits.
"""

import math
from collections.abc import Iterable, Iterator, Mapping

from msgspec import Struct

from qgrun.options import Options
from qgrun.results import Result
from qgrun.text.analysis.picking import TRIES_PER_ANSWER

Numbered = tuple[int, object]  # a record, and its number from 1
Rows = list[list[Result]]  # for each record

PIECE_RECORDS = 250
PIECE_COST = 256
SMALL_COST = 64  # a job that costs no more than this passes larger ones
_PIECE_SIZE = 1_000_000  # characters, in any field
_ITEM_SIZE = 32  # what an item of a list or a mapping counts for, besides its text
_TEXT, _CONTAINERS = (str, bytes), (list, tuple, Mapping)

_USUAL_BEAM = 4
_USUAL_MIN_LENGTH = 16  # a longer minimum makes every search longer than usual
_TOKENIZED_PER_QUESTION = 2000  # characters that cost as much as a question
_ANNOTATED_PER_QUESTION = 300  # the same, when all of a passage is read to pick its answers
_CHARACTERS_PER_ANSWER = 8  # ordinary prose has fewer answers than this allows


class Piece(Struct):
    """Records that are prepared together and come out together."""

    chunk: list[Numbered] = []
    cost: float = 0
    is_whole: bool = False  # whether it is known to be all of its job


def cut(records: Iterable[object], options: Options, first: int = 1) -> Iterator[Piece]:
    """Where a piece ends depends only on its own records, so a resumed job is cut the same way."""
    piece, size = Piece(), 0
    for number, record in enumerate(records, first):
        piece.chunk.append((number, record))
        piece.cost += cost_of(record, options)
        size += _size_of(record)
        if len(piece.chunk) == PIECE_RECORDS or piece.cost >= PIECE_COST or size >= _PIECE_SIZE:
            yield piece
            piece, size = Piece(), 0
    if piece.chunk:
        piece.is_whole = piece.chunk[0][0] == first
        yield piece


def cost_of(record: object, options: Options) -> float:
    search = max(options.beam / _USUAL_BEAM, 1) * max(options.min_length / _USUAL_MIN_LENGTH, 1)
    characters = _context_length(record)
    if _has_answer(record):
        return search + characters / _TOKENIZED_PER_QUESTION
    tried = TRIES_PER_ANSWER * most_rows(
        record, options
    )  # some picked answers are dropped after the search
    return tried * search + characters / _ANNOTATED_PER_QUESTION


def most_rows(record: object, options: Options) -> int:
    """How many rows a record is likely to give at most."""
    if _has_answer(record):
        return 1
    return min(options.max_answers, _context_length(record) // _CHARACTERS_PER_ANSWER + 1)


def _size_of(record: object) -> int:
    """The characters in a record, however nested, counted only as far as a piece's worth."""
    size, waiting = 0, [record]
    while waiting and size < _PIECE_SIZE:  # which also ends a walk round a cycle
        value = waiting.pop()
        if isinstance(value, _TEXT):
            size += len(value)
        elif isinstance(value, _CONTAINERS):
            size += _ITEM_SIZE * len(value)
            waiting += value.values() if isinstance(value, Mapping) else value
    return size


def _context_length(record: object) -> int:
    context = record.get("context") if isinstance(record, Mapping) else None
    return len(context) if isinstance(context, str) else 0


def _has_answer(record: object) -> bool:
    """Blanks count as no answer, as they do when the record is parsed."""
    answer = record.get("answer") if isinstance(record, Mapping) else None
    if isinstance(answer, str):
        return bool(answer.strip())
    if isinstance(answer, float):
        return math.isfinite(answer)
    return answer is not None
