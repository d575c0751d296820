"""Decoding options, each declared once with its type, range, default and help.

The flags, the checks, the OpenAPI schema and a manifest's defaults are all drawn from `Options`.
After changing it, run `scripts/generate`, which rewrites `Changes` at the end of this file.
"""

import math
import sys
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Annotated, Any, NamedTuple, TypedDict, TypeVar, get_args

import msgspec
import numpy as np

from qgkernels.search.beams import MAX_BEAM
from qgrun.errors import OptionError, quoted

MAX_LENGTH = 64
MAX_HOPS = 7
MAX_PREFIX = 200  # characters

Number = TypeVar("Number", int, float)


class About(NamedTuple):
    help: str
    low: float = -math.inf
    high: float = math.inf


class Options(msgspec.Struct, frozen=True, kw_only=True):
    """A bundle holds its own defaults; docs/decoding.md explains each option."""

    beam: Annotated[int, About("Hypotheses kept at each step.", 1, MAX_BEAM)] = 4
    beta: Annotated[float, About("Weight of uncertainty; 0 is ordinary search.", 0, 0.99)] = 0.115
    n_best: Annotated[int, About("Questions returned for each answer.", 1, MAX_BEAM)] = 1
    patience: Annotated[float, About("Stop at patience x beam finished questions.", 1, 16)] = 2
    min_length: Annotated[int, About("Fewest tokens in a question.", 1, MAX_LENGTH)] = 3
    max_length: Annotated[int, About("Most tokens in a question.", 1, MAX_LENGTH)] = 30
    no_repeat_ngram: Annotated[
        int, About("No run of this many tokens occurs twice; 0 allows all.", 0, MAX_LENGTH)
    ] = 3
    coverage_penalty: Annotated[float, About("Cost of attending to a word again.", 0, 100)] = 0
    hide_answer: Annotated[bool, About("Keep the answer out of the question.")] = True
    max_answers: Annotated[int, About("Most answers picked for one passage.", 1, 10_000)] = 5
    min_score: Annotated[
        float | None, About("Drop picked answers whose question scores lower.")
    ] = None
    hops: Annotated[int | None, About("PathQG: how many facts the path holds.", 1, MAX_HOPS)] = None
    min_confidence: Annotated[
        float, About("Drop picked answers whose question has less confidence.", 0, 1)
    ] = 0
    keep_best: Annotated[
        bool, About("A short passage keeps one question below min_confidence.")
    ] = False
    rerank: Annotated[
        int, About("Finished hypotheses that the critic chooses among.", 1, MAX_BEAM)
    ] = 1
    temperature: Annotated[
        float | None, About("Sample words at this temperature; 0 searches instead.", 0, 10)
    ] = None
    top_k: Annotated[
        int, About("Sample among this many likeliest words; 0 allows all.", 0, 1_000_000)
    ] = 0
    top_p: Annotated[
        float, About("Sample among the likeliest words that hold this share.", 0, 1)
    ] = 1
    seed: Annotated[int, About("The same seed gives the same samples.", 0, 2**32 - 1)] = 0
    prefix: Annotated[str, About('Words that every question starts with, such as "Why".')] = ""
    score_questions: Annotated[
        bool, About("Score each record's own question instead of writing one.")
    ] = False

    def __post_init__(self) -> None:
        for name, declared in DECLARED.items():
            msgspec.structs.force_setattr(self, name, declared.checked(getattr(self, name)))
        if self.min_length > self.max_length:
            raise OptionError(f"min_length {self.min_length} is above max_length {self.max_length}")
        if len(self.prefix) > MAX_PREFIX or (self.prefix and not self.prefix[0].isalnum()):
            raise OptionError(
                f"prefix is {quoted(self.prefix)}; "
                f"it must start with a word and have at most {MAX_PREFIX} characters"
            )
        if self.score_questions and self.prefix:
            raise OptionError("score_questions writes no question, so it takes no prefix")

    def changed(self, **changes: Any) -> "Options":
        """A copy with `changes`, ready for a search. A value of None leaves its option as it is."""
        if unknown := sorted(changes.keys() - DECLARED.keys()):
            raise OptionError(
                f"no option named {quoted(unknown[0])}; choose from {', '.join(DECLARED)}"
            )
        given = {name: value for name, value in changes.items() if value is not None}
        if "min_confidence" in given:  # a bar that the caller sets has no exceptions
            given.setdefault("keep_best", False)
        options = Options(**msgspec.structs.asdict(self) | given) if given else self
        return options._fitted()

    @property
    def sampling_temperature(self) -> float:
        """0 if words are not sampled. `top_k` or `top_p` alone samples at a temperature of 1."""
        if self.temperature is not None:
            return self.temperature
        return 1 if self.top_k or self.top_p < 1 else 0

    @property
    def hypotheses(self) -> int:
        """How many finished hypotheses a search returns. Alternatives need spares, because many
        hypotheses read alike."""
        wanted = min(4 * self.n_best, MAX_BEAM) if self.n_best > 1 else 1
        spares = 2 if self.rerank > 1 else 1  # for a question that must name a path's end
        return max(wanted, min(spares * min(self.rerank, self.beam), MAX_BEAM))

    def _fitted(self) -> "Options":
        """With a beam that suits the job. Samples often repeat, so twice as many are drawn."""
        if self.score_questions:
            return msgspec.structs.replace(self, beam=1, n_best=1, max_length=MAX_LENGTH)
        needed = self.n_best
        if self.sampling_temperature and self.n_best > 1:
            needed = min(2 * self.n_best, MAX_BEAM)
        return msgspec.structs.replace(self, beam=needed) if needed > self.beam else self


@dataclass(frozen=True)
class Declared:
    """What `Options` says about one option."""

    name: str
    kind: type
    default: Any
    help: str
    low: float
    high: float

    @property
    def range(self) -> str | None:
        """Such as "1 to 32", for a number that has limits."""
        return f"{self.low} to {self.high}" if math.isfinite(self.high) else None

    def checked(self, value: Any) -> Any:
        """`value` as the plain Python type, whether or not it came as a NumPy scalar."""
        if value is None and self.default is None:
            return None
        if self.kind is bool:
            if not isinstance(value, bool | np.bool_):
                raise OptionError(f"{self.name} is {quoted(value)}; it must be true or false")
            return bool(value)
        if self.kind is str:
            if not isinstance(value, str):
                raise OptionError(f"{self.name} is {quoted(value)}; it must be text")
            return value.strip()
        return check_number(self.name, value, self.kind, self.low, self.high)

    def schema(self) -> dict[str, Any]:
        """In JSON Schema. Null keeps the bundle's default."""
        kind = msgspec.json.schema(self.kind)["type"]
        schema: dict[str, Any] = {"type": [kind, "null"], "description": self.help}
        if self.range:
            schema |= {"minimum": self.low, "maximum": self.high}
        return schema


def _declared(field: msgspec.structs.FieldInfo) -> Declared:
    annotation, about = get_args(field.type)
    kind, *_ = get_args(annotation) or [annotation]  # `int` from `int | None`
    return Declared(field.name, kind, field.default, *about)


DECLARED = {field.name: _declared(field) for field in msgspec.structs.fields(Options)}


def options_schema() -> dict[str, Any]:
    properties = {name: declared.schema() for name, declared in DECLARED.items()}
    return {"type": "object", "properties": properties, "additionalProperties": False}


def check_number(name: str, value: Any, kind: type[Number], low: float, high: float) -> Number:
    """`value` as a plain `int` or `float`, if it is one of that kind within the range."""
    number: Any = value
    if isinstance(value, Integral if kind is int else Real) and not isinstance(value, bool):
        overflows = isinstance(value, int) and abs(value) > sys.float_info.max
        if low <= number <= high and not overflows:
            return kind(number)
    what = "a whole number" if kind is int else "a number"
    if math.isfinite(high):
        what += f" from {low} to {high}"
    raise OptionError(f"{name} is {quoted(value)}; it must be {what}")


# Written by scripts/generate, since a type checker cannot derive keywords from a class.
class Changes(TypedDict, total=False):
    """Decoding options; one that is absent or None keeps the bundle's default."""

    beam: int | None
    beta: float | None
    n_best: int | None
    patience: float | None
    min_length: int | None
    max_length: int | None
    no_repeat_ngram: int | None
    coverage_penalty: float | None
    hide_answer: bool | None
    max_answers: int | None
    min_score: float | None
    hops: int | None
    min_confidence: float | None
    keep_best: bool | None
    rerank: int | None
    temperature: float | None
    top_k: int | None
    top_p: float | None
    seed: int | None
    prefix: str | None
    score_questions: bool | None
