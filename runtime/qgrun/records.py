"""Input records, checked."""

import re
from collections.abc import Container, Mapping
from decimal import Decimal
from numbers import Real
from types import NoneType
from typing import Any

import msgspec
import numpy as np

from qgrun.errors import RecordError, quoted
from qgrun.results import OUTPUT_FIELDS, SHARED_FIELDS

MAX_CONTEXT = 2_000_000
MAX_PHRASE = 10_000  # characters of an answer, an end or a part of a path
MAX_NUMBER = 10**100  # the size of an answer, an end or a part of a path that is given as a number
HINTS = "qgrun.hints"  # the key under which a document reader puts a record's `Hints`

_PHRASE = {"type": ["string", "number", "null"], "maxLength": MAX_PHRASE}
# Each field that decoding reads, in JSON Schema.
_FIELDS: dict[str, dict[str, Any]] = {
    "id": {"description": "Returned as given; the record's number from 1 if absent."},
    "context": {"type": "string", "maxLength": MAX_CONTEXT, "description": "English text."},
    "answer": _PHRASE | {"description": "If it is absent or blank, answers are picked."},
    "answer_start": _PHRASE | {"description": "The answer's offset in code points."},
    "end": _PHRASE | {"description": "PathQG: the entity where the path ends."},
    "path": {
        "type": ["array", "string", "null"],
        "items": {"type": ["string", "number", "object"]},
        "description": "PathQG: the whole path (entity, relation, entity, ...) from the answer.",
    },
    "question": {"description": "A reference question, returned as `reference`."},
}
INPUT_FIELDS = tuple(_FIELDS)
RECORD_SCHEMA = {
    "type": "object",
    "description": "Other fields are returned untouched.",
    "required": ["context"],
    "properties": _FIELDS,
}

_ANSWER_LIKE = re.compile(r"answer|(?<![a-z])(?:ans|qas?)(?![a-z])", re.IGNORECASE)
_NUMBERS = (int, Real, Decimal)  # the plain types come first, since `Real` is slow to check
_NOT_NUMBERS = (str, NoneType, bool)


class Hints(msgspec.Struct, frozen=True):
    """What a document's mark-up says about a passage. It is never written to the output."""

    terms: tuple[tuple[int, int], ...] = ()  # the character spans of bold or defined terms


class Record(msgspec.Struct, frozen=True):
    context: str
    answer: str | None
    answer_start: int | None
    end: str | None
    path: list[str] | None
    reference: Any
    extra: dict[str, Any]
    hints: Hints = Hints()

    def shared_fields(self) -> dict[str, Any]:
        """The record's own values for the fields that a `Result` has too."""
        fields = {name: self.extra[name] for name in SHARED_FIELDS if name in self.extra}
        choices = fields.pop("choices", None)
        if isinstance(choices, list | tuple) and all(isinstance(x, str) for x in choices):
            fields["choices"] = tuple(choices)
        return fields

    def warnings(self) -> list[str]:
        """A field that looks as if it holds the answer is never passed over in silence."""
        if self.answer is None:
            for name, value in self.extra.items():
                if isinstance(name, str) and _ANSWER_LIKE.search(name) and _could_answer(value):
                    return [
                        f"answers were picked, and the field {quoted(name)} was not used; "
                        "to use it, rename it to answer or pass --column answer=NAME"
                    ]
        return []


def record_id(raw: object, number: int) -> Any:
    given = None
    if isinstance(raw, RecordError):
        given = raw.identifier
    elif isinstance(raw, Mapping):
        given = raw.get("id")
    return number if given is None else given


def parse_record(raw: object) -> Record:
    """A reader passes the `RecordError` itself for a row that it could not read."""
    if isinstance(raw, RecordError):
        raise raw
    if not isinstance(raw, Mapping):
        raise _invalid(f"a record must be an object with a context, not {quoted(raw)}")
    hints = raw.get(HINTS)
    record = Record(
        _context(raw),
        _phrase("answer", raw.get("answer")),
        _offset(raw.get("answer_start")),
        _phrase("end", raw.get("end")),
        _path(raw.get("path")),
        raw.get("question"),
        {
            kept_name(name, raw): value
            for name, value in raw.items()
            if name not in INPUT_FIELDS and not isinstance(value, Hints)
        },
        hints if isinstance(hints, Hints) else Hints(),
    )
    if record.end and record.path:
        raise _invalid("give either end or path, not both")
    if record.answer is None and (record.end or record.path or record.answer_start is not None):
        raise _invalid("answer_start, end and path need an answer, and this record has none")
    return record


def _invalid(message: str) -> RecordError:
    return RecordError("invalid_record", message)


def _context(raw: Mapping[str, Any]) -> str:
    if "context" not in raw:
        raise _invalid(
            f"the record has no context; its fields are {quoted(list(raw), 200)}. "
            "Rename the passage's field, or in a file name it with --column context=NAME"
        )
    context = "" if raw["context"] is None else raw["context"]
    if not isinstance(context, str):
        raise _invalid(f"context must be text, not {quoted(context)}")
    if len(context) > MAX_CONTEXT:
        raise RecordError(
            "context_too_long",
            f"the context has {len(context):,} characters; the limit is {MAX_CONTEXT:,}: split it",
        )
    if not context or context.isspace():
        raise RecordError("empty_context", "the context is empty")
    return context


def _phrase(name: str, value: Any) -> str | None:
    """Blank cells and NaN, which is a data frame's blank, mean that there is none."""
    if _is_number(value):
        return _number_as_text(name, value)
    if value is not None and not isinstance(value, str):
        raise _invalid(f"{name} must be text or a number, not {quoted(value)}")
    if value and len(value) > MAX_PHRASE:
        raise RecordError(
            "answer_too_long" if name == "answer" else "invalid_record",
            f"{name} has {len(value):,} characters and the limit is {MAX_PHRASE:,}",
        )
    return value if value and not value.isspace() else None


def _is_number(value: Any) -> bool:
    return not isinstance(value, _NOT_NUMBERS) and isinstance(value, _NUMBERS)


def _is_nan(number: Any) -> bool:
    return number.is_nan() if isinstance(number, Decimal) else bool(number != number)


def _number_as_text(name: str, number: Any) -> str | None:
    """A whole number loses the ".0" that a spreadsheet gave it."""
    if _is_nan(number):
        return None
    plain = number.item() if isinstance(number, np.generic) else number
    if not -MAX_NUMBER < plain < MAX_NUMBER:
        raise _invalid(f"{name} is a number beyond {MAX_NUMBER:.0e}; give it as text")
    return str(int(number)) if number == int(number) else str(number)


def _could_answer(value: Any) -> bool:
    if isinstance(value, str):
        return bool(value.strip())
    if isinstance(value, list | tuple | dict):
        return bool(value)
    return _is_number(value) and not _is_nan(value)


def _offset(value: Any) -> int | None:
    text = _phrase("answer_start", value)
    if text is None:
        return None
    if not (match := re.fullmatch(r"\s*(-?\d{1,12})(?:[.,]0*)?\s*", text)):
        raise _invalid(f"answer_start must be a whole number, not {quoted(value)}")
    return int(match[1])


def _path(value: Any) -> list[str] | None:
    """A list of texts, the `path` of an earlier result, or either as JSON in a table's cell."""
    if isinstance(value, str) and value.lstrip().startswith("["):
        try:
            value = msgspec.json.decode(
                value, type=list[str | float | dict[str, str | float | None]]
            )
        except (msgspec.DecodeError, UnicodeError) as error:
            raise _invalid(f"path is not a JSON list of texts: {error}") from error
    if isinstance(value, list | tuple):
        parts = (part.get("text", part) if isinstance(part, Mapping) else part for part in value)
        return [_phrase("each part of path", part) or "" for part in parts] or None
    if isinstance(value, str | float | None) and _phrase("path", value) is None:
        return None
    raise _invalid(f"path must be a list (entity, relation, entity, ...), not {quoted(value)}")


def kept_name(name: str, names: Container[str]) -> str:
    """What an input field is called in the output."""
    if name in OUTPUT_FIELDS:
        while name in names:
            name = "input_" + name
    return name
