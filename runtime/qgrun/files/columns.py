"""Matching a file's column names to the input fields."""

import re
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Any

from qgrun.errors import QgError, RecordError, quoted
from qgrun.files.answers import ANSWER_FIELDS, START_FIELD, with_answer
from qgrun.records import INPUT_FIELDS

MAX_COLUMNS = 2000  # every row has every column, so a short file could ask for endless cells


def _plain(name: str) -> str:
    return re.sub(r"[\s_.-]+", "_", name.strip().lower())


class Columns:
    """Case and spaces never matter. `FIELD=NAME` settings give fields other columns."""

    def __init__(self, settings: Iterable[str] = ()) -> None:
        self.wanted = {field: field for field in INPUT_FIELDS}
        for setting in settings:
            field, equals, name = setting.partition("=")
            if not equals or _plain(field) not in INPUT_FIELDS:
                raise QgError(
                    f"--column {quoted(setting)} must be FIELD=NAME, "
                    f"where FIELD is one of {', '.join(INPUT_FIELDS)}"
                )
            self.wanted[_plain(field)] = _plain(name)
        self._required = {name for field, name in self.wanted.items() if name not in (field, "")}
        remapped = [field for field, name in self.wanted.items() if name != field]
        self._fields = {self.wanted[f]: f for f in [*INPUT_FIELDS, *remapped] if self.wanted[f]}
        self.renamed = lru_cache(maxsize=64)(self._renamed)
        self._aliases = lru_cache(maxsize=64)(_aliases)

    def fields_among(self, cells: Iterable[object]) -> set[str]:
        """The input fields that these cells would name, were they a header."""
        names = (_plain(cell) for cell in cells if isinstance(cell, str))
        known = self._fields | dict.fromkeys(ANSWER_FIELDS, "answer")
        return {known[name] for name in names if name in known}

    def check_header(self, names: list[str], where: str) -> None:
        """A table's faults are the whole file's, so they are refused before any work."""
        if len(names) > MAX_COLUMNS:
            raise QgError(f"{where}: {len(names):,} columns, and the limit is {MAX_COLUMNS:,}")
        if missing := sorted(self._required - {_plain(name) for name in names}):
            raise QgError(f"{where}: no column {quoted(missing[0])} among {quoted(names, 300)}")
        try:
            self.renamed(tuple(names))
        except RecordError as error:
            raise QgError(f"{where}: {error}") from error

    def no_header(self, where: str, first: object) -> QgError:
        return QgError(
            f"{where}: no column is named {quoted(self.wanted['context'])} (the first row is "
            f"{quoted(first, 300)}); name the passages' column with --column context=NAME"
        )

    def record(self, row: Mapping[str, Any]) -> dict[str, Any] | RecordError:
        try:
            record = dict(zip(self.renamed(tuple(row)), row.values(), strict=True))
            return with_answer(record, self._aliases(tuple(record)))
        except RecordError as error:
            return self.failed(row, error.code, error.message)

    def failed(self, row: Mapping[str, Any], code: str, message: str) -> RecordError:
        """The error that stands for a row, under that row's id."""
        given = (value for name, value in row.items() if _plain(name) == self.wanted["id"])
        identifier = next(given, None)
        is_simple = isinstance(identifier, str | int | float)
        return RecordError(code, message, identifier if is_simple else None)

    def _renamed(self, names: tuple[str, ...]) -> list[str]:
        renamed: dict[str, str] = {}
        for name in names:
            new = self._fields.get(_plain(name))
            if new is None:
                new = name
                while new in INPUT_FIELDS or (new != name and new in names):
                    new = "input_" + new
            if new in renamed:
                raise RecordError(
                    "invalid_record",
                    f"the columns {quoted(renamed[new])} and {quoted(name)} are both "
                    f"{quoted(new)}; rename one",
                )
            renamed[new] = name
        return list(renamed)


def _aliases(names: tuple[str, ...]) -> dict[str, str]:
    return {_plain(name): name for name in names if _plain(name) in (*ANSWER_FIELDS, START_FIELD)}
