"""The network layers that the CPU backend runs itself, as NumPy references.

The CPU plan lists them, with those of `glue.py`. On a GPU they stay inside the graph. A layer takes
its constants, then its outputs, then its inputs. All but the constants lead with B.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from qgkernels.layers import glue
from qgkernels.search.beams import UNKNOWN

INPUT_LEVELS = 127
# What every CPU can do. One with no dot product of bytes adds pairs of products in 16 bits, where
# 2 x 255 x 63 fits. The others use 127 levels.
WEIGHT_LEVELS = 63

Array = NDArray[Any]


class Matrix:
    """A linear layer's `weight` [outputs, inputs], for an input in parts of these `widths`.

    With a `limit` it is INT8. Each row of each part is then clipped to plus or minus that, and
    scaled by its own largest value.
    """

    def __init__(
        self,
        weight: Array,
        bias: Array,
        widths: Sequence[int],
        limit: float | None = None,
        weight_levels: int = WEIGHT_LEVELS,
    ) -> None:
        self.bias, self.limit = bias, limit
        self.parts = [part.T for part in np.split(weight, np.cumsum(widths)[:-1], 1)]
        if limit:
            self.parts = [np.multiply(*quantised_weight(x, weight_levels)) for x in self.parts]


def quantised_weight(weight: Array, levels: int) -> tuple[NDArray[np.int8], NDArray[np.float32]]:
    """`weight` [inputs, outputs] in whole numbers, symmetric, and a scale for each output."""
    scales = np.maximum(np.abs(weight).max(0), 1e-8) / np.float32(levels)
    return np.round(weight / scales).astype(np.int8), scales


def matmul(matrix: Matrix, out: Array, *parts: Array) -> None:
    """The linear layer of the concatenated `parts`, each [B, K or S, width]."""
    out[...] = matrix.bias
    for x, weight in zip(parts, matrix.parts, strict=True):
        if matrix.limit:
            scale = INPUT_LEVELS / np.abs(x).max(-1, keepdims=True).clip(1e-8, matrix.limit)
            x = np.round(x * scale).clip(-INPUT_LEVELS, INPUT_LEVELS) / scale
        out += (x.reshape(-1, len(weight)) @ weight).reshape(out.shape)


def attend(
    vectors: Array,
    context: Array,
    weights: Array,
    query: Array,
    keys: Array,
    values: Array,
    mask: Array,
    coverage: Array | None = None,
) -> None:
    """Additive attention into `context` [B, K, H] and `weights` [B, K, S].

    `query` is [B, K, A] and `keys` [B, S, A]. `mask` [B, S] is 0 until the padding starts.
    `vectors` [1 or 2, A] holds the scoring vector, and then the weights of `coverage` [B, K, S].
    """
    hidden = query[:, :, None] + keys[:, None]
    if coverage is not None:
        hidden += coverage[..., None] * vectors[1]
    weights[...] = _masked_softmax(np.tanh(hidden) @ vectors[0], mask)
    context[...] = weights @ values


def dot_attend(context: Array, query: Array, keys: Array, values: Array, mask: Array) -> None:
    """Dot-product attention of `query` [B, S, A] over `keys` [B, E, A] and `values` [B, E, H]."""
    context[...] = _masked_softmax(query @ keys.swapaxes(1, 2), mask) @ values


def arc_scores(scores: Array, child: Array, parent: Array, distance: Array, lengths: Array) -> None:
    """A dependency parser's `scores` [B, S, S] for each token and each possible head.

    `child` and `parent` are [B, S, A]. `distance` [B, S, 2D + 1] adds a score for a head that lies
    -D to D tokens away, and its ends serve for those further off. Padding gets `MASKED`.
    """
    positions, reach = np.arange(scores.shape[1]), distance.shape[-1] // 2
    buckets = (positions - positions[:, None]).clip(-reach, reach) + reach
    arcs = child @ parent.swapaxes(1, 2) + distance[:, positions[:, None], buckets]
    real = positions < lengths[:, None]
    scores[...] = np.where(real[:, None] & real[..., None], arcs, glue.MASKED)


def bilstm(
    forward: Matrix,
    backward: Matrix,
    states: Array,
    gates: Array,
    lengths: Array,
    starts: Array | None = None,
) -> None:
    """The recurrence of a bidirectional LSTM into `states` [B, E, 2H], with zeros in the padding.

    It reads `lengths` positions of `gates` [B, S, 8H], from `starts` or 0. Those are the input's
    projections for each direction in turn, ordered as `lstm` takes them.
    """
    states[...] = 0
    halves = zip((forward, backward), np.split(states, 2, -1), np.split(gates, 2, -1), strict=True)
    for backwards, (matrix, outputs, inputs) in enumerate(halves):
        hidden, cell = np.zeros((2, *outputs[:, 0].shape), np.float32)
        sums = np.empty_like(inputs[:, 0])
        for t in range(lengths.max()):
            live = np.flatnonzero(lengths > t)
            at = lengths[live] - 1 - t if backwards else t
            matmul(matrix, sums, hidden)
            sums[live] += inputs[live, at if starts is None else starts[live] + at]
            lstm(hidden, cell, sums, cell)
            outputs[live, at] = hidden[live]


def feed(
    table: Array, fed: Array, tokens: Array, ids: Array | None = None, reads: Array | None = None
) -> None:
    """Embed `tokens` [B, K], and add the mean of `reads` [B, S, H] where `ids` holds the token."""
    fed[...] = table[np.where(tokens < len(table), tokens, UNKNOWN)]
    if ids is not None and reads is not None:
        same = (tokens[..., None] == ids[:, None]).astype(np.float32)
        fed += same / np.maximum(same.sum(-1, keepdims=True), 1) @ reads


def lstm(next_hidden: Array, next_cell: Array, gates: Array, cell: Array) -> None:
    input_gate, forget_gate, output_gate, candidate = np.split(gates, 4, -1)
    next_cell[...] = _sigmoid(forget_gate) * cell + _sigmoid(input_gate) * np.tanh(candidate)
    next_hidden[...] = _sigmoid(output_gate) * np.tanh(next_cell)


def gru(next_hidden: Array, new: Array, old: Array, hidden: Array) -> None:
    """`new` and `old` [B, K, 3H] are the projections of the input and of `hidden`."""
    new_gates, old_gates = np.split(new, 3, -1), np.split(old, 3, -1)
    reset, update = (_sigmoid(new_gates[i] + old_gates[i]) for i in range(2))
    candidate = np.tanh(new_gates[2] + reset * old_gates[2])
    next_hidden[...] = candidate + update * (hidden - candidate)


def highway(out: Array, projected: Array, x: Array) -> None:
    """`projected` [B, S, 2H] holds a candidate, then the gate that carries `x` past it."""
    candidate, gate = np.split(projected, 2, -1)
    candidate = np.tanh(candidate)
    out[...] = candidate + _sigmoid(gate) * (x - candidate)


def tanh(out: Array, x: Array) -> None:
    np.tanh(x, out=out)


def maxout(out: Array, halves: Array) -> None:
    out[...] = np.maximum(*np.split(halves, 2, -1))


def sigmoid(prob: Array, logit: Array) -> None:
    """The sigmoid of [B, K, 1] into [B, K]."""
    prob[...] = _sigmoid(logit[..., 0])


def split(*parts_then_whole: Array) -> None:
    *parts, whole = parts_then_whole
    ends = np.cumsum([part.shape[-1] for part in parts])
    for part, values in zip(parts, np.split(whole, ends[:-1], -1), strict=True):
        part[...] = values


def concat(whole: Array, *parts: Array) -> None:
    np.concatenate(parts, -1, out=whole)


def _masked_softmax(scores: Array, mask: Array) -> Array:
    scores = np.where(mask[:, None] == 0, scores, -np.inf)
    weights = np.exp(scores - scores.max(-1, keepdims=True))
    return np.asarray(weights / weights.sum(-1, keepdims=True))


def _sigmoid(x: Array) -> Array:
    return np.asarray(0.5 + 0.5 * np.tanh(0.5 * x))


# The keys are written into bundles, so they stay as they are whatever the functions are called.
LAYERS: dict[str, Callable[..., None]] = {
    "matmul": matmul,
    "attend": attend,
    "dot_attend": dot_attend,
    "arc_scores": arc_scores,
    "bilstm": bilstm,
    "feed": feed,
    "lstm": lstm,
    "gru": gru,
    "highway": highway,
    "tanh": tanh,
    "maxout": maxout,
    "sigmoid": sigmoid,
    "split": split,
    "concat": concat,
    **glue.LAYERS,
}
WITH_MATRICES = ("matmul", "bilstm")  # a graph gives each matrix as a weight and a bias


def bind(name: str, tensors: Sequence[Array], *constants: Array | Matrix) -> Callable[[int], None]:
    """A function that runs a layer on a number of leading rows."""
    layer = LAYERS[name]
    return lambda rows: layer(*constants, *[x[:rows] for x in tensors])
