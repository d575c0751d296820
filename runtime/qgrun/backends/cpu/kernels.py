"""The kernels that the CPU backend runs: C++ where it was compiled, or else NumPy."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from qgkernels.layers import reference as layers
from qgkernels.search import reference

Run = Callable[[int], None]  # on that many leading rows


@dataclass(frozen=True)
class Kernels:
    name: str
    bind: Callable[..., Run]
    bind_layer: Callable[..., Run]
    matrix: Callable[..., Any]
    merged: Callable[[Sequence[Run]], list[Run]]
    fast_int8: bool  # whether INT8 is quicker than FP32
    until_done: Callable[..., Run | None] | None = None


NUMPY_KERNELS = Kernels("NumPy", reference.bind, layers.bind, layers.Matrix, list, False)

_NO_BYTE_ARITHMETIC = ("baseline", "neon")


def best_kernels(threads: int, coarsest: bool = False) -> Kernels:
    """With `coarsest`, the best of those whose INT8 weights have the fewest levels."""
    try:
        from qgkernels import native
    except ImportError:
        warnings.warn(
            "qgdeploy's C++ kernels were not compiled, so the slower NumPy ones are in use; "
            "install GCC or Clang and reinstall qgdeploy",
            RuntimeWarning,
            stacklevel=2,
        )
        return NUMPY_KERNELS
    name = native.BEST
    if coarsest:
        name = min(native.LEVELS, key=lambda level: native.LEVELS[level].weight_levels)
    return Kernels(
        name,
        partial(native.bind, threads=threads, level=name),
        partial(native.bind_layer, level=name),
        native.LEVELS[name].matrix,
        native.merged,
        name not in _NO_BYTE_ARITHMETIC,
        native.until_done,
    )
