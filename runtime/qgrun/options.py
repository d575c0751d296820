"""Decoding options and their limits."""

import math
from typing import Any

import msgspec

from qgkernels.search.beams import MAX_BEAM
from qgrun.errors import OptionError, quoted

MAX_LENGTH = 64
MAX_HOPS = 7

_RANGES: dict[str, tuple[type, float, float]] = {
    "beam": (int, 1, MAX_BEAM),
    "beta": (float, 0, 0.99),
    "n_best": (int, 1, MAX_BEAM),
    "patience": (float, 1, 16),
    "min_length": (int, 1, MAX_LENGTH),
    "max_length": (int, 1, MAX_LENGTH),
    "no_repeat_ngram": (int, 0, MAX_LENGTH),
    "coverage_penalty": (float, 0, 100),
    "max_answers": (int, 1, 10_000),
    "min_score": (float, -math.inf, math.inf),
    "min_confidence": (float, 0, 1),
    "rerank": (int, 1, MAX_BEAM),
    "hops": (int, 1, MAX_HOPS),
}


class Options(msgspec.Struct, frozen=True, kw_only=True):
    """A bundle holds its own defaults; docs/decoding.md explains each option."""

    beam: int = 4
    beta: float = 0.115
    n_best: int = 1
    patience: float = 2
    min_length: int = 3
    max_length: int = 30
    no_repeat_ngram: int = 3
    coverage_penalty: float = 0
    hide_answer: bool = True
    max_answers: int = 5
    min_score: float | None = None
    hops: int | None = None
    min_confidence: float = 0
    rerank: int = 1

    def __post_init__(self) -> None:
        for name, (kind, low, high) in _RANGES.items():
            value = getattr(self, name)
            if value is not None or name not in ("min_score", "hops"):
                check_number(name, value, kind, low, high)
        if not isinstance(self.hide_answer, bool):
            raise OptionError(
                f"hide_answer is {quoted(self.hide_answer)}; it must be true or false"
            )
        if self.n_best > self.beam:
            raise OptionError(f"n_best {self.n_best} is more than beam {self.beam}; widen the beam")
        if self.min_length > self.max_length:
            raise OptionError(f"min_length {self.min_length} is above max_length {self.max_length}")

    def changed(self, **changes: Any) -> "Options":
        """A copy with `changes`; a value of None leaves its option as it is."""
        if unknown := sorted(set(changes) - set(self.__struct_fields__)):
            raise OptionError(
                f"no option named {quoted(unknown[0])}; "
                f"choose from {', '.join(self.__struct_fields__)}"
            )
        given = {name: value for name, value in changes.items() if value is not None}
        return Options(**msgspec.structs.asdict(self) | given) if given else self


def check_number(name: str, value: Any, kind: type, low: float, high: float) -> None:
    is_number = isinstance(value, (int, kind)) and not isinstance(value, bool)
    if not is_number or not low <= value <= high:
        what = "a whole number" if kind is int else "a number"
        raise OptionError(f"{name} is {quoted(value)}; it must be {what} from {low:g} to {high:g}")
