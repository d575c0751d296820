"""JSON Lines and JSON. Each value is a record, or holds records as SQuAD and MRQA do."""

import io
import json
import re
from collections.abc import Iterator
from typing import Any, BinaryIO

from qgrun.errors import QgError, RecordError
from qgrun.files.columns import Columns
from qgrun.files.json_text import loads
from qgrun.files.readers.nested import flattened
from qgrun.files.whole import read_text

MAX_LINE = 32_000_000  # characters: room for the longest context, all in escapes
MAX_DEPTH = 64

_NESTING = (dict, list)
_BAD_BYTE = re.compile("[\udc80-\udcff]")


def read_json_lines(file: BinaryIO, columns: Columns) -> Iterator[object]:
    buffered = io.BufferedReader(file)  # type: ignore[type-var]
    encoding = json.detect_encoding(buffered.peek(4)[:4])
    text = io.TextIOWrapper(buffered, encoding, "surrogateescape")
    for number, line in enumerate(iter(lambda: text.readline(MAX_LINE + 1), ""), 1):
        where = f"line {number}"
        if len(line) > MAX_LINE and not line.endswith("\n"):
            while line and not line.endswith("\n"):
                line = text.readline(1 << 20)
            yield RecordError("line_too_long", f"{where} is over {MAX_LINE:,} characters")
        elif line := line.lstrip("\ufeff").strip():  # files joined end to end keep their marks
            yield from _line_records(line, columns, where)


def _line_records(line: str, columns: Columns, where: str) -> Iterator[object]:
    try:
        value = loads(line)
    except json.JSONDecodeError as error:
        message = f"{where}, column {error.colno}: {error.msg}"
        if line[0] == "[" or line == "{":
            message += "; if the whole file is one JSON value, pass --format json"
        yield RecordError("invalid_json", message)
    except ValueError:
        yield RecordError("invalid_json", f"{where} holds a number with thousands of digits")
    except RecursionError:
        yield RecordError("invalid_json", _too_deep(where))
    else:
        if not line.isascii() and _BAD_BYTE.search(line):
            message = f"{where} is not UTF-8; save the file as UTF-8"
            yield columns.failed(value if isinstance(value, dict) else {}, "invalid_json", message)
        else:
            yield from (checked(row, columns, where) for row in flattened(value))


def read_json(file: BinaryIO, name: str, columns: Columns) -> Iterator[object]:
    try:
        document = loads(read_text(file, name))
    except json.JSONDecodeError as error:
        message = f"{name}, line {error.lineno}: not valid JSON: {error.msg}"
        if error.msg == "Extra data":
            message += "; for a record on each line, pass --format jsonl"
        raise QgError(message) from error
    except (RecursionError, ValueError) as error:
        raise QgError(f"{name} is nested too deeply or holds a huge number") from error
    match document:
        case {"data": list(values)} | list(values):
            pass
        case _:
            values = [document]
    rows = (row for value in values for row in flattened(value))
    for number, row in enumerate(rows, 1):
        yield checked(row, columns, f"record {number}")


def checked(row: Any, columns: Columns, where: str) -> object:
    """A parsed JSON value as a record, or the `RecordError` that stands for it."""
    if not isinstance(row, dict):
        return RecordError("invalid_record", f"{where} is not an object with a context")
    level: list[Any] = [row]
    for _ in range(MAX_DEPTH):
        inner = (x.values() if isinstance(x, dict) else x for x in level)
        level = [x for values in inner for x in values if isinstance(x, _NESTING)]
        if not level:
            return columns.record(row)
    return columns.failed(row, "invalid_json", _too_deep(where))


def _too_deep(where: str) -> str:
    return f"{where} is nested over {MAX_DEPTH} levels deep"
