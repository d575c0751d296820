"""The CPU backend, which runs a bundle's plan. Each thread decodes batches of its own."""

import warnings
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache
from math import prod
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from qgkernels.search.beams import Beams
from qgrun.backends.base import Backend, Workspace
from qgrun.backends.cpu.constants import Host, aligned
from qgrun.backends.cpu.kernels import NUMPY_KERNELS, Kernels, Run, best_kernels
from qgrun.backends.cpu.stages import Loaded, load_stages, storage_slots
from qgrun.backends.onnxruntime import bind
from qgrun.bundle.manifest import Bundle, Role, Target
from qgrun.bundle.plan import UnusablePlan, planned_graphs, portable_graphs
from qgrun.errors import QgError


class CpuBackend(Backend):
    name = "cpu"
    batch_size = 32
    batch_tokens = 1536
    annotator_tokens = 1024
    survives_fork = True

    def __init__(
        self,
        bundle: Bundle,
        threads: int,
        kernels: Kernels | None = None,
        target: Target | None = None,
    ) -> None:
        """With no `target`, it runs the plan if it can, and otherwise the portable graphs."""
        self.kernels = kernels or best_kernels(threads)
        self.workers = threads
        self._idle: deque[dict[str, Host]] = deque(maxlen=threads)
        try:
            self._load(bundle, target or "cpu")
        except UnusablePlan as error:
            if target:
                raise
            self._load(bundle, "portable")
            warnings.warn(
                f"the CPU plan of {bundle.folder} cannot be used ({error}), so its portable "
                f"{bundle.manifest.precision} graphs run instead, which is slower; "
                "`qgexport build --checkpoint` makes a bundle with a new plan from this one",
                RuntimeWarning,
                stacklevel=2,
            )

    def _load(self, bundle: Bundle, target: Target) -> None:
        required = "int8" in (bundle.precision, bundle.manifest.precision)
        int8 = bundle.cpu_precision == "int8" and (required or self.kernels.fast_int8)
        if target == "cpu":
            graphs, form = planned_graphs(bundle), "int8" if int8 else "fp32"
        else:
            bundle.check_portable_precision()
            graphs, form = portable_graphs(bundle), f"portable {bundle.manifest.precision} graphs"
            if graphs["step"].outputs["logits"].dtype == "float16":
                self.kernels = NUMPY_KERNELS  # the C++ ones take only FP32
        threads = "1 thread" if self.workers == 1 else f"{self.workers} threads"
        self.description = f"cpu ({form}, {self.kernels.name} kernels, {threads})"
        self.graphs = self.staged = graphs
        try:
            self.slots = {role: storage_slots(graph) for role, graph in graphs.items()}
            self.stages = {
                role: list(load_stages(bundle, target, role, graph, self.kernels, int8))
                for role, graph in graphs.items()
            }
            for role in graphs:
                self._try_out(role)
        except QgError:
            raise
        except Exception as error:  # ONNX Runtime's errors share no other base
            if target == "cpu":
                raise UnusablePlan(f"it does not run: {error!r}") from error
            raise QgError(
                f"the graphs of {bundle.folder} do not fit its manifest: {error}"
            ) from error

    def _try_out(self, role: Role) -> None:
        """Run a graph on one tiny example, so that parts which do not fit fail while loading."""
        sizes = {"B": 1, "K": 2, "S": 5, "P": 3, "E": 4}
        tensors = {}
        for name, spec in self.graphs[role].tensors.items():
            value = 1 if spec.dtype == "int32" else 0  # lengths of 1, and open masks
            tensors[name] = np.full(spec.sized(sizes), value, spec.dtype)
        HostWorkspace(self, {}).run(role, tensors)

    @contextmanager
    def workspace(self) -> Iterator["HostWorkspace"]:
        try:
            storage = self._idle.pop()
        except IndexError:
            storage = {}
        yield HostWorkspace(self, storage)
        self._idle.append(storage)

    def close(self) -> None:
        self.stages = {}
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
            self._storage[name] = aligned((size,))
        return np.ndarray(shape, dtype, self._storage[name])

    def upload(self, array: Host, values: Host) -> None:
        array[...] = values

    def clear(self, array: Host) -> None:
        array.fill(0)

    def download(self, array: Host) -> Host:
        return array.copy()

    def run(self, role: Role, tensors: Mapping[str, Host]) -> None:
        self._in_turn(self._stages(role, tensors))(len(next(iter(tensors.values()))))

    def stepper(self, tensors: Mapping[str, Host], beams: Beams[Host]) -> Run:
        return self._in_turn([*self._stages("step", tensors), self._backend.kernels.bind(beams)])

    def until_done(self, first: Run, later: Run, carried: Sequence[Host], done: Host) -> Run | None:
        joined = self._backend.kernels.until_done
        return joined(first, later, carried, done) if joined else None

    def run_kernels(self, beams: Beams[Host], operations: tuple[str, ...]) -> None:
        self._backend.kernels.bind(beams, operations)(beams.rows)

    def move_rows(self, arrays: Sequence[Host], sources: Host, targets: Host) -> None:
        """NumPy would give up the GIL for each copy, and then wait behind a busy Python thread."""
        moves = list(zip(sources.tolist(), targets.tolist(), strict=True))
        for array in arrays:
            view, size = array.data.cast("B"), array.nbytes // len(array)
            for source, target in moves:
                view[target * size :][:size] = view[source * size :][:size]

    def bind_stage(self, loaded: Loaded, tensors: list[Host]) -> Run:
        if not loaded.stage.is_file:
            return self._backend.kernels.bind_layer(loaded.stage.run, tensors, *loaded.held)
        (session,) = loaded.held

        @cache
        def binding(rows: int) -> Any:
            named = zip(loaded.tensors, tensors, strict=True)
            sized = ((name, x.ctypes.data, (rows, *x.shape[1:]), x.dtype) for name, x in named)
            return bind(session, sized, loaded.stage.outputs, ("cpu", 0))

        return lambda rows: session.run_with_iobinding(binding(rows))

    def _stages(self, role: Role, tensors: Mapping[str, Host]) -> list[Run]:
        graph, slots = self._backend.staged[role], self._backend.slots[role]
        sizes = graph.sizes(tensors)
        arrays = {
            name: self.array(slots[name], spec.sized(sizes), spec.dtype)
            for name, spec in graph.passed.items()
        }
        arrays |= tensors
        return [
            self.bind_stage(loaded, [arrays[name] for name in loaded.tensors])
            for loaded in self._backend.stages[role]
        ]

    def _in_turn(self, stages: list[Run]) -> Run:
        merged = self._backend.kernels.merged(stages)
        if len(merged) == 1:
            return merged[0]

        def run(rows: int) -> None:
            for stage in merged:
                stage(rows)

        return run
