"""What decoding returns."""

from dataclasses import asdict, dataclass, field
from typing import Any


@dataclass(frozen=True, slots=True)
class Failure:
    code: str
    message: str


@dataclass(frozen=True, slots=True)
class PathPart:
    """An entity or a relation, and how much the model meant to use it (0 to 1)."""

    text: str
    weight: float | None


@dataclass(frozen=True, slots=True)
class Alternative:
    question: str
    score: float
    uncertainty: float
    confidence: float | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class Result:
    """A question about one answer; or, for a record that failed, only `id` and `error`."""

    id: Any
    question_id: str | None = None
    context: str | None = None
    question: str | None = None
    answer: str | None = None
    answer_start: int | None = None
    score: float | None = None
    uncertainty: float | None = None
    confidence: float | None = None
    path: tuple[PathPart, ...] = ()
    alternatives: tuple[Alternative, ...] = ()
    choices: tuple[str, ...] = ()
    source: Any = None
    section: Any = None
    page: Any = None
    warnings: tuple[str, ...] = ()
    reference: Any = None
    error: Failure | None = None
    extra: dict[str, Any] = field(default_factory=dict)  # the record's other fields

    def to_dict(self) -> dict[str, Any]:
        """The row that `qgrun decode` writes."""
        if self.error:
            return {"id": self.id, "error": asdict(self.error)}
        row = {name: getattr(self, name) for name in CONSTANT_FIELDS}
        if self.confidence is not None:
            row["confidence"] = self.confidence
        if self.path:
            row["path"] = [{"text": part.text, "weight": part.weight} for part in self.path]
        if self.alternatives:
            row["alternatives"] = [_without_none(asdict(other)) for other in self.alternatives]
        if self.warnings:
            row["warnings"] = list(self.warnings)
        if self.reference is not None:
            row["reference"] = self.reference
        shared = {name: getattr(self, name) for name in SHARED_FIELDS}
        shared["choices"] = list(self.choices) or None
        return row | self.extra | _without_none(shared)


def _without_none(fields: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value is not None}


# A record may bring these fields itself. They keep their names, and are in `extra` too.
SHARED_FIELDS = ("choices", "source", "section", "page")
# These names are ours alone: a record's field of the same name comes back with a prefix.
OUTPUT_FIELDS = tuple(
    name for name in Result.__dataclass_fields__ if name not in ("extra", *SHARED_FIELDS)
)
# Every row that holds a question has these.
CONSTANT_FIELDS = OUTPUT_FIELDS[: OUTPUT_FIELDS.index("confidence")]
