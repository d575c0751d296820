"""What CSV files and worksheets share: finding the header, and making records of the rows."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from qgrun.files.answers import is_blank
from qgrun.files.columns import Columns

TITLE_ROWS = 20  # how far down the header may be


class Row(NamedTuple):
    line: int
    cells: dict[int, Any]  # by column, from 0; an empty cell may be absent
    fault: str | None = None

    def filled(self) -> dict[int, Any]:
        return {i: cell for i, cell in self.cells.items() if not is_blank(cell)}


def find_header(top: Sequence[Row], columns: Columns) -> int | None:
    """The index of the row that names the passages' column, and the most other fields.

    A title such as "Context" names that column too, and loses to a header right below it.
    """
    best, most = None, 0
    for index, row in enumerate(top):
        fields = columns.fields_among(row.cells.values())
        if "context" not in fields:
            continue
        is_below_title = best == index - 1 and len(row.filled()) >= len(top[index - 1].filled())
        if len(fields) > most or (len(fields) == most and is_below_title):
            best, most = index, len(fields)
    return best


def named_rows(
    header: Row, rows: Iterable[Row], name: str, columns: Columns
) -> Iterator[tuple[dict[str, Any], str | None]]:
    """Each row's cells by name, and its fault. A cell under no name goes in `column_N`."""
    heading = header.filled()
    names = {i: str(cell).strip() for i, cell in heading.items()}
    columns.check_header(list(names.values()), f"{name}, line {header.line}")
    for row in rows:
        filled = row.filled()
        if row.fault or (filled and filled != heading):  # joined tables repeat their header
            unnamed = {f"column_{i + 1}": cell for i, cell in filled.items() if i not in names}
            yield unnamed | {key: filled.get(i) for i, key in names.items()}, row.fault
