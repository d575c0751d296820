"""A typed cell's value as its passage spells it.

A spreadsheet turns the "8 May 1945" or "1/2" that someone types into a date or a number.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from fractions import Fraction
from typing import Any

_MONTHS = (
    *("January", "February", "March", "April", "May", "June", "July"),
    *("August", "September", "October", "November", "December"),
)


@dataclass(frozen=True, slots=True)
class Formatted:
    value: Any
    number_format: str

    def __str__(self) -> str:
        return str(_plain(self)).removesuffix(" 00:00:00")


def as_written(record: dict[str, Any]) -> dict[str, Any]:
    """The record with no `Formatted` cell, and with its answer and end as text."""
    written = {name: _plain(x) if isinstance(x, Formatted) else x for name, x in record.items()}
    for name in ("answer", "end"):
        cell = record.get(name)
        if isinstance(cell, date | time | timedelta | bool):
            cell = Formatted(cell, "")
        if isinstance(cell, Formatted):
            written[name] = _found(cell, str(record.get("context")))
    return written


def _plain(cell: Formatted) -> Any:
    if isinstance(cell.value, int | float) and "%" in _codes(cell):
        return f"{100 * cell.value:.10g}%"
    return cell.value


def _codes(cell: Formatted) -> str:
    """The format without its quoted text, colours and locale."""
    return re.sub(r'"[^"]*"|\[[^\]]{2,}\]|\\.', "", cell.number_format[:255]).lower()


def _found(cell: Formatted, context: str) -> Any:
    """The first spelling that the context holds; if none, one for the error message."""
    for pattern in _patterns(cell):
        if found := re.search(rf"(?<!\w)(?<!\d[:/.,]){pattern}(?!\w|[:/.,]\d)", context, re.I):
            return found[0]
    plain = _plain(cell)
    if isinstance(plain, int | float) and not isinstance(plain, bool):
        return plain
    return str(cell)


def _patterns(cell: Formatted) -> Iterator[str]:
    value, codes = cell.value, _codes(cell)
    match value:
        case bool():
            yield str(value)
        case datetime() if value.time() != time():
            for day in _dates(value, codes):
                yield from (rf"{day},?\s+(?:at\s+)?{hour}" for hour in _times(value.time()))
        case date():
            yield from _dates(value, codes)
        case time():
            yield from _times(value)
        case timedelta():
            minutes, seconds = divmod(round(value.total_seconds()), 60)
            yield f"{minutes // 60}:{minutes % 60:02}{_seconds(seconds)}"
        case int() | float() if "%" in codes:
            digits = f"{100 * value:.10g}"
            zeros = "0*" if "." in digits else r"(?:\.0+)?"
            yield rf"{re.escape(digits)}{zeros}\s*(?:%|per\s?cent)"
        case int() | float() if "?/" in codes and 0 < value < 1e9:
            whole, part = divmod(Fraction(value).limit_denominator(999), 1)
            yield rf"{whole}\s+{part}" if whole else str(part)
        case int() | float() if symbol := re.search(r"(?<!\[)[$£€¥]", cell.number_format):
            for digits in (f"{value:,.2f}", f"{value:.2f}", f"{value:,}", str(value)):
                yield rf"{re.escape(symbol[0])}\s?{re.escape(digits)}"


def _dates(value: date, codes: str) -> Iterator[str]:
    """A part may be missing only if the cell hides it: the spreadsheet made that part up."""
    name = _MONTHS[value.month - 1]
    month = rf"(?:{name}|{name[:4]}\.?|{name[:3]}\.?)"
    day = rf"0?{value.day}(?:st|nd|rd|th)?"
    year = rf"(?:{value.year}|{value.year % 100:02})"
    d, m = f"0?{value.day}", f"0?{value.month}"
    yield rf"{day}[\s-]+(?:of\s+)?{month},?[\s-]+{year}"
    yield rf"{month}\s+{day},?\s+{year}"
    yield rf"{value.year}[-/.]{m}[-/.]{d}"
    yield rf"{d}[-/.]{m}[-/.]{year}"
    yield rf"{m}[-/.]{d}[-/.]{year}"
    if value.day == 1 and "d" not in codes:
        yield rf"{month},?[\s-]+(?:of\s+)?{year}"
        yield rf"{m}[-/]{year}"
    if codes and "y" not in codes:
        yield rf"{day}[\s-]+(?:of\s+)?{month}"
        yield rf"{month}\s+{day}"
        yield rf"(?:{d}[-–/]{m}|{m}[-–/]{d})"  # a fraction or a score, such as 1/2 or 3-1


def _times(value: time) -> Iterator[str]:
    hour = value.hour % 12 or 12
    half = r"\s?a\.?m(?:(?<=\.m)\.)?" if value.hour < 12 else r"\s?p\.?m(?:(?<=\.m)\.)?"
    rest = f"[:.]{value.minute:02}{_seconds(value.second)}"
    yield f"0?{hour}{rest}{half}"
    yield f"0?{value.hour}{rest}"
    if not (value.minute or value.second):
        yield f"{hour}{half}"


def _seconds(seconds: int) -> str:
    return f":{seconds:02}" if seconds else "(?::00)?"
