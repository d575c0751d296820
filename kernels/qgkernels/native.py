"""The C++ operations. Importing this fails where the install could not compile them."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from qgkernels._native import Program, levels
from qgkernels.beams import OPERATIONS, Beams, Packed

LEVELS = {level.name: level for level in levels()}  # this processor's instruction sets
BEST = next(iter(LEVELS))
LOGITS_PER_THREAD = 200_000  # about 0.2 ms of work; a thread costs a quarter of that to start


def bind(
    beams: Beams[NDArray[Any]],
    operations: tuple[str, ...] = OPERATIONS,
    threads: int = 1,
    level: str = BEST,
) -> Callable[[int], None]:
    """A function that runs `operations`, in order, on a number of leading rows."""
    if beams.arrays["logits"].dtype != np.float32:
        raise ValueError("the C++ operations take FP32 logits")
    packed = Packed(**addresses(beams), **vars(beams.rules))
    program = Program(LEVELS[level], bytes(packed), [OPERATIONS.index(x) for x in operations])
    per_row = beams.rules.width * beams.rules.vocabulary

    def run(rows: int) -> None:
        if not 0 <= rows <= beams.rows:  # naming `beams` also keeps its arrays alive
            raise ValueError(f"cannot run {rows} rows of {beams.rows}")
        program.run(rows, max(1, min(threads, rows * per_row // LOGITS_PER_THREAD)))

    return run


def layers(level: str = BEST) -> dict[str, Callable[..., None]]:
    """The twins of `qgkernels.layers`."""
    return {"attend": LEVELS[level].attend, "recur": LEVELS[level].recur}


def addresses(beams: Beams[NDArray[Any]]) -> dict[str, int]:
    for name, array in beams.arrays.items():
        if not array.flags.c_contiguous:
            raise ValueError(f"{name} is not contiguous")
    return {name: array.ctypes.data for name, array in beams.arrays.items()}
