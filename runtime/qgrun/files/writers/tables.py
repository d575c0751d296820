"""CSV, TSV, xlsx and Parquet. Each reads its rows twice, the first time to find the columns."""

import csv
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

from qgrun.errors import QgError
from qgrun.files.columns import MAX_COLUMNS
from qgrun.files.formulas import guarded
from qgrun.files.json_text import dumps, well_formed
from qgrun.files.xlsx_text import escaped, in_cells

Row = dict[str, Any]
Rows = Callable[[], Iterator[Row]]
Order = Callable[[Iterable[str]], list[str]]  # of the columns, given as they first occur

_SHEET_ROWS = 1_048_575
_BATCH_ROWS = 1024
_BATCH_BYTES = 8 << 20


def write_delimited(rows: Rows, out: Path, delimiter: str = ",", order: Order = list) -> None:
    """With a byte-order mark, which Excel needs to read UTF-8. Quoting all text keeps a cell whole
    in a spreadsheet that expects another delimiter."""
    names = _names(map(well_formed, rows()), order)
    with out.open("w", encoding="utf-8-sig", newline="") as file:
        table = csv.writer(file, delimiter=delimiter, quoting=csv.QUOTE_NONNUMERIC)
        table.writerow(map(guarded, names))
        for row in map(well_formed, rows()):
            cells = (_cell(row.get(name)) for name in names)
            table.writerow(guarded(cell) if isinstance(cell, str) else cell for cell in cells)


def write_workbook(rows: Rows, out: Path, order: Order = list) -> None:
    import openpyxl

    def cell(sheet: Any, value: Any) -> Any:
        if not isinstance(value, str):
            return value
        text = openpyxl.cell.WriteOnlyCell(sheet, value)
        text.data_type = "s"  # never a formula or an error code
        return text

    def new_sheet(title: str) -> Any:
        sheet = book.create_sheet(title)
        sheet.append([cell(sheet, escaped(name)) for name in names])
        return sheet

    names = _names(map(_fitted, rows()), order)
    book = openpyxl.Workbook(write_only=True)
    sheet = new_sheet("questions")
    for number, row in enumerate(map(_fitted, rows())):
        if number and number % _SHEET_ROWS == 0:
            sheet = new_sheet(f"questions {number // _SHEET_ROWS + 1}")
        sheet.append([cell(sheet, row.get(name)) for name in names])
    book.save(out)


def write_parquet(rows: Rows, out: Path, order: Order = list) -> None:
    """A column whose values share no Arrow type is written as text."""
    import pyarrow as pa

    types = dict.fromkeys(_names(map(well_formed, rows()), order), pa.null())
    as_text: set[str] = set()
    for batch in _batches(rows()):
        for name in types.keys() - as_text:
            try:
                found = pa.array([row.get(name) for row in batch])
                schemas = [pa.schema({name: kind}) for kind in (types[name], found.type)]
                types[name] = pa.unify_schemas(schemas, promote_options="permissive")[0].type
            except (pa.ArrowException, OverflowError):
                as_text.add(name)
            if str(types[name]).count(":") > MAX_COLUMNS:  # each key of an object is a column
                as_text.add(name)
    as_text |= {name for name, kind in types.items() if "struct<>" in str(kind)}

    def with_text(row: Row) -> Row:
        return row | {name: str(_cell(row[name])) for name in as_text if row.get(name) is not None}

    schema = pa.schema(types | dict.fromkeys(as_text, pa.string()))
    write_typed(map(with_text, map(well_formed, rows())), out, schema)


def write_typed(rows: Iterable[Row], out: Path, schema: Any) -> None:
    import pyarrow as pa
    import pyarrow.parquet

    with pyarrow.parquet.ParquetWriter(out, schema) as table:
        for batch in _batches(rows):
            try:
                table.write_table(pa.Table.from_pylist(batch, schema))
            except pa.ArrowInvalid as error:
                raise QgError(f"Parquet cannot hold a value: {error}") from error


def _batches(rows: Iterable[Row]) -> Iterator[list[Row]]:
    batch: list[Row] = []
    size = 0
    for row in map(well_formed, rows):
        batch.append(row)
        size += len(dumps(row))
        if len(batch) == _BATCH_ROWS or size >= _BATCH_BYTES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _names(rows: Iterable[Row], order: Order) -> list[str]:
    names = order(dict.fromkeys(name for row in rows for name in row))
    if len(names) > MAX_COLUMNS:
        raise QgError(f"the rows have {len(names):,} fields, and a table may have {MAX_COLUMNS:,}")
    return names


def _cell(value: Any) -> Any:
    return dumps(value).decode() if isinstance(value, dict | list | tuple) else value


def _fitted(row: Row) -> Row:
    """A row as a workbook's cells. Integers that a cell would round become text."""
    fitted: Row = {}
    for name, value in well_formed(row).items():
        value = str(value) if isinstance(value, int) and abs(value) >= 10**15 else _cell(value)
        if isinstance(value, str):
            fitted |= in_cells(name, value)
        else:
            fitted[name] = value
    return fitted
