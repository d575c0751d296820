"""The one argument of every operation: the arrays and rules of a beam search.

Shapes: B batch, K beam, W hypotheses per example in this step (1 in the first, then K), S source,
V output vocabulary, H packed state, T the longest question, N results kept per example.
An id of V + i stands for the source word first seen at position i.
"""

import ctypes
from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any, Generic, Protocol, TypeVar

import numpy as np

MAX_BEAM = 32  # one warp lane for each hypothesis
PAD, START, END, UNKNOWN = range(4)
MIN_PROBABILITY = 1e-30
MIN_UNCERTAINTY = 1e-6

# In the order in which a step runs them.
OPERATIONS = (
    "copy_distribution",
    "vocabulary_stats",
    "word_coverage",
    "find_bans",
    "top_candidates",
    "select_beams",
    "reorder",
)


class Array(Protocol):
    """A C-contiguous array, on the host or on a device."""

    @property
    def shape(self) -> tuple[int, ...]: ...
    @property
    def dtype(self) -> np.dtype[Any]: ...


A = TypeVar("A", bound=Array)


@dataclass(frozen=True)
class SearchConfig:
    """Field order is that of `struct Beams` in beams.h."""

    width: int
    beam: int
    source: int
    vocabulary: int
    hidden: int
    max_length: int
    n_best: int
    min_length: int = 0
    openers: int = UNKNOWN + 1  # ids from here up to V may open a question
    ngram: int = 0  # no run of this many words may occur twice; 0 allows all
    quota: int = 1  # an example stops at this many finished hypotheses
    copies: int = 1  # if 0, UNKNOWN may be chosen, and becomes the most attended position
    maxout: int = 0
    beta: float = 0
    coverage_penalty: float = 0


def layout(rows: int, config: SearchConfig) -> dict[str, tuple[tuple[int, ...], type[np.generic]]]:
    """Each array's shape and type, in the order of `struct Beams`. `logits` may also be FP16."""
    w, k, s, v = config.width, config.beam, config.source, config.vocabulary
    h, t, n = config.hidden, config.max_length, config.n_best
    i, f = np.int32, np.float32
    return {
        # The examples.
        "lengths": ((rows,), i),
        "source_ids": ((rows, s), i),
        "first": ((rows, s), i),  # where each position's word first occurs
        "giveaway": ((rows, 2), i),  # a span of the source that may not be written whole
        "origin": ((rows,), i),  # the row of the results, which stays put when examples move
        "steps": ((rows,), i),
        "finished": ((rows,), i),
        "done": ((rows,), i),  # every operation skips these rows
        # The live hypotheses.
        "tokens": ((rows, k), i),
        "state": ((rows, k, h), f),
        "coverage": ((rows, k, s), f),  # EAN equation 24
        "history": ((rows, k, t), i),
        "totals": ((rows, k, 3), f),  # sums of log probability, uncertainty and overlap
        # The step graph's outputs.
        "logits": ((rows, w, v), f),
        "attention": ((rows, w, s), f),
        "gate": ((rows, w), f),
        "next_state": ((rows, w, h), f),
        # Passed from one operation to the next.
        "copy": ((rows, w, s), f),
        "copy_entropy": ((rows, w), f),
        "normaliser": ((rows, w), f),
        "vocabulary_entropy": ((rows, w), f),
        "overlap": ((rows, w), f),
        "next_coverage": ((rows, w, s), f),
        "past": ((rows, w, t), i),
        "bans": ((rows, w, t + 1), i),
        "candidates": ((rows, w, 2 * k), i),
        "log_probabilities": ((rows, w, 2 * k), f),
        "parents": ((rows, k), i),
        # The best finished hypotheses, best first.
        "best_tokens": ((rows, n, t), i),
        "best_lengths": ((rows, n), i),
        "best_scores": ((rows, n, 2), f),  # EAN equation 30, and the mean uncertainty
    }


# What must move with an example when it takes a finished one's row.
CARRIED = (
    *("lengths", "source_ids", "first", "giveaway", "origin", "steps", "finished"),
    *("tokens", "state", "coverage", "history", "totals"),
)


POINTERS = tuple(layout(0, SearchConfig(*[1] * 7)))


class Packed(ctypes.Structure):
    """`struct Beams`."""

    _fields_ = (
        *((name, ctypes.c_void_p) for name in POINTERS),
        *(
            (f.name, ctypes.c_float if f.type is float else ctypes.c_int32)
            for f in fields(SearchConfig)
        ),
    )


@dataclass(frozen=True)
class Beams(Generic[A]):
    """Checked once, so that the kernels can take raw pointers."""

    config: SearchConfig
    arrays: Mapping[str, A]

    def __post_init__(self) -> None:
        if not 1 <= self.config.width <= self.config.beam <= MAX_BEAM:
            raise ValueError(f"need 1 <= width <= beam <= {MAX_BEAM}: {self.config}")
        for name, (shape, kind) in layout(self.rows, self.config).items():
            array = self.arrays[name]
            half = name == "logits" and array.dtype == np.float16
            if array.shape != shape or not (array.dtype == kind or half):
                raise ValueError(
                    f"{name} is {array.dtype}{list(array.shape)}, not {kind.__name__}{list(shape)}"
                )

    @property
    def rows(self) -> int:
        return self.arrays["lengths"].shape[0]
