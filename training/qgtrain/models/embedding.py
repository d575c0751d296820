"""Word and tag embeddings."""

import torch
from torch import Tensor, nn

from qgkernels.search.beams import PAD, UNKNOWN
from qgrun.text.features.tags import TAG_VALUES

SCALE = 0.4  # the standard deviation of a fresh embedding, as in GloVe


class WordEmbedding(nn.Module):
    """Two tables, for output words and for the rest, so that the second can be frozen."""

    def __init__(self, words: int, outputs: int, size: int) -> None:
        super().__init__()
        self.common = nn.Parameter(torch.randn(outputs, size) * SCALE)
        self.rare = nn.Parameter(torch.randn(max(words - outputs, 1), size) * SCALE)

    def load(self, vectors: Tensor) -> None:
        """Take unit-variance `vectors`; a row of zeros leaves its word as it is."""
        for table, rows in zip(
            (self.common, self.rare), vectors.tensor_split([len(self.common)]), strict=True
        ):
            known = rows.any(1).nonzero()[:, 0]
            table.data[known] = rows[known] * SCALE

    def forward(self, ids: Tensor) -> Tensor:
        """Embed input ids."""
        outputs = len(self.common.data)
        is_common = ids < outputs
        common = nn.functional.embedding(torch.where(is_common, ids, 0 * ids), self.common)
        rare = nn.functional.embedding(torch.where(is_common, 0 * ids, ids - outputs), self.rare)
        return torch.where(is_common[..., None], common, rare)

    def written(self, ids: Tensor) -> Tensor:
        """Embed output ids; a copied word from outside the output vocabulary is unknown."""
        known = torch.where(ids < len(self.common.data), ids, 0 * ids + UNKNOWN)
        return nn.functional.embedding(known, self.common)

    def mean(self, ids: Tensor) -> Tensor:
        """The mean embedding along the last axis, without padding (PathQG equation 2)."""
        real = (ids > PAD).to(self.common.dtype)[..., None]
        return (self.forward(ids) * real).sum(-2) / real.sum(-2).clamp(min=1)


class TagEmbedding(nn.Module):
    """[B, S, columns] to [B, S, columns * size], with one lookup for all columns."""

    offsets: Tensor

    def __init__(self, columns: int, size: int) -> None:
        super().__init__()
        self.table = nn.Parameter(torch.randn(columns * TAG_VALUES, size) * SCALE)
        offsets = torch.arange(columns, dtype=torch.int32) * TAG_VALUES
        self.register_buffer("offsets", offsets, persistent=False)

    def forward(self, tags: Tensor) -> Tensor:
        return nn.functional.embedding(tags + self.offsets, self.table).flatten(2)
