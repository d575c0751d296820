"""Reading back a quiz that a teacher has edited in a spreadsheet."""

import re
from dataclasses import replace
from typing import Any

import msgspec

from qgrun.errors import QgError, RecordError, quoted
from qgrun.files.readers import Source
from qgrun.quiz.items import QuizItem, answer_places, arranged
from qgrun.results import Failure

_FORMATS = ("xlsx", "csv", "tsv", "jsonl", "ndjson")
# The readers find a table by its context column, and would take an answer of "[1, 2]" for a list.
_COLUMNS = ("context=question", "answer=")
_WRONG = re.compile(r"wrong(?:_?\d+)?")


def is_quiz(source: Source) -> bool:
    """Whether the file holds questions already, and not passages to ask about."""
    if source.kind not in _FORMATS or not source.is_regular_file:
        return False
    try:
        rows = replace(source, columns=_COLUMNS).records()
        first = next((_fields(row) for row in rows if isinstance(row, dict)), {})
    except QgError:
        return False
    return "question" in first and ("answer" in first or "context" not in first)


def read_quizzes(sources: list[Source], seed: int) -> tuple[list[QuizItem], list[Failure]]:
    """Every row as it stands, and an error for each that makes no question."""
    items, errors, places = [], [], answer_places(seed)
    for source in sources:
        for row in replace(source, columns=_COLUMNS).records():
            try:
                if isinstance(row, RecordError):
                    raise row
                if isinstance(row, dict) and (item := _item(_fields(row), next(places))):
                    items.append(item)
            except RecordError as error:
                errors.append(Failure(error.code, f"{source.name}: {error}"))
    return items, errors


def _fields(row: dict[str, Any]) -> dict[str, Any]:
    """Under the names that the file gave them, whatever their case."""
    fields = {}
    for name, value in row.items():
        plain = "_".join(name.lower().split()).removeprefix("input_")
        fields["question" if name == "context" else plain] = value
    return fields


def _item(fields: dict[str, Any], place: int) -> QuizItem | None:
    """None for a row whose question and answer were cleared."""
    question, answer, feedback = (
        _text(fields.pop(x, "")) for x in ("question", "answer", "feedback")
    )
    wrong = [_text(fields.pop(name)) for name in list(fields) if _WRONG.fullmatch(name)]
    listed = _listed(fields.pop("choices", None), question)
    if not question and not answer:
        return None
    if not question:
        raise _invalid(f"the answer {quoted(answer)} has no question")
    if not answer:
        raise _invalid(f"the question {quoted(question)} has no answer")
    choices = listed or arranged(answer, [text for text in wrong if text], place)
    if choices and answer not in choices:
        raise _invalid(f"the answer to {quoted(question)} is not among its choices")
    if len(set(choices)) < len(choices):
        raise _invalid(f"the question {quoted(question)} has the same choice twice")
    extra = {name: value for name, value in fields.items() if value is not None}
    return QuizItem(question, answer, choices, feedback, extra)


def _listed(choices: Any, question: str) -> tuple[str, ...]:
    """The `choices` of JSON Lines, or the same in a table's cell."""
    try:
        if isinstance(choices, str):
            choices = msgspec.json.decode(choices)
        return tuple(map(_text, msgspec.convert(choices or [], list[str | int | float])))
    except msgspec.MsgspecError as error:
        raise _invalid(f"the choices of {quoted(question)} are not a list of texts") from error


def _text(cell: Any) -> str:
    if isinstance(cell, float) and cell.is_integer():
        cell = int(cell)
    return "" if cell is None else str(cell).strip()


def _invalid(message: str) -> RecordError:
    return RecordError("invalid_record", message)
