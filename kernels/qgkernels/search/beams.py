"""The one argument of every operation: the arrays and the settings of a search.

Shapes use these letters: B for the batch, K the beam, W the hypotheses that an example has in this
step (1 in the first step, then K), S the source, V the output vocabulary, H the packed state, T the
longest question, and N the finished hypotheses kept for an example. An id of V + i stands for the
source word that first occurs at position i.

After a change here, run `scripts/generate`, which rewrites beams.h.
"""

import ctypes
import struct
from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any, Generic, Protocol, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

MAX_BEAM = 32  # one warp lane for each hypothesis
PAD, START, END, UNKNOWN = range(4)
FREE = -1  # in `forced`, where the search chooses the word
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
    """The shapes, the model and the kind of search. A captured CUDA graph is tied to these."""

    width: int
    beam: int
    source: int
    vocabulary: int
    hidden: int
    max_length: int
    n_best: int
    openers: int = UNKNOWN + 1  # ids from here up to V may open a question
    copies: int = 1  # if 0, UNKNOWN may be chosen, and becomes the most attended position
    maxout: int = 0  # if 1, a word gets its positions' largest attention instead of their sum
    samples: int = 0  # if 1, words are sampled, which on a GPU takes a kernel of its own


@dataclass(frozen=True)
class Rules:
    """The options that change no shape. They travel in an array, so one graph serves them all."""

    min_length: int = 0
    ngram: int = 0  # no run of this many words may occur twice; 0 allows all
    quota: int = 1  # an example stops at this many finished hypotheses
    beta: float = 0
    coverage_penalty: float = 0
    temperature: float = 1  # this and the next two matter only when sampling
    top_k: int = 0  # 0 allows all
    top_p: float = 1

    def packed(self) -> NDArray[np.int32]:
        """The bytes of `struct Rules`."""
        return np.frombuffer(struct.pack(_RULES_FORMAT, *vars(self).values()), np.int32)

    @classmethod
    def unpacked(cls, array: NDArray[np.int32]) -> Self:
        return cls(*struct.unpack(_RULES_FORMAT, array.tobytes()))


_RULES_FORMAT = "".join("f" if field.type is float else "i" for field in fields(Rules))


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
        "forced": ((rows, t + 1), i),  # the word that each step must write, or FREE
        "seeds": ((rows,), i),  # of the noise that sampling uses
        "origin": ((rows,), i),  # the row of the results, which stays put when examples move
        "steps": ((rows,), i),
        "finished": ((rows,), i),
        "done": ((rows,), i),  # every operation skips these rows
        # The live hypotheses.
        "tokens": ((rows, k), i),
        "state": ((rows, k, h), f),
        "coverage": ((rows, k, s), f),  # the attention that each position has had so far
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
        "best_scores": ((rows, n, 2), f),  # the score, and the mean uncertainty
        # For the whole batch.
        "rules": ((len(_RULES_FORMAT),), i),
    }


# What must move with an example when it takes a finished one's row.
CARRIED = (
    *("lengths", "source_ids", "first", "giveaway", "forced", "seeds", "origin"),
    *("steps", "finished", "tokens", "state", "coverage", "history", "totals"),
)


POINTERS = tuple(layout(0, SearchConfig(*[1] * 7)))


class Packed(ctypes.Structure):
    """`struct Beams`: a pointer to each array, and then the `SearchConfig`."""

    _fields_ = (
        *((name, ctypes.c_void_p) for name in POINTERS),
        *((field.name, ctypes.c_int32) for field in fields(SearchConfig)),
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
