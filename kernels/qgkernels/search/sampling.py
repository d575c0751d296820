"""Sampling in NumPy: the definition that the C++ and CUDA versions must match.

A draw adds Gumbel noise to each word's log probability and takes the largest sum, which picks each
word with exactly its probability. The noise is a hash of the example's seed, the step, the draw and
the word. No generator holds any state, so a draw cannot depend on the batch, and a small numerical
difference between two backends rarely changes it.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from qgkernels.search.beams import MAX_BEAM, MIN_PROBABILITY, Rules


def sample(
    probs: NDArray[np.float32], rules: Rules, seed: np.int32, step: int, streams: NDArray[Any]
) -> NDArray[np.intp]:
    """Draw one id for each stream of noise, and return them most probable first.

    An id whose probability is negative is never drawn. Top-k and top-p both look at the
    distribution as the temperature leaves it, and the most probable word always passes.
    """
    ids = np.argsort(-probs, kind="stable")[: np.count_nonzero(probs >= 0)]
    if not len(ids):
        return ids
    logs = np.log(np.maximum(probs[ids], MIN_PROBABILITY), dtype=np.float64)
    kept = rules.top_k or len(ids)
    if rules.top_p < 1:
        weights = np.exp((logs - logs[0]) / rules.temperature)
        shares = np.cumsum(weights) / weights.sum()
        kept = min(kept, 1 + int(np.count_nonzero(shares < rules.top_p)))
    noisy = logs[:kept] + rules.temperature * _gumbel(seed, step, streams, ids[:kept])
    return np.take(ids, np.sort(noisy.argmax(-1)))


def _gumbel(seed: np.int32, step: int, streams: NDArray[Any], ids: NDArray[Any]) -> NDArray[Any]:
    counters = (step * MAX_BEAM + streams + 1).astype(np.uint32)
    keys = _scrambled(seed.astype(np.uint32) ^ _scrambled(counters))
    bits = _scrambled(keys[:, None] + ids.astype(np.uint32) * np.uint32(0x9E3779B9)) >> 9
    return np.asarray(-np.log(-np.log((bits + 0.5) / 2**23)))


def _scrambled(x: NDArray[Any]) -> NDArray[Any]:
    """MurmurHash3's finaliser, on unsigned 32-bit integers."""
    x = (x ^ x >> 16) * np.uint32(0x85EBCA6B)
    x = (x ^ x >> 13) * np.uint32(0xC2B2AE35)
    return np.asarray(x ^ x >> 16)
