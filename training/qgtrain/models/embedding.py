"""Word and tag embeddings."""

import torch
from torch import Tensor, nn

from qgkernels.search.beams import PAD
from qgrun.text.features.tags import TAG_VALUES
from qgtrain.tape import Weights, emit, operation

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

    def _table(self) -> Weights:
        shape = len(self.common) + len(self.rare), self.common.shape[1]
        return Weights([self.common, self.rare], shape, "float16")

    @operation(lambda result, self, ids: emit("embed", result, self._table(), ids))
    def forward(self, ids: Tensor) -> Tensor:
        """Embed input ids."""
        outputs = len(self.common.data)
        is_common = ids < outputs
        common = nn.functional.embedding(torch.where(is_common, ids, 0 * ids), self.common)
        rare = nn.functional.embedding(torch.where(is_common, 0 * ids, ids - outputs), self.rare)
        return torch.where(is_common[..., None], common, rare)

    @operation(lambda result, self, ids: emit("embed_mean", result, self._table(), ids))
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

    def _tables(self) -> list[Weights]:
        return [
            Weights([rows], rows.shape, "float16") for rows in torch.split(self.table, TAG_VALUES)
        ]

    @operation(lambda result, self, tags: emit("embed", result, *self._tables(), tags))
    def forward(self, tags: Tensor) -> Tensor:
        return nn.functional.embedding(tags + self.offsets, self.table).flatten(2)
