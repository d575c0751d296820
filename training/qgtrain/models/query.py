"""PathQG's query learners: which parts of the path matter, and the path's representation."""

import torch
from torch import Tensor, nn

from qgtrain import ops
from qgtrain.layers import BiRNN, padding_mask, positions
from qgtrain.models.attention import AdditiveAttention
from qgtrain.models.config import ModelConfig
from qgtrain.tape import operation


class ContributionWeights(nn.Module):
    """Equation 3; when it also reads the question, the posterior of equation 10."""

    def __init__(self, config: ModelConfig, posterior: bool = False) -> None:
        super().__init__()
        width, source = 2 * config.path, 2 * config.encoder
        self.rnn = BiRNN(config.word, config.path)
        self.source = AdditiveAttention(width, source, config.path_attention)
        seen = width + source
        if posterior:
            seen += width
            self.question_rnn = BiRNN(config.word, config.path)
            self.question = AdditiveAttention(width, width, config.path_attention)
        self.hidden = nn.Linear(seen, config.path)
        self.output = nn.Linear(config.path, 1)

    def forward(
        self,
        path: Tensor,
        lengths: Tensor,
        source: Tensor,
        source_mask: Tensor,
        question: tuple[Tensor, Tensor] | None = None,
    ) -> Tensor:
        """The logits [B, P, 1] of the weights. `question` is its embeddings and its lengths."""
        states = self.rnn(path, lengths=lengths)
        parts = [states, self.source.read(states, source, source_mask)]
        if question is not None:
            words, sizes = question
            asked = self.question_rnn(words, lengths=sizes)
            parts.append(self.question.read(states, asked, padding_mask(sizes, like=asked)))
        return ops.linear(self.output, ops.tanh(ops.linear(self.hidden, *parts)))


class SkippingNetwork(nn.Module):
    """Equations 4 to 6: a relation's state also sees its two entities directly."""

    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.rnn = BiRNN(config.word, config.path)
        self.skip = nn.Linear(2 * (config.path + config.word), 2 * config.path)

    def forward(self, path: Tensor, weights: Tensor, lengths: Tensor) -> Tensor:
        weighted = ops.scale(path, weights)
        states = self.rnn(weighted, lengths=lengths)
        forward, backward = ops.chunk(states, 2)
        before, after = _neighbours(weighted)
        relations = ops.tanh(ops.linear(self.skip, forward, before, backward, after))
        return _alternate(states, relations)


@operation("neighbours")
def _neighbours(path: Tensor) -> tuple[Tensor, Tensor]:
    """Each position's two neighbours. The ends are entities, so what rolls round is never used."""
    before = torch.cat([path[:, -1:], path], 1)[:, :-1]
    after = torch.cat([path, path[:, :1]], 1)[:, 1:]
    return before, after


@operation("alternate")
def _alternate(entities: Tensor, relations: Tensor) -> Tensor:
    """`entities` at the even positions, and `relations` at the odd ones."""
    is_odd = positions(entities) // 2 * 2 < positions(entities)
    return torch.where(is_odd[..., None], relations, entities)
