"""The two kinds of attention."""

import torch
from torch import Tensor, nn

from qgtrain.layers import parts_of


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
        """Context [B, K, H] and weights [B, K, S]. `keys` is `self.key(values)`; `mask` adds."""
        hidden = self.query(query)[:, :, None] + keys[:, None]
        if self.coverage is not None and coverage is not None:
            hidden = hidden + coverage[..., None] * self.coverage
        weights = (hidden.tanh() @ self.score + mask[:, None]).softmax(-1)
        return weights @ values, weights

    def read(self, query: Tensor, values: Tensor, mask: Tensor) -> Tensor:
        """The context alone, for values that are attended once."""
        return self.forward(query, self.key(values), values, mask)[0]


class GatedAttention(nn.Module):
    """EAN equations 8 to 12. Over the paragraph itself, it is Zhao's gated self-attention."""

    def __init__(self, size: int) -> None:
        super().__init__()
        self.match = nn.Linear(size, size, bias=False)
        self.fuse = nn.Linear(2 * size, 2 * size)

    def forward(self, paragraph: Tensor, other: Tensor, mask: Tensor) -> Tensor:
        scores = paragraph @ self.match(other).transpose(1, 2)
        pooled = (scores + mask[:, None]).softmax(-1) @ other
        fused, gate = parts_of(self.fuse(torch.cat([paragraph, pooled], -1)), 2)
        fused = fused.tanh()
        return fused + gate.sigmoid() * (paragraph - fused)
