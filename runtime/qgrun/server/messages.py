"""From a request's bytes to the work that it asks for, and from results to a reply's bytes."""

import math
from dataclasses import dataclass
from typing import Any

import msgspec

from qgrun.decoding.pieces import cost_of, most_rows
from qgrun.errors import OptionError, quoted
from qgrun.files import json_text
from qgrun.files.columns import Columns
from qgrun.files.readers.json_formats import checked
from qgrun.generator import Generator, settled_options
from qgrun.options import DECLARED
from qgrun.results import Result
from qgrun.server.admission import Limits, Refusal, too_large

# Parsing holds the GIL throughout, and an empty list takes twenty times its bytes in memory.
_BYTES_PER_VALUE = 16
_MIN_VALUES = 1 << 19
_ROW_BYTES = 600  # our own fields, with a path
_ALTERNATIVE_BYTES = 150


class _Body(msgspec.Struct, forbid_unknown_fields=True):
    records: list[Any]
    options: dict[str, Any] = {}


@dataclass(frozen=True, slots=True)
class Order:
    """A request that is within the limits, with estimates of what it will take."""

    records: list[Any]
    changes: dict[str, Any]
    cost: int
    reply_bytes: int


def read_order(body: bytes, generator: Generator, limits: Limits) -> Order:
    asked = _parsed(body, max(limits.request_bytes // _BYTES_PER_VALUE, _MIN_VALUES))
    if len(asked.records) > limits.records:
        raise too_large(f"a request may hold {limits.records:,} records")
    if unknown := sorted(asked.options.keys() - DECLARED.keys()):  # such as "self"
        raise Refusal(400, "invalid_option", f"no option named {quoted(unknown[0])}")
    try:
        options = settled_options(generator, asked.options)
    except OptionError as error:
        raise Refusal(400, "invalid_option", str(error)) from error
    columns = Columns()
    records = [checked(x, columns, f"record {n}") for n, x in enumerate(asked.records, 1)]

    cost = math.ceil(sum(cost_of(record, options) for record in records))
    if cost > limits.cost:
        raise too_large(
            f"this is the work of about {cost:,} questions and the limit is {limits.cost:,}; "
            "split the request, or lower beam or max_answers"
        )
    added = _ROW_BYTES + _ALTERNATIVE_BYTES * options.n_best
    size = sum(most_rows(x, options) * (len(json_text.dumps(x)) + added) for x in records)
    if size > limits.reply_bytes:
        raise _reply_too_large(limits)
    return Order(records, asked.options, cost, size)


def write_reply(results: list[Result], limits: Limits) -> bytes:
    """A row at a time, so that a reply which outgrows its estimate is refused before it is held."""
    rows, size = [], 0
    for result in results:
        rows.append(json_text.dumps(result.to_dict()))
        size += len(rows[-1]) + 1
        if size > limits.reply_bytes:
            raise _reply_too_large(limits)
    return b'{"results":[%b]}' % b",".join(rows)


def _parsed(body: bytes, most_values: int) -> _Body:
    if sum(map(body.count, b",[{")) > most_values:
        raise too_large(f"a request may hold {most_values:,} commas and opening brackets")
    try:
        return msgspec.convert(json_text.loads(body.decode("utf-8-sig")), _Body)
    except (ValueError, RecursionError, msgspec.ValidationError) as error:
        raise Refusal(400, "invalid_request", f'expected {{"records": [...]}}: {error}') from error


def _reply_too_large(limits: Limits) -> Refusal:
    return too_large(
        f"the reply could pass the limit of {limits.reply_bytes:,} bytes, since every row repeats "
        "its record; split the request or its passages, or lower max_answers"
    )
