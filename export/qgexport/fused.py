"""Variants of modules that trace to custom nodes, which `qgkernels.layers` runs."""

import copy
import json
from collections.abc import Callable
from typing import Any, cast

import torch
from torch import Tensor, nn

from qgkernels.layers import PANEL
from qgtrain.checkpoint import Checkpoint
from qgtrain.layers import BiRNN
from qgtrain.models.attention import AdditiveAttention
from qgtrain.models.decoder import GRUCell
from qgtrain.models.encoder import SourceEncoder
from qgtrain.models.network import Batch, Network

DOMAIN = "qgdeploy"

Shape = tuple[int, ...]


def with_fused_layers(checkpoint: Checkpoint) -> Checkpoint:
    """A copy only for tracing: its fused layers give the right shapes and no values."""
    fused = copy.deepcopy(checkpoint)
    network, annotator = fused.network, fused.annotator.network
    # The other linear layers run once for a whole path or example; a cut would cost more than them.
    busy = [annotator.roles, annotator.labels, network.encoder, network.decoder.source]
    busy += filter(None, [network.decoder.reads])
    busy += filter(None, [network.decoder.query and network.decoder.query.query])
    for module in (module for parent in busy for module in parent.modules()):
        if isinstance(module, nn.Linear):
            module.__class__ = _Linear
    for module in [*network.modules(), *annotator.modules()]:
        if isinstance(module, AdditiveAttention):
            module.__class__ = _Attention
        elif isinstance(module, BiRNN) and all(_can_fuse(layer) for layer in module.ahead):
            module.__class__ = _BiLSTM
    if isinstance(network.encoder.rnn, _BiLSTM):
        network.encoder.__class__ = _SourceEncoder
        network.encoder.rnn.word_size = network.config.word
    network.__class__ = _Network
    return fused


def _can_fuse(layer: nn.Module) -> bool:
    return isinstance(layer, nn.LSTM) and layer.hidden_size % PANEL == 0


def _node(name: str, shapes: list[Shape], *inputs: Tensor) -> tuple[Tensor, ...]:
    """Trace one node. Its `shapes` attribute holds its outputs' traced sizes, as JSON."""
    sizes = [[int(size) for size in shape] for shape in shapes]

    class Node(torch.autograd.Function):
        @staticmethod
        def forward(*_: Any) -> tuple[Tensor, ...]:
            return tuple(torch.zeros(shape) for shape in sizes)

        @staticmethod
        def symbolic(graph: Any, *values: Any) -> Any:
            kind = f"{DOMAIN}::{name}"
            made = graph.op(kind, *values, shapes_s=json.dumps(sizes), outputs=len(sizes))
            for output, shape in zip(made if len(sizes) > 1 else [made], sizes, strict=True):
                output.setType(values[0].type().with_sizes([None] * len(shape)))
            return made

    apply: Callable[..., tuple[Tensor, ...]] = Node.apply
    return apply(*inputs)


def _product(weight: Tensor, bias: Tensor | None, *parts: Tensor) -> Tensor:
    """Equal rows are found part by part, so parts that repeat apart should be given apart."""
    outputs = int(weight.shape[0])
    bias = torch.zeros(outputs) if bias is None else bias
    return _node("product", [(*parts[0].shape[:2], outputs)], weight, bias, *parts)[0]


def _linear(layer: nn.Linear, *parts: Tensor) -> Tensor:
    return _product(layer.weight, layer.bias, *parts)


class _Linear(nn.Linear):
    def forward(self, input: Tensor) -> Tensor:
        return _linear(self, input)


class _Attention(AdditiveAttention):
    def forward(
        self,
        query: Tensor,
        keys: Tensor,
        values: Tensor,
        mask: Tensor,
        coverage: Tensor | None = None,
    ) -> tuple[Tensor, Tensor]:
        vectors: list[Tensor] = [self.score]
        inputs = [self.query(query), keys, values, mask]
        if self.coverage is not None and coverage is not None:
            vectors.append(self.coverage)
            inputs.append(coverage)
        shapes = [(*query.shape[:2], values.shape[2]), (*query.shape[:2], values.shape[1])]
        context, weights = _node("attend", shapes, torch.stack(vectors), *inputs)
        return context, weights


class _BiLSTM(BiRNN):
    """The input's projections become one large product, which can also be quantised."""

    word_size = 0  # of an embedding that leads the input, and repeats more often than the rest
    last_traced: tuple[Tensor, Tensor]  # the last layer's recurrent weights and projections

    def forward(self, x: Tensor, lengths: Tensor) -> Tensor:
        if lengths.dtype != torch.int32:  # even an idle cast would be a stage of its own
            lengths = lengths.int()
        for pair in zip(self.ahead, self.back, strict=True):
            inputs, weights, first_bias, second_bias = (
                _in_panels(torch.stack([layer.get_parameter(name) for layer in pair]))
                for name in ("weight_ih_l0", "weight_hh_l0", "bias_ih_l0", "bias_hh_l0")
            )
            hidden, size = int(weights.shape[-1]), int(x.shape[-1])
            widths = [self.word_size, size - self.word_size]
            parts = torch.split(x, widths, -1) if self.word_size else [x]
            bias = (first_bias + second_bias).reshape(-1)
            gates = _product(inputs.reshape(8 * hidden, size), bias, *parts)
            self.last_traced = weights.permute(0, 1, 4, 2, 3), gates
            (x,) = _node("recur", [(*x.shape[:2], 2 * hidden)], *self.last_traced, lengths)
        return x


def _in_panels(stacked: Tensor) -> Tensor:
    """[direction, 4H, ...] to [direction, H / PANEL, gate, PANEL, columns]."""
    return stacked.reshape(2, 4, int(stacked.shape[1]) // (4 * PANEL), PANEL, -1).transpose(1, 2)


class _SourceEncoder(SourceEncoder):
    def _extended_answer(self, x: Tensor, sentence: Tensor) -> tuple[Tensor, Tensor]:
        """The sentence is a run of the source, whose projections are already at hand."""
        sizes = (sentence >= 0).long().sum(1)
        shape = (*sentence.shape, 2 * self.config.encoder)
        traced = cast(_BiLSTM, self.rnn).last_traced
        return _node("recur", [shape], *traced, sizes.int(), sentence[:, 0])[0], sizes


class _Network(Network):
    def step(
        self, tokens: Tensor, state: Tensor, coverage: Tensor | None, memory: Batch
    ) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """`Decoder`'s `fed`, `advance` and `predict`, with no work left between the layers."""
        decoder, table = self.decoder, self.words.common

        def node(name: str, widths: list[int], *inputs: Tensor) -> tuple[Tensor, ...]:
            return _node(name, [(*tokens.shape, width) for width in widths], *inputs)

        read = () if decoder.reads is None else (memory["ids"], memory["reads"])
        (fed,) = node("feed", [self.config.word], table, tokens, *read)
        context, hidden, *rest = node("split", decoder.state_sizes, state)
        cell, sizes = decoder.cell, decoder.state_sizes[1:]
        if isinstance(cell, GRUCell):
            new, old = _linear(cell.input, fed, context), _linear(cell.recurrent, hidden)
            hidden, *rest = node("gru", sizes, new, old, hidden)
        else:
            hidden, *rest = node("lstm", sizes, _linear(cell.gates, fed, context, hidden), *rest)

        source = memory["keys"], memory["values"], memory["mask"]
        context, attention = decoder.source(hidden, *source, coverage)
        seen = [hidden, context]
        if decoder.query is not None:
            path = memory["path_keys"], memory["path_values"], memory["path_mask"]
            seen.append(decoder.query(hidden, *path)[0])

        if self.config.readout == "maxout":
            (readout,) = node("maxout", [self.config.word], _linear(decoder.readout, fed, *seen))
        else:
            readout = _linear(decoder.readout, *seen).tanh()
        words = table if decoder.output is None else decoder.output.weight
        logits = _product(words, decoder.bias, readout)
        if decoder.gate is None:
            gate = 0 * readout[..., 0]
        else:
            (gate,) = _node("squash", [tokens.shape], _linear(decoder.gate, *seen))
        (next_state,) = node("join", [state.shape[-1]], context, hidden, *rest)
        return logits, attention, gate, next_state
