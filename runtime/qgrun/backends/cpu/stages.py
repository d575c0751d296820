"""Making a graph's stages ready for the CPU backend: sessions, packed weights and storage."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any

from qgkernels.layers.reference import WITH_MATRICES
from qgrun.backends.cpu.constants import PROVIDERS, Constants
from qgrun.backends.cpu.kernels import Kernels
from qgrun.backends.onnxruntime import open_session
from qgrun.bundle.manifest import Bundle, Role, Target
from qgrun.bundle.plan import Stage, StagedGraph


@dataclass(frozen=True)
class Loaded:
    """A stage that is ready to run."""

    stage: Stage
    tensors: list[str]  # its outputs, then the inputs that vary
    held: tuple[Any, ...]  # a file's session, or a layer's constants


def load_stages(
    bundle: Bundle, target: Target, role: Role, graph: StagedGraph, kernels: Kernels, int8: bool
) -> Iterator[Loaded]:
    specs, constants = graph.tensors | graph.passed, Constants(bundle, role, graph)
    shared = cache(constants.__getitem__)  # two layers may read one embedding table
    ranges = bundle.manifest.ranges if int8 else {}
    for stage in graph.stages:
        fixed = [name for name in stage.inputs if name in constants]
        varying = [name for name in stage.inputs if name not in constants]
        if stage.is_file:
            if not stage.inputs:
                continue
            portable = target == "portable"
            file = bundle.portable_file(role) if portable else bundle.folder / stage.run
            held = [open_session(bundle, file, PROVIDERS, literal=portable)]
        elif stage.run in WITH_MATRICES:
            held = []
            for weight_name, bias_name in zip(fixed[::2], fixed[1::2], strict=True):
                weight, bias = constants[weight_name], constants[bias_name]
                widths = [weight.shape[1]]
                if stage.run == "matmul":
                    widths = [specs[name].shape[-1] for name in varying]
                held.append(kernels.matrix(weight, bias, widths, ranges.get(stage.weight or "")))
        else:
            held = [shared(name) for name in fixed]
        yield Loaded(stage, [*stage.outputs, *varying], tuple(held))


def storage_slots(graph: StagedGraph) -> dict[str, str]:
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
