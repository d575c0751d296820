"""JSON Lines, JSON arrays and SQuAD JSON."""

import io
import json
from collections.abc import Iterator
from typing import Any, BinaryIO

import msgspec

from qgrun.errors import QgError, RecordError
from qgrun.files.columns import Columns
from qgrun.files.whole import read_text

MAX_LINE = 32_000_000  # characters: room for the longest context, all in escapes
MAX_DEPTH = 64


class _Paragraph(msgspec.Struct):
    context: Any = None
    qas: list[dict[str, Any]] = []


class _Article(msgspec.Struct):
    paragraphs: list[_Paragraph]
    title: Any = None


def read_json_lines(file: BinaryIO, name: str, columns: Columns) -> Iterator[object]:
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
            try:
                yield checked(msgspec.json.decode(line), columns, where)
            except msgspec.DecodeError as error:
                yield RecordError("invalid_json", f"{where}: {error}")
            except UnicodeError:
                yield RecordError("invalid_json", f"{where} is not UTF-8; save the file as UTF-8")
            except RecursionError:
                yield _too_deep(where)


def read_json(file: BinaryIO, name: str, columns: Columns) -> Iterator[object]:
    try:
        document = json.loads(read_text(file, name), parse_constant=lambda _: None)
    except json.JSONDecodeError as error:
        hint = "; for a record on each line, pass --format jsonl" * (error.msg == "Extra data")
        raise QgError(f"{name}, line {error.lineno}: not valid JSON: {error.msg}{hint}") from error
    except (RecursionError, ValueError) as error:
        raise QgError(f"{name} is nested too deeply or holds a huge number") from error
    match document:
        case {"data": [{"paragraphs": _}, *_] as articles}:
            rows: Any = _squad_rows(articles, name)
        case {"data": list(rows)} | list(rows):
            pass
        case _:
            rows = [document]
    for number, row in enumerate(rows, 1):
        try:
            msgspec.json.encode(row)
            yield checked(row, columns, f"record {number}")
        except (UnicodeError, RecursionError) as error:
            yield RecordError("invalid_json", f"record {number}: {error}")


def checked(row: Any, columns: Columns, where: str) -> object:
    if not isinstance(row, dict):
        return RecordError("invalid_record", f"{where} is not an object with a context")
    level: list[Any] = [row]
    for _ in range(MAX_DEPTH):
        inner = (x.values() if isinstance(x, dict) else x for x in level)
        if not (level := [x for values in inner for x in values if isinstance(x, dict | list)]):
            return columns.record(row)
    return _too_deep(where)


def _too_deep(where: str) -> RecordError:
    return RecordError("invalid_json", f"{where} is nested over {MAX_DEPTH} levels deep")


def _squad_rows(articles: list[Any], name: str) -> Iterator[dict[str, Any]]:
    try:
        typed = msgspec.convert(articles, list[_Article])
    except msgspec.ValidationError as error:
        raise QgError(f"{name} is not SQuAD JSON: {error}") from error
    for article in typed:
        titled = {} if article.title is None else {"title": article.title}
        for paragraph in article.paragraphs:
            for qa in paragraph.qas or [{}]:
                yield titled | qa | {"context": paragraph.context}
