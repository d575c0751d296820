"""Matching a file's column names to the input fields."""

import re
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Any

from qgrun.errors import QgError, RecordError, quoted
from qgrun.records import INPUT_FIELDS


def _plain(name: str) -> str:
    return re.sub(r"[\s_-]+", "_", name.strip().lower())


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

    def is_header(self, cells: Iterable[object]) -> bool:
        return any(isinstance(c, str) and _plain(c) == self.wanted["context"] for c in cells)

    def check_header(self, names: list[str], where: str) -> None:
        """A table's faults are the whole file's, so they are refused before any work."""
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
        except RecordError as error:
            return error
        return record if "answer" in record else _first_answer(record.get("answers")) | record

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


def _first_answer(answers: Any) -> dict[str, Any]:
    """SQuAD's `answers`: a list of objects, or on Hugging Face an object of lists."""
    match answers:
        case {"text": [text, *_], "answer_start": [start, *_]} | [
            {"text": text, "answer_start": start},
            *_,
        ]:
            return {"answer": text, "answer_start": start}
        case {"text": [text, *_]} | [{"text": text}, *_] | [str(text), *_]:
            return {"answer": text}
    return {}
