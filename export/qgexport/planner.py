"""Making the CPU plan from the operations that a model runs (see `qgtrain.tape`)."""

from collections.abc import Sequence
from dataclasses import dataclass

import msgspec
import torch
from torch import Tensor, nn

from qgexport.functions import Function
from qgkernels.layers.reference import WITH_MATRICES
from qgrun.bundle.manifest import Graph, Role, TensorSpec
from qgrun.bundle.plan import Constant, Stage, StagedGraph
from qgtrain.tape import LayerCall, Weights, recording


@dataclass(frozen=True)
class _Recording:
    stages: list[Stage]
    constants: dict[str, Constant]
    tensors: dict[str, Tensor]


class _PlainPyTorch(Exception):
    """A tensor was made by something other than an operation."""


def plan_graph(role: Role, graph: Graph, samples: Sequence[Function]) -> StagedGraph | None:
    """The graph as layers, or None if it holds something that the CPU has no layer for.

    The two `samples` differ in the size of every axis that varies, which tells those from widths.
    """
    try:
        first, second = (_record(role, sample) for sample in samples)
    except _PlainPyTorch:
        return None
    letters = {tuple(sample.sizes[axis] for sample in samples): axis for axis in samples[0].sizes}
    passed = {}
    for name, tensor in first.tensors.items():
        if name not in graph.tensors:
            sizes = zip(tensor.shape, second.tensors[name].shape, strict=True)
            shape = [letters.get(pair, pair[0]) for pair in sizes]
            passed[name] = {"dtype": tensor.numpy().dtype.name, "shape": shape}
    specs = msgspec.convert(passed, dict[str, TensorSpec])
    return StagedGraph(graph.inputs, graph.outputs, first.stages, specs, first.constants)


@torch.no_grad()
def _record(role: Role, function: Function) -> _Recording:
    tape: list[LayerCall] = []
    with recording(tape):
        outputs = function.run(function.inputs)
    ends = {id(tensor): name for name, tensor in outputs.items()}
    names = {id(tensor): name for name, tensor in function.inputs.items()}
    constants: dict[Constant, str] = {}
    stages: dict[object, Stage] = {}
    tensors: dict[str, Tensor] = {}
    for call in tape:
        if any(id(tensor) not in names for tensor in call.inputs):
            raise _PlainPyTorch
        described = [_constant(function.network, weights) for weights in call.constants]
        inputs = [constants.setdefault(x, f"constant{len(constants)}") for x in described]
        inputs += [names[id(tensor)] for tensor in call.inputs]
        # The same call on the same tensors runs once, as EAN's two projections of the source do.
        key = call.layer, *inputs, *((x.shape, ends.get(id(x))) for x in call.outputs)
        made = [
            ends.get(id(tensor), f"{call.layer}{len(stages)}.{i}")
            for i, tensor in enumerate(call.outputs)
        ]
        weight = _range_key(role, described[0]) if call.layer in WITH_MATRICES else None
        stage = stages.setdefault(key, Stage(call.layer, inputs, made, weight))
        for name, tensor in zip(stage.outputs, call.outputs, strict=True):
            names[id(tensor)] = name
            tensors[name] = tensor
    if not outputs.keys() <= tensors.keys():
        raise _PlainPyTorch
    return _Recording(list(stages.values()), {name: x for x, name in constants.items()}, tensors)


def _constant(network: nn.Module, weights: Weights) -> Constant:
    """Each piece is a view, whose storage tells which parameter it lies in."""
    owners = {x.untyped_storage().data_ptr(): name for name, x in network.named_parameters()}
    pieces = []
    for piece in weights.pieces:
        start = int(piece.storage_offset())
        pieces.append((owners[piece.untyped_storage().data_ptr()], start, start + piece.numel()))
    return Constant(tuple(weights.shape), tuple(pieces), weights.dtype)


def _range_key(role: Role, matrix: Constant) -> str:
    name, _, _ = matrix.pieces[0]
    return f"annotator.{name}" if role == "annotator" else name
