"""Variants of modules that trace to custom nodes, which `qgkernels.layers.reference` runs."""

import copy
import json
from collections.abc import Callable
from typing import Any, cast

import torch
from torch import Tensor, nn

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
        elif isinstance(module, BiRNN) and isinstance(module.ahead[0], nn.LSTM):
            module.__class__ = _BiLSTM
    if isinstance(network.encoder.rnn, _BiLSTM):
        network.encoder.__class__ = _SourceEncoder
        network.encoder.rnn.word_size = network.config.word
    network.__class__ = _Network
    return fused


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


def _matmul(weight: Tensor, bias: Tensor | None, *parts: Tensor) -> Tensor:
    """Equal rows are found part by part, so parts that repeat apart should be given apart."""
    outputs = int(weight.shape[0])
    bias = torch.zeros(outputs) if bias is None else bias
    return _node("matmul", [(*parts[0].shape[:2], outputs)], weight, bias, *parts)[0]


def _linear(layer: nn.Linear, *parts: Tensor) -> Tensor:
    return _matmul(layer.weight, layer.bias, *parts)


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
    """The input's projections become one large product."""

    word_size = 0  # of an embedding that leads the input, and repeats more often than the rest
    last_traced: list[Tensor]  # the last layer's recurrent weights and projections

    def forward(self, x: Tensor, lengths: Tensor) -> Tensor:
        if lengths.dtype != torch.int32:  # even an idle cast would be a stage of its own
            lengths = lengths.int()
        for pair in zip(self.ahead, self.back, strict=True):
            size = int(x.shape[-1])
            widths = [self.word_size, size - self.word_size]
            parts = torch.split(x, widths, -1) if self.word_size else [x]
            ahead, back = (_weight_and_bias(layer, "ih") for layer in pair)
            weight, bias = map(torch.cat, zip(ahead, back, strict=True))
            gates = _matmul(weight, bias, *parts)
            self.last_traced = [
                *(x for layer in pair for x in _weight_and_bias(layer, "hh")),
                gates,
            ]
            shape = (*x.shape[:2], gates.shape[-1] // 4)
            (x,) = _node("bilstm", [shape], *self.last_traced, lengths)
        return x


def _weight_and_bias(layer: nn.Module, kind: str) -> list[Tensor]:
    """With PyTorch's last two gates swapped, which gives the order of the decoder's LSTM."""
    tensors = []
    for name in (f"weight_{kind}_l0", f"bias_{kind}_l0"):
        whole = layer.get_parameter(name)
        enter, keep, candidate, show = torch.split(whole, [int(whole.shape[0]) // 4] * 4)
        tensors.append(torch.cat([enter, keep, show, candidate]))
    return tensors


class _SourceEncoder(SourceEncoder):
    def _extended_answer(self, x: Tensor, sentence: Tensor) -> tuple[Tensor, Tensor]:
        """The sentence is a run of the source, whose projections are already at hand."""
        sizes = (sentence >= 0).long().sum(1)
        shape = (*sentence.shape, 2 * self.config.encoder)
        traced = cast(_BiLSTM, self.rnn).last_traced
        return _node("bilstm", [shape], *traced, sizes.int(), sentence[:, 0])[0], sizes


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
        logits = _matmul(words, decoder.bias, readout)
        if decoder.gate is None:
            gate = 0 * readout[..., 0]
        else:
            (gate,) = _node("sigmoid", [tokens.shape], _linear(decoder.gate, *seen))
        (next_state,) = node("concat", [state.shape[-1]], context, hidden, *rest)
        return logits, attention, gate, next_state
