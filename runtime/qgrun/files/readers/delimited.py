"""CSV and TSV, whether or not their writer quoted anything."""

import csv
import io
from collections.abc import Iterator
from itertools import islice

from qgrun.files.columns import Columns
from qgrun.files.formulas import unguarded
from qgrun.files.readers.table import TITLE_ROWS, Row, find_header, named_rows
from qgrun.files.whole import MAX_FILE


def read_delimited(text: str, name: str, columns: Columns, usual: str) -> Iterator[object]:
    """The delimiter is the one that gives the widest header; on a tie, the `usual` one."""
    csv.field_size_limit(MAX_FILE)
    lines = list(io.StringIO(text, newline=""))
    filled = ((i, line) for i, line in enumerate(lines) if line.strip(" \t,;\r\n"))
    first = list(islice(filled, TITLE_ROWS))
    headers = []
    for delimiter in dict.fromkeys(usual + ",;\t|"):
        top = list(_Splitter(lines[: first[-1][0] + 1] if first else [], delimiter).rows())
        index = find_header(top, columns)
        if index is not None:
            headers.append((delimiter, top[index]))
    if not headers:
        if first:
            raise columns.no_header(name, first[0][1].strip())
        return
    delimiter, header = max(headers, key=lambda found: len(found[1].filled()))
    rows = _Splitter(lines, delimiter, header).rows(header.line - 1)
    next(rows)  # the header, which may fill several lines
    for cells, fault in named_rows(header, rows, name, columns):
        yield columns.failed(cells, "invalid_record", fault) if fault else columns.record(cells)


class _Splitter:
    """Quotes mean what RFC 4180 says, except on a line where that cannot be what was meant."""

    def __init__(self, lines: list[str], delimiter: str, header: Row | None = None) -> None:
        self._lines, self._delimiter = lines, delimiter
        self._width = len(header.cells) if header else 0
        self._last_column = max(header.filled()) if header else None
        self._writer_quotes = bool(header and lines[header.line - 1].startswith('"'))

    def rows(self, start: int = 0) -> Iterator[Row]:
        """A quote that runs on from a line before `doomed` would end as badly as the last one did,
        so it is not followed, and no line is read more than twice."""
        lines, doomed = self._lines, 0
        while start < len(lines):
            stop = start + 1 if start < doomed else len(lines)
            reader = csv.reader(
                map(lines.__getitem__, range(start, stop)),
                delimiter=self._delimiter,
                strict=True,
                skipinitialspace=self._delimiter != "\t",
            )
            try:
                cells = next(reader)
            except csv.Error:
                cells = None
            stop = start + reader.line_num
            if cells is None or self._swallows_rows(lines[start:stop]):
                yield self._literal(start)
                start, doomed = start + 1, max(doomed, stop - 1)
                continue
            if any(cell.strip() for cell in cells):
                yield self._row(start, cells)
            start = stop

    def _swallows_rows(self, lines: list[str]) -> bool:
        """Whether a stray quote has run on to a later row's quote, such as the mark for inches.

        Lines of prose seldom have as many cells as the header: they have a space after a comma, and
        a tab only as an indent. Since "1,000" has no space, commas need a third line as evidence.
        """
        least = 2 if self._delimiter == "\t" else 3
        if len(lines) < least or self._width < 2 or self._writer_quotes:
            return False
        fits = [
            line.count(self._delimiter) + 1 == self._width
            and self._delimiter + " " not in line
            and not line.startswith("\t")
            for line in lines
        ]
        return fits[0] and sum(fits) >= least

    def _literal(self, index: int) -> Row:
        """The line's quotes as plain characters. In a CSV file they must pair up in each cell."""
        cells = self._lines[index].rstrip("\r\n").split(self._delimiter)
        row = self._row(index, cells)
        if self._delimiter == "\t":
            is_plain = len(cells) >= self._width
        else:
            is_plain = len(cells) == self._width and not any(x.count('"') % 2 for x in cells)
        if is_plain and not self._writer_quotes:
            return row
        return row._replace(fault=f"line {row.line}: a quote is misplaced or never closed")

    def _row(self, index: int, cells: list[str]) -> Row:
        row = Row(index + 1, dict(enumerate(map(unguarded, cells))))
        if self._last_column is not None and "".join(cells[self._last_column + 1 :]).strip():
            fault = "has more cells than the header; quote cells that hold the delimiter"
            return row._replace(fault=f"line {row.line} {fault}")
        return row
