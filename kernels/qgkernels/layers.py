"""Two network layers that ONNX Runtime runs slowly on a CPU, as NumPy references.

The CPU form of a graph is cut at each of them. On a GPU they stay inside the graph.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

PANEL = 8

Array = NDArray[Any]


def attend(
    context: Array,
    weights: Array,
    query: Array,
    keys: Array,
    values: Array,
    mask: Array,
    score: Array,
    coverage: Array | None = None,
    coverage_weight: Array | None = None,
) -> None:
    """Additive attention into `context` [B, K, H] and `weights` [B, K, S].

    `query` is [B, K, A] and `keys` [B, S, A]. `mask` [B, S] is 0 until the padding starts.
    """
    hidden = query[:, :, None] + keys[:, None]
    if coverage is not None and coverage_weight is not None:
        hidden += coverage[..., None] * coverage_weight
    scores = np.where(mask[:, None] == 0, np.tanh(hidden) @ score, -np.inf)
    scores = np.exp(scores - scores.max(-1, keepdims=True))
    weights[...] = scores / scores.sum(-1, keepdims=True)
    context[...] = weights @ values


def recur(states: Array, gates: Array, lengths: Array, weights: Array, bias: Array) -> None:
    """The recurrence of a bidirectional LSTM into `states` [B, S, 2H], with zeros in the padding.

    `gates` [B, S, 8H] holds the input's projections. Their last axis, like `bias`, is ordered
    [direction, H / PANEL, gate, PANEL], and `weights` is [direction, H / PANEL, H, gate, PANEL].
    The gates are input, forget, candidate and output.
    """
    rows, source, hidden = len(states), states.shape[1], weights.shape[2]
    inputs = (gates + bias).reshape(rows, source, 2, hidden // PANEL, 4, PANEL)
    states[...] = 0
    for direction in range(2):
        state, cell = np.zeros((2, rows, hidden), np.float32)
        for t in range(lengths.max()):
            live = np.flatnonzero(lengths > t)
            at = lengths[live] - 1 - t if direction else t
            sums = inputs[live, at, direction] + np.tensordot(
                state[live], weights[direction], (1, 1)
            )
            enter, keep, candidate, show = np.moveaxis(sums, 2, 0).reshape(4, len(live), hidden)
            cell[live] = _sigmoid(keep) * cell[live] + _sigmoid(enter) * np.tanh(candidate)
            state[live] = _sigmoid(show) * np.tanh(cell[live])
            states[live, at, direction * hidden : (direction + 1) * hidden] = state[live]


def _sigmoid(x: Array) -> Array:
    return np.asarray(0.5 + 0.5 * np.tanh(0.5 * x))


LAYERS: dict[str, Callable[..., None]] = {"attend": attend, "recur": recur}  # outputs come first
