"""A quiz as rows: spreadsheets for a teacher to edit, Kahoot's spreadsheet, and JSON Lines."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from qgrun.files.json_text import dumps
from qgrun.files.writers.tables import write_delimited
from qgrun.files.xlsx_text import escaped
from qgrun.quiz.formats.markup import printable
from qgrun.quiz.items import CHOICES, QuizItem

_ORIGIN = ("section", "source", "page")
_WIDTHS = {"question": 50, "feedback": 60, "page": 6}  # in characters
_USUAL_WIDTH = 22

# Kahoot's templates have stated limits of 95 and 60, and of 120 and 75. The lower suit both.
_KAHOOT_QUESTION, _KAHOOT_CHOICE = 95, 60
_KAHOOT_SECONDS = 30
_KAHOOT_HEADER_ROW = 8
_KAHOOT_HEADER = (
    None,
    f"Question - max {_KAHOOT_QUESTION} characters",
    *(f"Answer {n} - max {_KAHOOT_CHOICE} characters" for n in range(1, CHOICES + 1)),
    "Time limit (sec) – 5, 10, 20, 30, 60, 90, 120, or 240 secs",
    "Correct answer(s) - choose at least one",
)


def json_lines(items: Sequence[QuizItem]) -> bytes:
    return b"".join(dumps(item.to_dict()) + b"\n" for item in items)


def write_json_lines(items: Sequence[QuizItem], _title: str, out: Path) -> None:
    out.write_bytes(json_lines(items))


def write_review_csv(items: Sequence[QuizItem], _title: str, out: Path) -> None:
    write_delimited(_review_rows(items).__iter__, out)


def write_review_workbook(items: Sequence[QuizItem], _title: str, out: Path) -> None:
    rows = _review_rows(items)
    widths = [_WIDTHS.get(name, _USUAL_WIDTH) for name in rows[0]]
    _write_sheet([rows[0].keys(), *(row.values() for row in rows)], 1, widths, out)


def write_kahoot(items: Sequence[QuizItem], _title: str, out: Path) -> None:
    rows: list[Iterable[Any]] = [_KAHOOT_HEADER]
    for number, item in enumerate(items, 1):
        right = item.choices.index(item.answer) + 1
        rows.append(
            [number, item.question, *_padded(item.choices, CHOICES), _KAHOOT_SECONDS, right]
        )
    widths = [4, _WIDTHS["question"], *[_USUAL_WIDTH] * (CHOICES + 2)]
    _write_sheet(rows, _KAHOOT_HEADER_ROW, widths, out)


def kahoot_fault(item: QuizItem) -> str | None:
    def length(text: str) -> int:
        return len(printable(text).encode("utf-16-le")) // 2  # as a browser counts

    if not 2 <= len(item.choices) <= CHOICES:
        return f"has {len(item.choices)} choices, and Kahoot takes 2 to {CHOICES}"
    if length(item.question) > _KAHOOT_QUESTION:
        return f"has {length(item.question)} characters, and Kahoot takes {_KAHOOT_QUESTION}"
    if (longest := max(map(length, item.choices))) > _KAHOOT_CHOICE:
        return f"has a choice of {longest} characters, and Kahoot takes {_KAHOOT_CHOICE}"
    return None


def _review_rows(items: Sequence[QuizItem]) -> list[dict[str, Any]]:
    """The answer stands once, apart from the wrong choices, so that one edit changes it."""
    most = max(CHOICES, *(len(item.choices) for item in items)) - 1
    origin = [name for name in _ORIGIN if any(name in item.extra for item in items)]
    rows = []
    for item in items:
        wrong = _padded([choice for choice in item.choices if choice != item.answer], most)
        rows.append(
            {"question": item.question, "answer": item.answer}
            | {f"wrong {number}": choice for number, choice in enumerate(wrong, 1)}
            | {"feedback": item.feedback}
            | {name: item.extra.get(name) for name in origin}
        )
    return rows


def _padded(choices: Sequence[str], count: int) -> list[str | None]:
    return [*choices, *[None] * (count - len(choices))]


def _write_sheet(rows: list[Iterable[Any]], first: int, widths: list[int], out: Path) -> None:
    """Cells are typed as text, so that a spreadsheet leaves what is typed in them as it is."""
    import openpyxl
    from openpyxl.styles import Alignment, Font

    book = openpyxl.Workbook()
    sheet = book.active
    sheet.title, sheet.freeze_panes = "quiz", f"A{first + 1}"
    for number, row in enumerate(rows, first):
        for column, (value, width) in enumerate(zip(row, widths, strict=True), 1):
            cell = sheet.cell(number, column)
            sheet.column_dimensions[cell.column_letter].width = width
            cell.alignment = Alignment(wrap_text=True, vertical="top")
            cell.font = Font(name="Calibri", size=11, bold=number == first)
            if value is None or isinstance(value, int):
                cell.value = value
            else:
                cell.value, cell.data_type, cell.number_format = escaped(str(value)), "s", "@"
    book.save(out)
