"""The source encoder of both papers."""

from torch import Tensor, nn

from qgtrain import ops
from qgtrain.layers import BiRNN, Dropout, last_state, length_mask, padding_mask, span
from qgtrain.models.attention import GatedAttention
from qgtrain.models.config import ModelConfig
from qgtrain.models.embedding import TagEmbedding
from qgtrain.tape import operation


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
        """States [B, S, H], and the summary [B, 1, H] that starts the decoder.

        `sentence` [B, E] lists the positions of the answer's sentence, and then -1.
        """
        embedded = self.dropout(words), self.tags(tags)
        first = states = self.rnn(*embedded, lengths=lengths)
        if self.fusion is not None:
            other, sizes = states, lengths
            if self.config.fusion == "answer" and sentence is not None:
                # EAN's extended answer: the sentence alone, through the same network (5 to 7).
                _, sizes = span(sentence)
                other = self.rnn(*embedded, lengths=sizes, run=sentence)
            states = self.fusion(states, other, padding_mask(sizes, like=other))
        if self.top is not None:
            states = ops.add(states, self.top(self.dropout(states), lengths=lengths))
        states = self.dropout(states)

        if self.config.start == "first":  # EAN equation 13
            return states, first[:, :1, self.config.encoder :]
        if self.config.start == "last":
            return states, last_state(states, lengths)
        return states, _answer_mean(states, tags, lengths)


@operation("answer_mean")
def _answer_mean(states: Tensor, tags: Tensor, lengths: Tensor) -> Tensor:
    """[B, 1, H]: the mean state of the answer, which the first column of `tags` marks."""
    in_answer = (tags[..., 0] > 0) & length_mask(states, lengths)
    weights = in_answer.to(states.dtype)[:, None]
    return weights @ states / weights.sum(-1, keepdim=True).clamp(min=1)
