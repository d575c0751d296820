"""Layers over sequences, shared by the annotator and the question generators.

Shapes: B batch, K beam, S source, P path, T question, X distinct source words, V vocabulary,
H hidden, A attention.
"""

from collections.abc import Sequence
from typing import Literal

import torch
from torch import Tensor, nn

from qgkernels.layers.glue import MASKED
from qgtrain import ops
from qgtrain.tape import Weights, emit, operation


def positions(sequence: Tensor) -> Tensor:
    """[1, S] for a batch-first `sequence`."""
    return torch.arange(sequence.shape[1], device=sequence.device)[None]


def length_mask(sequence: Tensor, lengths: Tensor) -> Tensor:
    """[B, S], true at the real positions of `sequence`."""
    return positions(sequence) < lengths.long()[:, None]


@operation("padding_mask")
def padding_mask(lengths: Tensor, *, like: Tensor) -> Tensor:
    """[B, S] to add to attention scores: 0 at the real positions of `like`, and `MASKED` after."""
    return (1 - length_mask(like, lengths).to(like.dtype)) * MASKED


@operation("take")
def take(sequence: Tensor, index: Tensor) -> Tensor:
    """`sequence[b, index[b, i]]`, as one row lookup, which is far quicker than `torch.gather`."""
    rows = torch.arange(index.shape[0], device=index.device)[:, None] * sequence.shape[1]
    return nn.functional.embedding(index + rows, sequence.flatten(0, 1))


@operation("last_state")
def last_state(states: Tensor, lengths: Tensor) -> Tensor:
    """[B, 1, H]: each row's last real position."""
    return take(states, lengths.long()[:, None] - 1)


@operation("span")
def span(run: Tensor) -> tuple[Tensor, Tensor]:
    """The starts and lengths [B] of `run` [B, E], which lists consecutive positions and then -1."""
    return run[:, 0], (run >= 0).long().sum(1).int()


class Dropout(nn.Module):
    """Dropout from uniform noise, which a CPU draws several times quicker than Bernoulli noise."""

    def __init__(self, rate: float) -> None:
        super().__init__()
        self.rate = rate

    def forward(self, x: Tensor) -> Tensor:
        if not self.training or not self.rate:
            return x
        return x * torch.rand_like(x).ge_(self.rate).div_(1 - self.rate)


class BiRNN(nn.Module):
    """A bidirectional RNN as two forward ones, the second over each row's reversed real tokens.

    Padding then never reaches a real position, with no packing: training gets PyTorch's fused
    kernels, and the exported graph needs no `sequence_lens`, which TensorRT refuses in FP16.
    """

    def __init__(
        self,
        size: int,
        hidden: int,
        layers: int = 1,
        dropout: float = 0,
        cell: Literal["lstm", "gru"] = "lstm",
    ) -> None:
        super().__init__()
        kind = nn.LSTM if cell == "lstm" else nn.GRU
        sizes = [size] + [2 * hidden] * (layers - 1)
        self.forward_layers = nn.ModuleList(kind(n, hidden) for n in sizes)
        self.backward_layers = nn.ModuleList(kind(n, hidden) for n in sizes)
        self.dropout = Dropout(dropout)

    def forward(self, *parts: Tensor, lengths: Tensor, run: Tensor | None = None) -> Tensor:
        """[B, S, 2 hidden] for the concatenated `parts`; what padding holds is meaningless.

        With `run` (see `span`) only those positions are read, and `lengths` are the run's.
        """
        first, *others = zip(self.forward_layers, self.backward_layers, strict=True)
        states = _bidirectional(first, parts, lengths, run)
        for pair in others:
            states = _bidirectional(pair, [self.dropout(states)], lengths, None)
        return states


_Pair = tuple[nn.Module, nn.Module]  # the forward and the backward layer


def _bidirectional_form(
    states: Tensor, pair: _Pair, parts: Sequence[Tensor], lengths: Tensor, run: Tensor | None
) -> None:
    """One matmul projects every position for both directions, and then the recurrence runs."""
    if not isinstance(pair[0], nn.LSTM):
        return  # the CPU has no layer for a GRU's recurrence
    weight, bias = (lstm_weights(pair, name) for name in ("weight_ih_l0", "bias_ih_l0"))
    gates = states.new_empty(*parts[0].shape[:2], bias.shape[0])
    emit("matmul", gates, weight, bias, *parts)
    recurrent = [lstm_weights([x], name) for x in pair for name in ("weight_hh_l0", "bias_hh_l0")]
    starts = None if run is None else span(run)[0]
    emit("bilstm", states, *recurrent, gates, lengths, starts)


def lstm_weights(layers: Sequence[nn.Module], name: str) -> Weights:
    """That parameter of each layer in turn, with its gates in the order that the kernels take."""
    pieces = []
    for layer in layers:
        input_gate, forget_gate, candidate, output_gate = layer.get_parameter(name).chunk(4)
        pieces += [input_gate, forget_gate, output_gate, candidate]
    return Weights(pieces, torch.cat(pieces).shape)


@operation(_bidirectional_form)
def _bidirectional(
    pair: _Pair, parts: Sequence[Tensor], lengths: Tensor, run: Tensor | None
) -> Tensor:
    forward_layer, backward_layer = pair
    x = ops.joined(parts)
    if run is not None:
        x = take(x, run.long() * (run >= 0).long())
    mirrored = lengths.long()[:, None] - 1 - positions(x)
    reverse = torch.where(mirrored >= 0, mirrored, positions(x))
    forward = forward_layer(x.transpose(0, 1))[0].transpose(0, 1)
    backward = backward_layer(take(x, reverse).transpose(0, 1))[0].transpose(0, 1)
    return torch.cat([forward, take(backward, reverse)], -1)
