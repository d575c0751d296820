"""A checkpoint as the three pure functions that a bundle holds."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn

from qgexport.samples import Arrays, annotator_inputs, encoder_inputs, step_inputs
from qgrun.bundle.manifest import Role
from qgtrain import ops
from qgtrain.annotator.network import AnnotatorNetwork
from qgtrain.checkpoint import Checkpoint
from qgtrain.models.network import Network

Tensors = Mapping[str, Tensor]


@dataclass(frozen=True)
class Function:
    """A function of named tensors, with random inputs for it."""

    network: nn.Module  # holds its parameters
    run: Callable[[Tensors], Tensors]
    inputs: Tensors
    sizes: dict[str, int]  # of the lettered axes of those inputs


def annotate(network: AnnotatorNetwork, inputs: Tensors) -> dict[str, Tensor]:
    return {"labels": network(inputs["ids"], inputs["lengths"])}


def encode(network: Network, inputs: Tensors) -> dict[str, Tensor]:
    encoded = network.encode(inputs)
    outputs = encoded.memory | {"state": ops.concat(*encoded.state)}
    if encoded.prior is not None:
        outputs["path_weights"] = ops.sigmoid(encoded.prior)
    return outputs


def step(network: Network, inputs: Tensors) -> dict[str, Tensor]:
    outputs = network.step(inputs["tokens"], inputs["state"], inputs.get("coverage"), inputs)
    return dict(zip(("logits", "attention", "gate", "next_state"), outputs, strict=True))


@torch.no_grad()
def functions_of(
    checkpoint: Checkpoint, batch: int, beam: int, source: int, path: int
) -> dict[Role, Function]:
    network, annotator, rng = checkpoint.network, checkpoint.annotator, np.random.default_rng(0)
    lengths = np.full(batch, source)
    words = _tensors(annotator_inputs(annotator.spec, rng, lengths.tolist()))
    example = _tensors(encoder_inputs(checkpoint, rng, lengths.tolist(), [path] * batch))
    hypotheses = _tensors(step_inputs(checkpoint, rng, lengths, beam))
    memory = network.encode(example).memory
    sizes = {"B": batch, "K": beam, "S": source, "P": path}
    if "sentence" in example:
        sizes["E"] = example["sentence"].shape[1]
    return {
        "annotator": Function(
            annotator.network, partial(annotate, annotator.network), words, sizes
        ),
        "encoder": Function(network, partial(encode, network), example, sizes),
        "step": Function(network, partial(step, network), hypotheses | memory, sizes),
    }


def _tensors(arrays: Arrays) -> dict[str, Tensor]:
    return {name: torch.from_numpy(array) for name, array in arrays.items()}
