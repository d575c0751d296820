"""The constants of a plan's layers, read from the weights when they are asked for."""

from math import prod
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from qgrun.backends.onnxruntime import open_session
from qgrun.bundle.manifest import Bundle, Role
from qgrun.bundle.plan import StagedGraph
from qgrun.bundle.tensors import stored_tensors

Host = NDArray[Any]

PROVIDERS = ["CPUExecutionProvider"]

_CACHE_LINE = 64


def aligned(shape: tuple[int, ...], dtype: DTypeLike = np.uint8) -> Host:
    """An array that starts on a cache line, so that no vector straddles two."""
    spare = np.empty(prod(shape) * np.dtype(dtype).itemsize + _CACHE_LINE, np.uint8)
    return np.ndarray(shape, dtype, spare, -spare.ctypes.data % _CACHE_LINE)


class Constants:
    """Keeps nothing that it reads, so that a matrix exists in FP32 only until it is packed."""

    def __init__(self, bundle: Bundle, role: Role, graph: StagedGraph) -> None:
        self._described = graph.constants
        self._path = bundle.weight_file(role)
        self._stored = stored_tensors(self._path)
        self._computed: dict[str, Host] = {}
        for stage in graph.stages:
            if stage.is_file and not stage.inputs:
                session = open_session(bundle, bundle.folder / stage.run, PROVIDERS)
                values = session.run(stage.outputs, {})
                self._computed.update(zip(stage.outputs, values, strict=True))

    def __contains__(self, name: str) -> bool:
        return name in self._described or name in self._computed

    def __getitem__(self, name: str) -> Host:
        if name in self._computed:
            return self._computed[name]
        constant = self._described[name]
        if not constant.pieces:
            return np.zeros(constant.shape, constant.dtype)
        if sum(stop - start for _, start, stop in constant.pieces) != prod(constant.shape):
            raise ValueError(f"the pieces of {name} do not fill it")
        halves = aligned(constant.shape, np.float16)
        left = halves.reshape(-1)
        with self._path.open("rb") as file:
            for tensor, start, stop in constant.pieces:
                stored = self._stored[tensor]
                if stored.dtype != "F16" or not 0 <= start <= stop <= prod(stored.shape):
                    raise ValueError(f"{tensor} holds no FP16 values from {start} to {stop}")
                file.seek(stored.data_offsets[0] + start * halves.itemsize)
                file.readinto(left[: stop - start].data)
                left = left[stop - start :]
        if constant.dtype == "float16":
            return halves
        floats = aligned(constant.shape, np.float32)
        floats[...] = halves
        return floats
