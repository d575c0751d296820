"""The operations that treat each position or hypothesis alone. `tape.py` says what one is."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from qgtrain.tape import Weights, emit, operation


def joined(parts: Sequence[Tensor]) -> Tensor:
    return parts[0] if len(parts) == 1 else torch.cat(list(parts), -1)


def _matmul_form(result: Tensor, weight: Tensor, bias: Tensor | None, *parts: Tensor) -> None:
    emit("matmul", result, weight, Weights([], [len(weight)]) if bias is None else bias, *parts)


@operation(_matmul_form)
def matmul(weight: Tensor, bias: Tensor | None, *parts: Tensor) -> Tensor:
    """A linear layer over the concatenated `parts`.

    The CPU multiplies equal rows of a part only once, so give apart whatever repeats apart.
    """
    return nn.functional.linear(joined(parts), weight, bias)


def linear(layer: nn.Linear, *parts: Tensor) -> Tensor:
    return matmul(layer.weight, layer.bias, *parts)


@operation("concat")
def concat(*parts: Tensor) -> Tensor:
    return torch.cat(parts, -1)


@operation("split")
def split(whole: Tensor, *, sizes: list[int]) -> tuple[Tensor, ...]:
    return tuple(torch.split(whole, sizes, -1))


def chunk(whole: Tensor, count: int) -> tuple[Tensor, ...]:
    """Equal parts of the last axis. With constant sizes, this exports as one ONNX node."""
    return split(whole, sizes=[int(whole.shape[-1]) // count] * count)


@operation("zeros")
def zeros(*, like: Tensor) -> Tensor:
    return 0 * like  # unlike `zeros_like`, this exports with no arithmetic on shapes


@operation("add")
def add(x: Tensor, y: Tensor) -> Tensor:
    return x + y


@operation("scale")
def scale(x: Tensor, factors: Tensor) -> Tensor:
    """`x` [B, S, H] times `factors` [B, S]."""
    return x * factors[..., None]


@operation("relu")
def relu(x: Tensor) -> Tensor:
    return x.relu()


@operation("tanh")
def tanh(x: Tensor) -> Tensor:
    return x.tanh()


@operation("sigmoid")
def sigmoid(logit: Tensor) -> Tensor:
    """[..., 1] to [...]."""
    return logit[..., 0].sigmoid()


@operation("maxout")
def maxout(halves: Tensor) -> Tensor:
    return torch.maximum(*chunk(halves, 2))


@operation("argmax")
def argmax(scores: Tensor) -> Tensor:
    return scores.argmax(-1).int()


@operation("argmax")
def argmax_each(*scores: Tensor) -> Tensor:
    """[B, S, len(scores)]."""
    return torch.stack([x.argmax(-1) for x in scores], -1).int()
