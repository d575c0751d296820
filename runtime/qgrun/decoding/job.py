"""One question to be asked."""

from msgspec import Struct

from qgrun.text.features.featurizer import Features
from qgrun.text.features.paths import QueryPath
from qgrun.text.features.window import Window


class Answer(Struct, frozen=True):
    start: int  # in characters
    end: int
    tokens: range
    odds: float | None = None  # of a picked answer
    warning: str | None = None


class Job(Struct, frozen=True):
    answer: Answer
    window: Window
    path: QueryPath | None
    features: Features
    warnings: list[str]
    end: frozenset[str] = frozenset()  # the words that the record's `end` or `path` asks for
    is_taught: bool = False  # whether it is decoded in the style that rules taught
    question: str | None = None  # given by the record, to be scored
