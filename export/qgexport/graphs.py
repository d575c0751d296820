"""Tracing a function into a portable ONNX graph."""

import io
import warnings
from collections.abc import Mapping

import msgspec
import onnx
import torch
from torch import Tensor, nn

from qgexport.functions import Function, Tensors
from qgrun.bundle.manifest import Graph, Role, TensorSpec

OPSET = 18

# The leading axes, which vary; the others have the size that they were traced with.
_NAMES = {
    "BS": "ids labels words tags source_ids keys values mask reads",
    "B": "lengths path_lengths",
    "BE": "sentence",
    "BP": "path_words path_keys path_values path_mask path_weights",
    "BK": "tokens state next_state logits gate",
    "BKS": "coverage attention",
}
_AXES = {name: axes for axes, names in _NAMES.items() for name in names.split()}


class _Module(nn.Module):
    """The exporter wants a module with positional inputs and outputs."""

    def __init__(self, function: Function) -> None:
        super().__init__()
        self.network = function.network
        self.function = function

    def forward(self, *inputs: Tensor) -> tuple[Tensor, ...]:
        named = dict(zip(self.function.inputs, inputs, strict=True))
        return tuple(self.function.run(named).values())


@torch.no_grad()
def trace(role: Role, function: Function) -> tuple[onnx.ModelProto, Graph]:
    """The ONNX model, whose initialisers are named `network.` and the parameter's name."""
    axes = _AXES | {"state": "B"} if role == "encoder" else _AXES
    inputs, outputs = function.inputs, function.run(function.inputs)
    file = io.BytesIO()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # guesses about shapes, which the parity check settles
        torch.onnx.export(
            _Module(function).eval(),
            tuple(inputs.values()),
            file,  # type: ignore[arg-type]
            input_names=list(inputs),
            output_names=list(outputs),
            dynamic_axes={name: dict(enumerate(axes[name])) for name in [*inputs, *outputs]},
            opset_version=OPSET,
            do_constant_folding=False,  # it would rearrange weights, which must stay as on disk
            dynamo=False,  # that exporter freezes an RNN's length
        )
    model = onnx.load_from_string(file.getvalue())
    used = {x.name: inputs[x.name] for x in model.graph.input}
    graph = Graph(_specs(used, axes), _specs(outputs, axes))
    for output in model.graph.output:  # the tracer leaves some fixed sizes unknown
        dimensions = output.type.tensor_type.shape.dim
        for dimension, size in zip(dimensions, graph.outputs[output.name].shape, strict=True):
            if isinstance(size, int):
                dimension.dim_value = size
    return model, graph


def _specs(tensors: Tensors, axes: Mapping[str, str]) -> dict[str, TensorSpec]:
    described = {}
    for name, tensor in tensors.items():
        widths = tensor.shape[len(axes[name]) :]
        described[name] = {"dtype": tensor.numpy().dtype.name, "shape": (*axes[name], *widths)}
    return msgspec.convert(described, dict[str, TensorSpec])
