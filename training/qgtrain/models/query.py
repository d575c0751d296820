"""PathQG's query learners: which parts of the path matter, and the path's representation."""

import torch
from torch import Tensor, nn

from qgtrain.layers import BiRNN, additive_mask, length_mask, parts_of, positions
from qgtrain.models.attention import AdditiveAttention
from qgtrain.models.config import ModelConfig


class ContributionWeights(nn.Module):
    """Equation 3; when it also reads the question, the posterior of equation 10."""

    def __init__(self, config: ModelConfig, posterior: bool = False) -> None:
        super().__init__()
        width, source = 2 * config.path, 2 * config.encoder
        self.rnn = BiRNN(config.word, config.path)
        self.source = AdditiveAttention(width, source, config.path_attention)
        if posterior:
            self.question_rnn = BiRNN(config.word, config.path)
            self.question = AdditiveAttention(width, width, config.path_attention)
        self.hidden = nn.Linear(width + source + posterior * width, config.path)
        self.output = nn.Linear(config.path, 1)

    def forward(
        self,
        path: Tensor,
        lengths: Tensor,
        source: Tensor,
        source_mask: Tensor,
        question: tuple[Tensor, Tensor] | None = None,
    ) -> Tensor:
        """The logits [B, P] of the weights. `question` is its embeddings and its lengths."""
        states = self.rnn(path, lengths)
        parts = [states, self.source.read(states, source, source_mask)]
        if question is not None:
            asked = self.question_rnn(*question)
            mask = additive_mask(length_mask(asked, question[1]), asked)
            parts.append(self.question.read(states, asked, mask))
        logits: Tensor = self.output(self.hidden(torch.cat(parts, -1)).tanh())[..., 0]
        return logits


class SkippingNetwork(nn.Module):
    """Equations 4 to 6: a relation's state also sees its two entities directly."""

    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.rnn = BiRNN(config.word, config.path)
        self.skip = nn.Linear(2 * (config.path + config.word), 2 * config.path)

    def forward(self, path: Tensor, weights: Tensor, lengths: Tensor) -> Tensor:
        weighted = path * weights[..., None]
        states = self.rnn(weighted, lengths)
        ahead, back = parts_of(states, 2)
        # The ends are entities, so what rolls round to them is never used.
        before = torch.cat([weighted[:, -1:], weighted], 1)[:, :-1]
        after = torch.cat([weighted, weighted[:, :1]], 1)[:, 1:]
        relations = self.skip(torch.cat([ahead, before, back, after], -1)).tanh()
        is_relation = (positions(path) // 2 * 2 < positions(path))[..., None]
        return torch.where(is_relation, relations, states)
