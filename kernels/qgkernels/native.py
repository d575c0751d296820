"""The C++ operations and layers. Importing this fails where the install could not compile them."""

from collections.abc import Callable, Sequence
from itertools import groupby
from typing import Any

import numpy as np
from numpy.typing import NDArray

from qgkernels import _native
from qgkernels.search.beams import OPERATIONS, POINTERS, Beams, Packed

Run = Callable[[int], None]  # on that many leading rows

LEVELS = {level.name: level for level in _native.levels()}  # this processor's instruction sets
BEST = next(iter(LEVELS))
LOGITS_PER_THREAD = 200_000  # about 0.2 ms of work; a thread costs a quarter of that to start


def bind(
    beams: Beams[NDArray[Any]],
    operations: tuple[str, ...] = OPERATIONS,
    threads: int = 1,
    level: str = BEST,
) -> Run:
    """A function that runs `operations`, in order."""
    if beams.arrays["logits"].dtype != np.float32:
        raise ValueError("the C++ operations take FP32 logits")
    return LEVELS[level].search(
        bytes(Packed(**vars(beams.config))),
        [beams.arrays[name] for name in POINTERS],
        [OPERATIONS.index(name) for name in operations],
        threads,
        -(-LOGITS_PER_THREAD // (beams.config.width * beams.config.vocabulary)),
    )


def bind_layer(
    name: str, tensors: Sequence[NDArray[Any]], *constants: Any, level: str = BEST
) -> Run:
    """The twin of `qgkernels.layers.reference.bind`. Matrices come from the level's `matrix`."""
    if name == "matmul":
        return _native.matmul(tensors, *constants)
    if name == "bilstm":
        return LEVELS[level].bilstm(tensors, *constants)
    return LEVELS[level].layer(name, tensors, constants)


def merged(runs: Sequence[Run]) -> list[Run]:
    """The same work, with neighbours that are C++ joined so that they release the GIL once."""
    joined: list[Run] = []
    for kind, group in groupby(runs, type):
        alike: list[Any] = list(group)
        joined += [_native.chain(alike)] if kind is _native.Call else alike
    return joined


def until_done(
    first: Run, later: Run, carried: Sequence[NDArray[Any]], done: NDArray[Any]
) -> Run | None:
    """All of a search's steps as one call, if they are wholly C++."""
    if isinstance(first, _native.Call) and isinstance(later, _native.Call):
        return _native.until_done(first, later, carried, done)
    return None
