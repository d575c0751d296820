"""The two kinds of attention."""

import torch
from torch import Tensor, nn

from qgtrain import ops
from qgtrain.tape import Weights, emit, operation


class AdditiveAttention(nn.Module):
    """EAN equations 15 to 17, and 25 with coverage. PathQG's attentions have the same form."""

    def __init__(self, query: int, value: int, size: int, coverage: bool = False) -> None:
        super().__init__()
        self.query = nn.Linear(query, size, bias=False)
        self.key = nn.Linear(value, size)
        self.score = nn.Parameter(torch.randn(size) * size**-0.5)
        self.coverage = nn.Parameter(torch.zeros(size)) if coverage else None

    def forward(
        self,
        query: Tensor,
        keys: Tensor,
        values: Tensor,
        mask: Tensor,
        coverage: Tensor | None = None,
    ) -> tuple[Tensor, Tensor]:
        """Context [B, K, H] and weights [B, K, S]. `keys` is `self.keys(values)`; `mask` adds."""
        projected = ops.linear(self.query, query)
        if self.coverage is None or coverage is None:
            return _attend([self.score], projected, keys, values, mask, None)
        return _attend([self.score, self.coverage], projected, keys, values, mask, coverage)

    def keys(self, values: Tensor) -> Tensor:
        return ops.linear(self.key, values)

    def read(self, query: Tensor, values: Tensor, mask: Tensor) -> Tensor:
        """The context alone, for values that are attended once."""
        return self.forward(query, self.keys(values), values, mask)[0]


def _attend_form(result: tuple[Tensor, Tensor], vectors: list[Tensor], *inputs: Tensor) -> None:
    emit("attend", result, Weights(vectors, [len(vectors), len(vectors[0])]), *inputs)


@operation(_attend_form)
def _attend(
    vectors: list[Tensor],
    query: Tensor,
    keys: Tensor,
    values: Tensor,
    mask: Tensor,
    coverage: Tensor | None,
) -> tuple[Tensor, Tensor]:
    """`vectors` holds the scoring vector, and then the weights of `coverage`."""
    hidden = query[:, :, None] + keys[:, None]
    if coverage is not None:
        hidden = hidden + coverage[..., None] * vectors[1]
    weights = (hidden.tanh() @ vectors[0] + mask[:, None]).softmax(-1)
    return weights @ values, weights


class GatedAttention(nn.Module):
    """EAN equations 8 to 12. Over the paragraph itself, it is Zhao's gated self-attention."""

    def __init__(self, size: int) -> None:
        super().__init__()
        self.match = nn.Linear(size, size, bias=False)
        self.fuse = nn.Linear(2 * size, 2 * size)

    def forward(self, paragraph: Tensor, other: Tensor, mask: Tensor) -> Tensor:
        pooled = _dot_attend(paragraph, ops.linear(self.match, other), other, mask)
        return _highway(ops.linear(self.fuse, paragraph, pooled), paragraph)


@operation("dot_attend")
def _dot_attend(query: Tensor, keys: Tensor, values: Tensor, mask: Tensor) -> Tensor:
    return (query @ keys.transpose(1, 2) + mask[:, None]).softmax(-1) @ values


@operation("highway")
def _highway(projected: Tensor, x: Tensor) -> Tensor:
    """`projected` holds a replacement for `x`, and then a gate that keeps `x` instead."""
    fused, gate = ops.chunk(projected, 2)
    fused = fused.tanh()
    return fused + gate.sigmoid() * (x - fused)
