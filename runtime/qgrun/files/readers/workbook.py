"""xlsx. Only the cells that exist are read, however far apart they lie."""

import warnings
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import closing
from itertools import islice
from typing import Any, BinaryIO

from qgrun.errors import QgError, RecordError, missing_extra, quoted
from qgrun.files.columns import Columns
from qgrun.files.readers.cells import Formatted, as_written
from qgrun.files.readers.table import TITLE_ROWS, Row, find_header, named_rows
from qgrun.files.whole import check_size
from qgrun.files.xlsx_text import continuation, is_full, unescaped

try:
    from openpyxl import load_workbook
    from openpyxl.cell.read_only import ReadOnlyCell
    from openpyxl.worksheet._reader import FORMULA_TAG, VALUE_TAG, WorkSheetParser
except ImportError as error:
    raise missing_extra(error, "tables") from error


class _Unusable(str):
    """The text of a cell that holds no value, and why."""

    reason: str


class _Sheet(WorkSheetParser):  # type: ignore[misc]
    """openpyxl's public readers fill in every empty cell and row, so this uses its parser."""

    def __init__(self, page: Any) -> None:
        book = page.parent
        formats = book.epoch, book._date_formats, book._timedelta_formats
        super().__init__(page._get_source(), page._shared_strings, True, *formats)
        self._page = page

    def rows(self) -> Iterator[Row]:
        with self.source:
            for line, cells in self.parse():
                if filled := {column: value for column, value in cells if value is not None}:
                    yield Row(line, filled)

    def parse_cell(self, element: Any) -> tuple[int, Any]:
        cell = ReadOnlyCell(self._page, **super().parse_cell(element))
        value, formula = cell.value, element.find(FORMULA_TAG)
        is_empty_text = element.get("t") == "str" and element.find(VALUE_TAG) is not None
        if value is None and formula is not None and not is_empty_text:
            value = _Unusable(f"={formula.text or ''}")
            value.reason = (
                f"the formula in {cell.coordinate} has no saved value; "
                "open the workbook in a spreadsheet program and save it"
            )
        elif value is not None and cell.data_type == "e":
            value = _Unusable(value)
            value.reason = f"{cell.coordinate} holds the error {quoted(value)}"
        elif not isinstance(value, str | None) and cell.number_format != "General":
            value = Formatted(value, cell.number_format)
        return cell.column - 1, value

    def merges(self) -> dict[tuple[int, int], int]:
        """The last row of each merged range, by its first row and column. Known after `rows`."""
        ranges = self.merged_cells.mergeCell if self.merged_cells else []
        return {(merged.min_row, merged.min_col - 1): merged.max_row for merged in ranges}


def read_workbook(
    file: BinaryIO, name: str, columns: Columns, sheet: str | None
) -> Iterator[object]:
    try:
        check_size(sum(part.file_size for part in zipfile.ZipFile(file).infolist()), name)
        with warnings.catch_warnings(action="ignore"):  # about styles that we never read
            book = load_workbook(file, read_only=True, data_only=True, keep_links=False)
            with closing(book):
                page, index = _choose(book, name, columns, sheet)
                parser = _Sheet(page)
                header, *rows = list(parser.rows())[index:]
    except QgError:
        raise
    except Exception as error:  # a damaged workbook makes openpyxl raise almost anything
        raise QgError(f"{name} is not a readable xlsx workbook: {error}") from error
    header = _joined(header, {})
    parts = _continuations(header)
    merges = {start: last for start, last in parser.merges().items() if start[1] in header.cells}
    whole = (_joined(row, parts) for row in _unmerged(rows, merges))
    for cells, _ in named_rows(header, whole, name, columns):
        yield _record(cells, columns)


def _choose(book: Any, name: str, columns: Columns, sheet: str | None) -> tuple[Any, int]:
    """The sheet with the passages, and which of its rows is the header."""
    pages = {page.title: page for page in book.worksheets}  # chart sheets are not among them
    if sheet is not None and sheet not in pages:
        raise QgError(
            f"{name} has no sheet of cells named {quoted(sheet)}, only {quoted(list(pages), 200)}"
        )
    tops = {
        title: list(islice(_Sheet(page).rows(), TITLE_ROWS))
        for title, page in pages.items()
        if sheet in (None, title)
    }
    headers = {title: find_header(top, columns) for title, top in tops.items()}
    found = {title: index for title, index in headers.items() if index is not None}
    if not found:
        firsts = (list(top[0].cells.values()) for top in tops.values() if top)
        raise columns.no_header(name, next(firsts, []))
    if len(found) > 1:
        raise QgError(f"{name} has passages on {quoted(list(found), 200)}; pick one with --sheet")
    title, index = found.popitem()
    return pages[title], index


def _unmerged(rows: Iterable[Row], merges: dict[tuple[int, int], int]) -> Iterator[Row]:
    """A cell that is merged with those below it belongs to each of their rows."""
    above: dict[int, tuple[int, Any]] = {}  # a column's merged value, after its last row
    for row in rows:
        above = {i: merged for i, merged in above.items() if merged[0] >= row.line}
        yield Row(row.line, row.cells | {i: value for i, (_, value) in above.items()})
        for i, value in row.cells.items():
            if (row.line, i) in merges:
                above[i] = merges[row.line, i], value


def _continuations(header: Row) -> dict[int, list[int]]:
    """For a column such as `context`, the columns `context (2)`, `context (3)` and so on."""
    places = {name: i for i, name in header.cells.items() if isinstance(name, str)}
    parts: dict[int, list[int]] = {}
    for name, i in places.items():
        while (following := continuation(name, len(parts.get(i, ())) + 2)) in places:
            parts.setdefault(i, []).append(places[following])
    return parts


def _joined(row: Row, parts: dict[int, list[int]]) -> Row:
    cells = dict(row.cells)
    for i, following in parts.items():
        pieces = [cells.get(i)]
        for j in following:
            if is_full(pieces[-1]) and isinstance(cells.get(j), str):
                pieces.append(cells.pop(j))
        if len(pieces) > 1:
            cells[i] = "".join(map(str, pieces))
    return Row(row.line, {i: unescaped(x) if type(x) is str else x for i, x in cells.items()})


def _record(cells: dict[str, Any], columns: Columns) -> object:
    record = columns.record(cells)
    if isinstance(record, RecordError):
        return record
    for field in ("context", "answer", "answer_start", "end", "path"):
        if isinstance(cell := record.get(field), _Unusable):
            return columns.failed(cells, "invalid_record", cell.reason)
    return as_written({k: str(x) if isinstance(x, _Unusable) else x for k, x in record.items()})
