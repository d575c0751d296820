"""The source encoder of both papers."""

import torch
from torch import Tensor, nn

from qgtrain.layers import BiRNN, Dropout, additive_mask, last_state, length_mask, take
from qgtrain.models.attention import GatedAttention
from qgtrain.models.config import ModelConfig
from qgtrain.models.embedding import TagEmbedding


class SourceEncoder(nn.Module):
    """PathQG equation 1; with fusion, EAN equations 2 to 12."""

    def __init__(self, config: ModelConfig, columns: int) -> None:
        super().__init__()
        self.config = config
        width = 2 * config.encoder
        self.tags = TagEmbedding(columns, config.tag)
        self.rnn = BiRNN(
            config.word + columns * config.tag, config.encoder, cell=config.encoder_cell
        )
        self.fusion = GatedAttention(width) if config.fusion else None
        self.top = BiRNN(width, config.encoder) if config.top_layer else None
        self.dropout = Dropout(config.dropout)
        self.summary_size = config.encoder if config.start == "first" else width

    def forward(
        self, words: Tensor, tags: Tensor, lengths: Tensor, sentence: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        """States [B, S, H], and the summary [B, 1, H] that starts the decoder."""
        x = torch.cat([self.dropout(words), self.tags(tags)], -1)
        first = states = self.rnn(x, lengths)
        if self.fusion is not None:
            other, sizes = states, lengths
            if self.config.fusion == "answer" and sentence is not None:
                other, sizes = self._extended_answer(x, sentence)
            states = self.fusion(states, other, additive_mask(length_mask(other, sizes), other))
        if self.top is not None:
            states = states + self.top(self.dropout(states), lengths)
        states = self.dropout(states)

        if self.config.start == "first":  # EAN equation 13
            return states, first[:, :1, self.config.encoder :]
        if self.config.start == "last":
            return states, last_state(states, lengths)
        in_answer = ((tags[..., 0] > 0) & length_mask(x, lengths)).to(x.dtype)[:, None]
        return states, in_answer @ states / in_answer.sum(-1, keepdim=True).clamp(min=1)

    def _extended_answer(self, x: Tensor, sentence: Tensor) -> tuple[Tensor, Tensor]:
        """The answer's sentence alone, through the same network (equations 5 to 7).

        `sentence` [B, E] lists its positions, then -1.
        """
        real = sentence >= 0
        sizes = real.long().sum(1)
        return self.rnn(take(x, sentence.long() * real.long()), sizes), sizes
