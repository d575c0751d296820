"""The small layers between the matmuls, as NumPy references. `reference.py` gives the conventions.

With these in C++ too, a whole graph is one call that needs neither ONNX Runtime nor the GIL.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from qgkernels.search.beams import PAD

MASKED = -1e4  # a score that softmax turns into exactly 0, and that FP16 can hold

Array = NDArray[Any]


def embed(*arrays: Array) -> None:
    """FP16 tables, `out` [B, S, H] and `ids`, which is [B, S] or has a column for each table."""
    *tables, out, ids = arrays
    columns = np.atleast_3d(ids)
    rows = [table.take(columns[..., i], 0, mode="clip") for i, table in enumerate(tables)]
    out[...] = np.concatenate(rows, -1)


def embed_mean(table: Array, out: Array, ids: Array) -> None:
    """The mean row of an FP16 `table` over the last axis of `ids` [B, P, words], without PAD."""
    real = (ids > PAD).astype(np.float32)[..., None]
    out[...] = (table.take(ids, 0, mode="clip") * real).sum(2) / np.maximum(real.sum(2), 1)


def padding_mask(mask: Array, lengths: Array) -> None:
    mask[...] = np.where(_real(mask, lengths), 0, MASKED)


def mask_ids(out: Array, ids: Array, lengths: Array) -> None:
    out[...] = np.where(_real(ids, lengths), ids, PAD)


def span(starts: Array, lengths: Array, run: Array) -> None:
    """`run` [B, E] lists consecutive positions, and then -1."""
    starts[...] = run[:, 0]
    lengths[...] = (run >= 0).sum(1)


def zeros(out: Array) -> None:
    out[...] = 0


def relu(out: Array, x: Array) -> None:
    out[...] = np.maximum(x, 0)


def add(out: Array, x: Array, y: Array) -> None:
    out[...] = x + y


def scale(out: Array, x: Array, factors: Array) -> None:
    out[...] = x * factors[..., None]


def take(out: Array, sequence: Array, index: Array) -> None:
    """`out[b, i] = sequence[b, index[b, i]]`."""
    inside = index.clip(0, sequence.shape[1] - 1)
    out[...] = np.take_along_axis(sequence, inside[..., None], 1)


def last_state(out: Array, states: Array, lengths: Array) -> None:
    take(out, states, lengths[:, None] - 1)


def answer_mean(out: Array, states: Array, tags: Array, lengths: Array) -> None:
    """[B, 1, H]: the mean of the real `states` whose first tag is above 0."""
    weights = ((tags[..., 0] > 0) & _real(states, lengths)).astype(np.float32)[:, None]
    out[...] = weights @ states / np.maximum(weights.sum(-1, keepdims=True), 1)


def neighbours(before: Array, after: Array, x: Array) -> None:
    before[...] = np.roll(x, 1, 1)
    after[...] = np.roll(x, -1, 1)


def alternate(out: Array, even: Array, odd: Array) -> None:
    out[:, ::2] = even[:, ::2]
    out[:, 1::2] = odd[:, 1::2]


def argmax(out: Array, *scores: Array) -> None:
    """`out` is [B, S], or has a column for each of `scores`. Ties go to the lower index."""
    out[...] = np.stack([x.argmax(-1) for x in scores], -1).reshape(out.shape)


def _real(sequence: Array, lengths: Array) -> Array:
    return np.arange(sequence.shape[1]) < lengths[:, None]


LAYERS: dict[str, Callable[..., None]] = {
    "embed": embed,
    "embed_mean": embed_mean,
    "padding_mask": padding_mask,
    "mask_ids": mask_ids,
    "span": span,
    "zeros": zeros,
    "relu": relu,
    "add": add,
    "scale": scale,
    "take": take,
    "last_state": last_state,
    "answer_mean": answer_mean,
    "neighbours": neighbours,
    "alternate": alternate,
    "argmax": argmax,
}
