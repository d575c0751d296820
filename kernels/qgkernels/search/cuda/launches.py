"""Each kernel's grid and argument. Nothing here needs CUDA."""

import ctypes
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import prod
from typing import Any, NamedTuple

import numpy as np

from qgkernels.search.beams import OPERATIONS, Beams, Packed

THREADS = 128
KERNELS = (*OPERATIONS, "sampling", "move_rows")

_WARP = 32
_ARRAYS, _MOVES, _UNIT = 32, 64, 2  # as in moves.cu


@dataclass(frozen=True)
class DeviceArray:
    address: int
    shape: tuple[int, ...]
    dtype: np.dtype[Any]

    @property
    def nbytes(self) -> int:
        return prod(self.shape) * self.dtype.itemsize

    def head(self, rows: int) -> "DeviceArray":
        return DeviceArray(self.address, (rows, *self.shape[1:]), self.dtype)


class Launch(NamedTuple):
    kernel: str
    grid: tuple[int, int]
    threads: int
    argument: ctypes.Structure


class Moves(ctypes.Structure):
    _fields_ = (
        ("arrays", ctypes.c_void_p * _ARRAYS),
        ("row_units", ctypes.c_int32 * _ARRAYS),
        ("sources", ctypes.c_int32 * _MOVES),
        ("targets", ctypes.c_int32 * _MOVES),
    )


def step_launches(
    beams: Beams[DeviceArray], rows: int, operations: tuple[str, ...] = OPERATIONS
) -> list[Launch]:
    if not 0 < rows <= beams.rows:
        raise ValueError(f"cannot run {rows} rows of {beams.rows}")
    config = beams.config
    packed = Packed(**{name: array.address for name, array in beams.arrays.items()}, **vars(config))
    shapes = {
        "find_bans": (config.width, _WARP),
        "select_beams": (1, _WARP),
        "reorder": (config.beam, THREADS),
    }
    launches = []
    for name in operations:
        blocks, threads = shapes.get(name, (config.width, THREADS))
        kernel = "sampling" if name == "top_candidates" and config.samples else name
        launches.append(Launch(kernel, (blocks, rows), threads, packed))
    return launches


def move_launches(
    arrays: Sequence[DeviceArray], sources: Sequence[int], targets: Sequence[int]
) -> Iterator[Launch]:
    """`array[targets] = array[sources]` for each array; no row may be in both."""
    row_bytes = [array.head(1).nbytes for array in arrays]
    if any(size % _UNIT for size in row_bytes):
        raise ValueError(f"rows of {row_bytes} bytes cannot move in units of {_UNIT}")
    addresses = tuple(array.address for array in arrays)
    units = tuple(size // _UNIT for size in row_bytes)
    for start in range(0, len(sources), _MOVES):
        ends = tuple(sources[start : start + _MOVES]), tuple(targets[start : start + _MOVES])
        yield Launch(
            "move_rows", (len(arrays), len(ends[0])), THREADS, Moves(addresses, units, *ends)
        )
