"""Making a graph's stages ready for the CPU backend: sessions, packed weights and storage."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from qgkernels.layers.reference import WITH_MATRICES
from qgrun.backends.cpu.kernels import Kernels
from qgrun.backends.onnxruntime import open_session
from qgrun.bundle.manifest import Bundle, Graph, Role, Stage, Target

Host = NDArray[Any]

_PROVIDERS = ["CPUExecutionProvider"]
_CACHE_LINE = 64


@dataclass(frozen=True)
class Loaded:
    """A stage that is ready to run."""

    stage: Stage
    tensors: list[str]  # its outputs, then the inputs that vary
    held: tuple[Any, ...]  # a file's session, or a layer's constants


def load_stages(bundle: Bundle, target: Target, role: Role, kernels: Kernels) -> Iterator[Loaded]:
    graph = bundle.manifest.graphs[target][role]
    specs, constants = graph.tensors | graph.passed, constants_of(bundle, graph)
    for stage in (stage for stage in graph.stages if stage.inputs):
        varying = [name for name in stage.inputs if name not in constants]
        held = [constants[name] for name in stage.inputs if name in constants]
        if stage.is_file:
            file, literal = bundle.folder / stage.run, target == "portable"
            held = [open_session(bundle, file, _PROVIDERS, literal=literal)]
        elif stage.run in WITH_MATRICES:
            parts = [specs[name].shape[-1] for name in varying if stage.run == "matmul"]
            held = [
                kernels.matrix(weight, bias, parts or weight.shape[1:], stage.limit)
                for weight, bias in zip(held[::2], held[1::2], strict=True)
            ]
        else:
            held = list(map(_aligned_copy, held))
        yield Loaded(stage, [*stage.outputs, *varying], tuple(held))


def constants_of(bundle: Bundle, graph: Graph) -> dict[str, Host]:
    """The outputs of the stages that have no inputs."""
    constants: dict[str, Host] = {}
    for stage in (stage for stage in graph.stages if not stage.inputs):
        session = open_session(bundle, bundle.folder / stage.run, _PROVIDERS)
        constants.update(zip(stage.outputs, session.run(stage.outputs, {}), strict=True))
    return constants


def storage_slots(graph: Graph) -> dict[str, str]:
    """Storage for each tensor passed between stages; those never alive together may share it."""
    last_read = {name: stage for stage in graph.stages for name in stage.inputs}
    slots: dict[str, str] = {}
    free: dict[tuple[int | str, ...], list[str]] = {}  # by shape, so that small ones stay small
    counts: dict[tuple[int | str, ...], int] = {}
    for stage in graph.stages:
        for name in graph.passed.keys() & stage.outputs:
            shape = graph.passed[name].shape
            if free.get(shape):
                slots[name] = free[shape].pop()
            else:
                counts[shape] = counts.get(shape, 0) + 1
                slots[name] = f"{shape} {counts[shape]}"
        for name in graph.passed.keys() & stage.inputs:
            if last_read[name] is stage:
                free.setdefault(graph.passed[name].shape, []).append(slots[name])
    return slots


def aligned(size: int) -> Host:
    """Bytes that start on a cache line, so that no vector straddles two."""
    spare = np.empty(size + _CACHE_LINE, np.uint8)
    return spare[-spare.ctypes.data % _CACHE_LINE :][:size]


def _aligned_copy(values: Host) -> Host:
    array: Host = np.ndarray(values.shape, values.dtype, aligned(values.nbytes))
    array[...] = values
    return array
