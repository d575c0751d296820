"""The constants of a plan's layers, read from the weights when they are asked for."""

from itertools import pairwise
from math import prod
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from qgrun.backends.onnxruntime import open_session
from qgrun.bundle.manifest import Bundle, Role
from qgrun.bundle.plan import StagedGraph
from qgrun.bundle.shipped import is_shipped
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
        path = bundle.weight_file(role)
        self._stored = stored_tensors(path)
        self._bytes = np.memmap(path, np.uint8, "r")
        # A user's file may be overwritten while we run, so nothing may go on pointing into it.
        self._may_point = is_shipped(bundle.folder)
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
        spans = [self._byte_span(*piece) for piece in constant.pieces]
        adjacent = all(end == start for (_, end), (start, _) in pairwise(spans))
        if self._may_point and adjacent and constant.dtype == "float16":
            return self._halves(spans[0][0], spans[-1][1]).reshape(constant.shape)
        values = aligned(constant.shape, constant.dtype)
        np.concatenate([self._halves(*span) for span in spans], out=values.reshape(-1))
        return values

    def _byte_span(self, tensor: str, start: int, stop: int) -> tuple[int, int]:
        stored = self._stored[tensor]
        if stored.dtype != "F16" or not 0 <= start <= stop <= prod(stored.shape):
            raise ValueError(f"{tensor} holds no FP16 values from {start} to {stop}")
        return stored.data_offsets[0] + 2 * start, stored.data_offsets[0] + 2 * stop

    def _halves(self, start: int, end: int) -> Host:
        return np.frombuffer(self._bytes[start:end], np.float16)
