"""CSV, TSV, xlsx and Parquet."""

import csv
import io
import re
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from itertools import chain, islice
from typing import Any, BinaryIO

from qgrun.errors import QgError, RecordError, missing_extra, quoted
from qgrun.files.columns import Columns
from qgrun.files.formulas import unguarded
from qgrun.files.whole import MAX_FILE, check_size, read_text

_TITLE_ROWS = 20  # how far down the header may be

Row = tuple[int, Sequence[Any] | RecordError]  # with the number of its first line


def read_delimited(file: BinaryIO, name: str, columns: Columns) -> Iterator[object]:
    """The delimiter is the one that gives the widest header naming the passages' column."""
    csv.field_size_limit(MAX_FILE)
    lines = list(io.StringIO(read_text(file, name), newline=""))

    def width(delimiter: str) -> int:
        found = _header(_split(lines[:_TITLE_ROWS], delimiter), columns)
        return len(found[1]) if found else 0

    delimiter = max("\t,;" if ".tsv" in name.lower() else ",;\t", key=width)
    rows = _split(lines, delimiter)
    if header := _header(rows, columns):
        yield from _records(header, rows, name, columns)
    elif first := next((line.strip() for line in lines if line.strip()), None):
        raise columns.no_header(name, first)


def read_workbook(
    file: BinaryIO, name: str, columns: Columns, sheet: str | None
) -> Iterator[object]:
    try:
        import openpyxl
    except ImportError as error:
        raise missing_extra(error, "tables") from error
    try:
        check_size(sum(part.file_size for part in zipfile.ZipFile(file).infolist()), name)
        with closing(openpyxl.load_workbook(file, read_only=True, data_only=True)) as book:
            yield from _sheet_records(book, name, columns, sheet)
    except (zipfile.BadZipFile, KeyError, ValueError, SyntaxError) as error:
        raise QgError(f"{name} is not a readable xlsx workbook: {error}") from error


def read_parquet(file: BinaryIO, name: str, columns: Columns) -> Iterator[object]:
    try:
        import pyarrow
        import pyarrow.parquet
    except ImportError as error:
        raise missing_extra(error, "tables") from error
    try:
        table = pyarrow.parquet.ParquetFile(file)
        names = table.schema_arrow.names
        if not columns.is_header(names):
            raise columns.no_header(name, names)
        columns.check_header(names, name)
        for batch in table.iter_batches(256):
            yield from map(columns.record, batch.to_pylist())
    except (pyarrow.ArrowException, ValueError) as error:
        raise QgError(f"{name} is not a readable Parquet file: {error}") from error


def _split(lines: list[str], delimiter: str) -> Iterator[Row]:
    """After a fault, reading starts again on the next line, so a stray quote costs one row."""
    start = 0
    while start < len(lines):
        first, rest = start, map(lines.__getitem__, range(start, len(lines)))
        reader = csv.reader(
            rest, delimiter=delimiter, strict=True, skipinitialspace=delimiter != "\t"
        )
        try:
            for cells in reader:
                yield start + 1, [unguarded(cell) for cell in cells]
                start = first + reader.line_num
        except csv.Error as error:
            start += 1
            message = f"line {start}: a quote is misplaced or never closed ({error})"
            yield start, RecordError("invalid_record", message)


def _sheet_records(book: Any, name: str, columns: Columns, sheet: str | None) -> Iterator[object]:
    if sheet is not None and sheet not in book.sheetnames:
        raise QgError(f"{name} has no sheet {quoted(sheet)}, only {quoted(book.sheetnames, 200)}")
    tables, first = {}, None
    for page in book.worksheets if sheet is None else [book[sheet]]:
        page.reset_dimensions()  # some writers state a wrong size
        rows = enumerate(([_value(cell) for cell in row] for row in page.iter_rows()), 1)
        top = list(islice(rows, 1))
        first = first or (top and top[0][1])
        every = chain(top, rows)
        if header := _header(every, columns):
            tables[page.title] = header, every
    if not tables:
        raise columns.no_header(name, first)
    if len(tables) > 1:
        raise QgError(f"{name} has passages on {quoted(list(tables), 200)}; pick one with --sheet")
    yield from _records(*tables.popitem()[1], name, columns)


def _value(cell: Any) -> Any:
    if isinstance(cell.value, str):  # control characters are stored as _xHHHH_
        return re.sub(r"_x(00[01][0-9A-F]|FFF[EF])_", lambda m: chr(int(m[1], 16)), cell.value)
    if isinstance(cell.value, int | float) and cell.number_format.endswith("%"):
        return f"{100 * cell.value:.10g}%"
    return cell.value


def _header(rows: Iterable[Row], columns: Columns) -> tuple[int, Sequence[Any]] | None:
    for line, cells in islice(rows, _TITLE_ROWS):
        if not isinstance(cells, RecordError) and columns.is_header(cells):
            return line, cells
    return None


def _records(
    header: tuple[int, Sequence[Any]], rows: Iterable[Row], name: str, columns: Columns
) -> Iterator[object]:
    named = {i: str(cell).strip() for i, cell in enumerate(header[1]) if not _is_blank(cell)}
    columns.check_header(list(named.values()), f"{name}, line {header[0]}")
    for line, cells in rows:
        if isinstance(cells, RecordError):
            yield cells
            continue
        filled = {i: cell for i, cell in enumerate(cells) if not _is_blank(cell)}
        if filled and max(filled) > max(named):
            yield RecordError(
                "invalid_record",
                f"line {line} has more cells than the header; quote cells that hold the delimiter",
            )
        elif filled:
            unnamed = {f"column_{i + 1}": cell for i, cell in filled.items() if i not in named}
            yield columns.record(unnamed | {key: filled.get(i) for i, key in named.items()})


def _is_blank(cell: object) -> bool:
    return cell is None or (isinstance(cell, str) and not cell.strip())
