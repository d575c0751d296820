"""Tracing a checkpoint into its three ONNX graphs."""

import io
import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass

import msgspec
import numpy as np
import onnx
import torch
from torch import Tensor, nn

from qgexport.samples import Arrays, annotator_inputs, encoder_inputs, step_inputs
from qgrun.bundle.manifest import Role, TensorSpec
from qgtrain.checkpoint import Checkpoint
from qgtrain.models.network import Network

OPSET = 18
# No fixed axis has one of these sizes, so a size tells which axis it is.
TRACED_SIZES = {"B": 17, "K": 19, "S": 37, "P": 23, "E": 25}

# The leading axes, which vary; the others have the size that they were traced with.
_AXES = {
    "BS": "ids labels words tags source_ids keys values mask reads",
    "B": "lengths path_lengths",
    "BE": "sentence",
    "BP": "path_words path_keys path_values path_mask path_weights",
    "BK": "tokens state next_state logits gate",
    "BKS": "coverage attention",
}
AXES = {name: axes for axes, names in _AXES.items() for name in names.split()}

Tensors = Mapping[str, Tensor]


@dataclass(frozen=True)
class Traced:
    model: onnx.ModelProto  # its initialisers are named as in the weights file
    inputs: dict[str, TensorSpec]
    outputs: dict[str, TensorSpec]
    sample: Arrays  # inputs whose axes have the sizes in `TRACED_SIZES`


def encode(network: Network, inputs: Tensors) -> dict[str, Tensor]:
    encoded = network.encode(inputs)
    outputs = encoded.memory | {"state": torch.cat(encoded.state, -1)}
    return outputs if encoded.prior is None else outputs | {"path_weights": encoded.prior.sigmoid()}


def step(network: Network, inputs: Tensors) -> dict[str, Tensor]:
    outputs = network.step(inputs["tokens"], inputs["state"], inputs.get("coverage"), inputs)
    return dict(zip(("logits", "attention", "gate", "next_state"), outputs, strict=True))


@torch.no_grad()
def trace_graphs(checkpoint: Checkpoint) -> dict[Role, Traced]:
    network, annotator, rng = checkpoint.network, checkpoint.annotator, np.random.default_rng(0)
    lengths, paths = ([TRACED_SIZES[axis]] * TRACED_SIZES["B"] for axis in "SP")
    source = _tensors(encoder_inputs(checkpoint, rng, lengths, paths))
    encoded = encode(network, source)
    memory = {name: x for name, x in encoded.items() if name not in ("state", "path_weights")}
    hypotheses = _tensors(
        step_inputs(checkpoint, rng, source["lengths"].numpy(), TRACED_SIZES["K"])
    )
    return {
        "annotator": _trace(
            annotator.network,
            lambda x: {"labels": annotator.network(x["ids"], x["lengths"])},
            _tensors(annotator_inputs(annotator.spec, rng, lengths)),
            AXES,
        ),
        "encoder": _trace(network, lambda x: encode(network, x), source, AXES | {"state": "B"}),
        "step": _trace(network, lambda x: step(network, x), hypotheses | memory, AXES),
    }


class _Function(nn.Module):
    def __init__(
        self, network: nn.Module, function: Callable[[Tensors], Tensors], names: list[str]
    ) -> None:
        super().__init__()
        self.network = network
        self.function = function
        self.names = names

    def forward(self, *inputs: Tensor) -> tuple[Tensor, ...]:
        return tuple(self.function(dict(zip(self.names, inputs, strict=True))).values())


def _trace(
    network: nn.Module,
    function: Callable[[Tensors], Tensors],
    inputs: Tensors,
    axes: Mapping[str, str],
) -> Traced:
    outputs = function(inputs)
    file = io.BytesIO()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # guesses about shapes, which the parity check settles
        torch.onnx.export(
            _Function(network, function, list(inputs)).eval(),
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

    def specs(tensors: Tensors) -> dict[str, TensorSpec]:
        described = {
            name: {
                "dtype": x.numpy().dtype.name,
                "shape": (*axes[name], *x.shape[len(axes[name]) :]),
            }
            for name, x in tensors.items()
        }
        return msgspec.convert(described, dict[str, TensorSpec])

    used = {x.name: inputs[x.name] for x in model.graph.input}
    traced = Traced(model, specs(used), specs(outputs), {n: x.numpy() for n, x in used.items()})
    for output in model.graph.output:  # the tracer leaves some fixed sizes unknown
        for axis, size in zip(
            output.type.tensor_type.shape.dim, traced.outputs[output.name].shape, strict=True
        ):
            if isinstance(size, int):
                axis.dim_value = size
    return traced


def _tensors(arrays: Mapping[str, np.ndarray]) -> dict[str, Tensor]:
    return {name: torch.from_numpy(array) for name, array in arrays.items()}
