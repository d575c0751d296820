"""Turning a job's JSON Lines into the format that the output's extension names."""

import csv
import gzip
import re
import shutil
from collections.abc import Callable, Iterator
from functools import partial
from importlib import import_module
from itertools import groupby, islice
from pathlib import Path
from typing import Any

import msgspec

from qgrun.errors import QgError, missing_extra
from qgrun.files.formulas import guarded
from qgrun.results import OUTPUT_FIELDS

Row = dict[str, Any]
Writer = Callable[[Path, Path], None]  # from the JSON Lines, to the destination

_CELL_CHARACTERS = 32_767
_SHEET_ROWS = 1_048_575


def writer_for(path: Path) -> Writer | None:
    """None for JSON Lines, which needs no converting. Fails now, not after hours of decoding."""
    writers: dict[str, Writer | None] = {
        ".jsonl": None,
        ".ndjson": None,
        ".jsonl.gz": _write_gzip,
        ".json": _write_squad,
        ".csv": partial(_write_delimited, ","),
        ".tsv": partial(_write_delimited, "\t"),
        ".xlsx": _write_workbook,
        ".parquet": _write_parquet,
    }
    extension = next((known for known in writers if path.name.lower().endswith(known)), None)
    if extension is None:
        raise QgError(f"cannot tell the format of {path}; end its name in {', '.join(writers)}")
    if library := {".xlsx": "openpyxl", ".parquet": "pyarrow"}.get(extension):
        try:
            import_module(library)
        except ImportError as error:
            raise missing_extra(error, "tables") from error
    return writers[extension]


def _rows(lines: Path) -> Iterator[Row]:
    with lines.open("rb") as file:
        yield from map(msgspec.json.decode, file)


def _names(rows: Iterator[Row]) -> list[str]:
    """The usual output fields, those others that occur, and then the input's own columns."""
    seen = dict.fromkeys(name for row in rows for name in row)
    ours = [name for i, name in enumerate(OUTPUT_FIELDS) if i < 8 or name in seen]
    return list(dict.fromkeys([*ours, *seen]))


def _cell(value: Any) -> Any:
    return msgspec.json.encode(value).decode() if isinstance(value, dict | list) else value


def _write_gzip(lines: Path, out: Path) -> None:
    with lines.open("rb") as file, gzip.open(out, "wb", compresslevel=6) as packed:
        shutil.copyfileobj(file, packed)


def _write_squad(lines: Path, out: Path) -> None:
    """SQuAD 1.1, which has no place for failed records: they are listed under `errors`."""
    encode = msgspec.json.encode
    asked = (row for row in _rows(lines) if "error" not in row)
    with out.open("wb") as file:
        file.write(b'{"version":"1.1","data":[')
        for a, (title, article) in enumerate(groupby(asked, lambda row: row.get("title"))):
            file.write(b"," * bool(a) + b'{"title":%b,"paragraphs":[' % encode(str(title or "")))
            for p, (context, rows) in enumerate(groupby(article, lambda row: row["context"])):
                qas = [
                    {
                        "id": row["question_id"],
                        "question": row["question"],
                        "answers": [{"text": row["answer"], "answer_start": row["answer_start"]}],
                    }
                    for row in rows
                ]
                file.write(b"," * bool(p) + encode({"context": context, "qas": qas}))
            file.write(b"]}")
        file.write(b'],"errors":%b}\n' % encode([row for row in _rows(lines) if "error" in row]))


def _write_delimited(delimiter: str, lines: Path, out: Path) -> None:
    """With a byte-order mark, which Excel needs to read UTF-8. Quoting all text keeps a cell whole
    in a spreadsheet that expects another delimiter."""
    names = _names(_rows(lines))
    with out.open("w", encoding="utf-8-sig", newline="") as file:
        table = csv.writer(file, delimiter=delimiter, quoting=csv.QUOTE_NONNUMERIC)
        table.writerow(map(guarded, names))
        for row in _rows(lines):
            cells = (_cell(row.get(name)) for name in names)
            table.writerow(guarded(cell) if isinstance(cell, str) else cell for cell in cells)


def _write_workbook(lines: Path, out: Path) -> None:
    import openpyxl

    def cell(sheet: Any, value: Any) -> Any:
        if not isinstance(value, str):
            return value
        text = openpyxl.cell.WriteOnlyCell(sheet, value)
        text.data_type = "s"  # never a formula or an error code
        return text

    names = _names(map(_fitted, _rows(lines)))
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet("questions")
    header = [_escaped(name) for name in names]
    sheet.append([cell(sheet, name) for name in header])
    for number, row in enumerate(map(_fitted, _rows(lines))):
        if number and number % _SHEET_ROWS == 0:
            sheet = book.create_sheet(f"questions {number // _SHEET_ROWS + 1}")
            sheet.append([cell(sheet, name) for name in header])
        sheet.append([cell(sheet, row.get(name)) for name in names])
    book.save(out)


def _fitted(row: Row) -> Row:
    """Text too long for a cell goes on in `name (2)`, and so on. Long integers become text."""
    fitted = {}
    for name, value in row.items():
        value = str(value) if isinstance(value, int) and abs(value) >= 10**15 else _cell(value)
        fitted[name] = value
        if isinstance(value, str):
            value = _escaped(value)
            for part, start in enumerate(range(0, len(value), _CELL_CHARACTERS), 1):
                fitted[name + f" ({part})" * (part > 1)] = value[start : start + _CELL_CHARACTERS]
    return fitted


def _escaped(text: str) -> str:
    """XML cannot hold these characters; Excel reads _xHHHH_ back as them."""
    return re.sub("[\0-\x08\x0b-\x1f\ufffe\uffff]", lambda m: f"_x{ord(m[0]):04X}_", text)


def _write_parquet(lines: Path, out: Path) -> None:
    """A column whose values share no Arrow type is written as text."""
    import pyarrow as pa
    import pyarrow.parquet

    def batches() -> Iterator[list[Row]]:
        rows = _rows(lines)
        return iter(lambda: list(islice(rows, 4096)), [])

    types = dict.fromkeys(_names(_rows(lines)), pa.null())
    as_text: set[str] = set()
    for batch in batches():
        for name in types.keys() - as_text:
            try:
                both = types[name], pa.array([row.get(name) for row in batch]).type
                schemas = [pa.schema({name: kind}) for kind in both]
                types[name] = pa.unify_schemas(schemas, promote_options="permissive")[0].type
            except (pa.ArrowException, OverflowError):
                as_text.add(name)
    as_text |= {name for name, kind in types.items() if "struct<>" in str(kind)}
    schema = pa.schema(types | dict.fromkeys(as_text, pa.string()))
    with pyarrow.parquet.ParquetWriter(out, schema) as table:
        for batch in batches():
            for row in batch:
                row |= {
                    name: str(_cell(row[name])) for name in as_text if row.get(name) is not None
                }
            table.write_table(pa.Table.from_pylist(batch, schema))
