"""Shuffled batches of examples of like length."""

import random
from collections.abc import Sequence

_POOL = 256
_GROUP = 4


def length_batches(
    lengths: Sequence[int], size: int, rng: random.Random, second: Sequence[int] | None = None
) -> list[list[int]]:
    """Split all indices into batches of `size` that need little padding.

    Pools of examples are sorted by `lengths`, and then each few batches by `second`.
    """
    order = rng.sample(range(len(lengths)), len(lengths))
    batches = []
    for pool in _chunks(order, _POOL * size):
        for group in _chunks(sorted(pool, key=lengths.__getitem__), _GROUP * size):
            batches += _chunks(sorted(group, key=(second or lengths).__getitem__), size)
    rng.shuffle(batches)
    return batches


def _chunks(items: list[int], size: int) -> list[list[int]]:
    return [items[i : i + size] for i in range(0, len(items), size)]
