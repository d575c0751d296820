"""ONNX Runtime on the CPU with the C++ kernels. Each thread decodes batches of its own."""

import warnings
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, partial
from math import prod
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from qgkernels import layers, reference
from qgkernels.beams import Beams
from qgrun.backends.base import Backend, Workspace
from qgrun.backends.onnxruntime import bind, open_session
from qgrun.bundle import Bundle, Role, Stage, Target

Host = NDArray[Any]
Run = Callable[[int], None]  # on that many leading rows


@dataclass(frozen=True)
class Kernels:
    name: str
    bind: Callable[..., Run]
    layers: Mapping[str, Callable[..., None]]


NUMPY_KERNELS = Kernels("NumPy", reference.bind, layers.LAYERS)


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
    return Kernels(native.BEST, partial(native.bind, threads=threads), native.layers())


class CpuBackend(Backend):
    name = "cpu"
    batch_size = 32
    annotator_tokens = 1024
    survives_fork = True

    def __init__(
        self, bundle: Bundle, threads: int, kernels: Kernels | None = None, target: Target = "cpu"
    ) -> None:
        self.kernels = kernels or best_kernels(threads)
        self.graphs = bundle.manifest.graphs[target]
        self.workers = threads
        self.description = (
            f"cpu ({self.kernels.name} kernels, {threads} thread{'s' * (threads > 1)})"
        )
        self._idle: deque[dict[str, Host]] = deque(maxlen=threads)
        self.sessions: dict[str, Any] = {}
        self.constants: dict[Role, dict[str, Host]] = {role: {} for role in self.graphs}
        for role, graph in self.graphs.items():
            for stage in (stage for stage in graph.stages if stage.is_file):
                session = open_session(
                    bundle,
                    bundle.folder / stage.run,
                    ["CPUExecutionProvider"],
                    literal=target == "portable",
                )
                if stage.inputs:
                    self.sessions[stage.run] = session
                else:
                    values = map(np.array, session.run(stage.outputs, {}))
                    self.constants[role] = dict(zip(stage.outputs, values, strict=True))

    @contextmanager
    def workspace(self) -> Iterator["HostWorkspace"]:
        try:
            storage = self._idle.pop()
        except IndexError:
            storage = {}
        yield HostWorkspace(self, storage)
        self._idle.append(storage)

    def close(self) -> None:
        self.sessions, self.constants = {}, {}
        self._idle.clear()


class HostWorkspace(Workspace[Host]):
    def __init__(self, backend: CpuBackend, storage: dict[str, Host]) -> None:
        self.graphs = backend.graphs
        self._backend = backend
        self._storage = storage

    def array(self, name: str, shape: tuple[int, ...], dtype: DTypeLike) -> Host:
        """Storage is kept from batch to batch, because fresh pages cost a fault each."""
        size = prod(shape) * np.dtype(dtype).itemsize
        if name not in self._storage or len(self._storage[name]) < size:
            self._storage[name] = np.empty(size, np.uint8)
        return np.ndarray(shape, dtype, self._storage[name])

    def upload(self, array: Host, values: Host) -> None:
        array[...] = values

    def clear(self, array: Host) -> None:
        array.fill(0)

    def download(self, array: Host) -> Host:
        return array.copy()

    def run(self, role: Role, tensors: Mapping[str, Host]) -> None:
        rows = len(next(iter(tensors.values())))
        for stage in self._stages(role, tensors):
            stage(rows)

    def stepper(self, tensors: Mapping[str, Host], beams: Beams[Host]) -> Run:
        stages = [*self._stages("step", tensors), self._backend.kernels.bind(beams)]

        def step(rows: int) -> None:
            for stage in stages:
                stage(rows)

        return step

    def run_kernels(self, beams: Beams[Host], operations: tuple[str, ...]) -> None:
        self._backend.kernels.bind(beams, operations)(beams.rows)

    def move_rows(self, arrays: Sequence[Host], sources: Host, targets: Host) -> None:
        moves = list(zip(sources.tolist(), targets.tolist(), strict=True))
        for array in arrays:
            for source, target in moves:
                array[target] = array[source]

    def file_stage(self, stage: Stage, arrays: Mapping[str, Host]) -> Run:
        session, names = self._backend.sessions[stage.run], [*stage.inputs, *stage.outputs]
        places = [(name, arrays[name].ctypes.data, arrays[name]) for name in names]

        @cache
        def binding(rows: int) -> Any:
            sized = ((name, at, (rows, *x.shape[1:]), x.dtype) for name, at, x in places)
            return bind(session, sized, stage.outputs, ("cpu", 0))

        return lambda rows: session.run_with_iobinding(binding(rows))

    def _layer_stage(
        self, stage: Stage, arrays: Mapping[str, Host], fixed: Mapping[str, Host]
    ) -> Run:
        layer, names = self._backend.kernels.layers[stage.run], [*stage.outputs, *stage.inputs]
        return lambda rows: layer(*[fixed[n] if n in fixed else arrays[n][:rows] for n in names])

    def _stages(self, role: Role, tensors: Mapping[str, Host]) -> list[Run]:
        graph, fixed = self.graphs[role], self._backend.constants[role]
        sizes = graph.sizes(tensors)
        # The annotator and the encoder never run at once, so their largest tensors share storage.
        owner = "step" if role == "step" else "once"
        passed = sorted(graph.passed.items(), key=lambda item: -prod(item[1].sized(sizes)))
        arrays = {
            name: self.array(f"{owner} {rank}", spec.sized(sizes), spec.dtype)
            for rank, (name, spec) in enumerate(passed)
        }
        arrays |= tensors
        return [
            self.file_stage(stage, arrays)
            if stage.is_file
            else self._layer_stage(stage, arrays, fixed)
            for stage in graph.stages
            if stage.inputs
        ]
