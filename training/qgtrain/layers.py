"""Layers shared by the annotator and the question generators.

Shapes: B batch, K beam, S source, P path, T question, X distinct source words, V vocabulary,
H hidden, A attention.
"""

from typing import Literal

import torch
from torch import Tensor, nn

MASKED = -1e4  # a score that softmax turns into exactly 0, and that FP16 can hold


def positions(sequence: Tensor) -> Tensor:
    """[1, S] for a batch-first `sequence`."""
    return torch.arange(sequence.shape[1], device=sequence.device)[None]


def length_mask(sequence: Tensor, lengths: Tensor) -> Tensor:
    """[B, S], true at the real positions of `sequence`."""
    return positions(sequence) < lengths.long()[:, None]


def take(sequence: Tensor, index: Tensor) -> Tensor:
    """`sequence[b, index[b, i]]`, as one row lookup, which is far quicker than `torch.gather`."""
    rows = torch.arange(index.shape[0], device=index.device)[:, None] * sequence.shape[1]
    return nn.functional.embedding(index + rows, sequence.flatten(0, 1))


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
        self.ahead = nn.ModuleList(kind(n, hidden) for n in sizes)
        self.back = nn.ModuleList(kind(n, hidden) for n in sizes)
        self.dropout = Dropout(dropout)

    def forward(self, x: Tensor, lengths: Tensor) -> Tensor:
        """[B, S, size] to [B, S, 2 hidden]; what stands at padded positions is meaningless."""
        mirrored = lengths.long()[:, None] - 1 - positions(x)
        reverse = torch.where(mirrored >= 0, mirrored, positions(x))
        for layer, (ahead, back) in enumerate(zip(self.ahead, self.back, strict=True)):
            x = self.dropout(x) if layer else x
            forwards = ahead(x.transpose(0, 1))[0].transpose(0, 1)
            backwards = back(take(x, reverse).transpose(0, 1))[0].transpose(0, 1)
            x = torch.cat([forwards, take(backwards, reverse)], -1)
        return x


def additive_mask(real: Tensor, like: Tensor) -> Tensor:
    """0 where `real`, and `MASKED` elsewhere, to add to attention scores."""
    return (1 - real.to(like.dtype)) * MASKED


def last_state(states: Tensor, lengths: Tensor) -> Tensor:
    """[B, 1, H]: each row's last real position."""
    return take(states, lengths.long()[:, None] - 1)


def parts_of(x: Tensor, count: int) -> tuple[Tensor, ...]:
    """`chunk` on the last axis, which exports as one node because its sizes are constants."""
    return tuple(torch.split(x, [int(x.shape[-1]) // count] * count, -1))
