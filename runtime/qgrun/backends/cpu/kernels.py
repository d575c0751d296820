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


NUMPY_KERNELS = Kernels("NumPy", reference.bind, layers.bind, layers.Matrix, list)


def best_kernels(threads: int) -> Kernels:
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
    bind, matrix = partial(native.bind, threads=threads), native.LEVELS[native.BEST].matrix
    return Kernels(native.BEST, bind, native.bind_layer, matrix, native.merged)
