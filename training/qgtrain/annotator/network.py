"""The annotator's network: two BiLSTM layers, linear label heads and a bilinear head scorer."""

import torch
from torch import Tensor, nn

from qgrun.text.analysis.annotator import HASH_BUCKETS, LABEL_KINDS, AnnotatorSpec
from qgtrain.layers import MASKED, BiRNN, Dropout, length_mask, positions, take

_MAX_DISTANCE = 24


class AnnotatorNetwork(nn.Module):
    def __init__(self, spec: AnnotatorSpec, dropout: float = 0.15) -> None:
        super().__init__()
        hidden = spec.hidden
        word, arc, relation = hidden * 5 // 8, hidden * 3 // 4, hidden // 2
        self.role_sizes = [arc, arc, relation, relation]
        tables = [(len(spec.words), word), *((n, 16) for n in HASH_BUCKETS), (2, 4)]
        self.embeddings = nn.ModuleList(nn.Embedding(*table) for table in tables)
        self.rnn = BiRNN(sum(size for _, size in tables), hidden, layers=2, dropout=dropout)
        self.dropout = Dropout(dropout)
        self.label_sizes = [len(spec.labels[kind]) for kind in LABEL_KINDS[:-1]]
        self.labels = nn.Linear(2 * hidden, sum(self.label_sizes))
        self.roles = nn.Linear(2 * hidden, 2 * arc + 2 * relation)
        self.bilinear = nn.Linear(arc, arc)
        self.distance = nn.Linear(arc, 2 * _MAX_DISTANCE + 1)
        self.relation = nn.Linear(2 * relation, len(spec.labels["relation"]))

    def scores(self, ids: Tensor, lengths: Tensor, heads: Tensor | None = None) -> list[Tensor]:
        """Logits for each label kind and then for the head; relations are scored for `heads`."""
        x = torch.cat([table(ids[..., i]) for i, table in enumerate(self.embeddings)], -1)
        states = self.dropout(self.rnn(self.dropout(x), lengths))
        roles = self.roles(states).relu()
        child, parent, as_child, as_parent = roles.split(self.role_sizes, -1)

        offsets = positions(ids) - positions(ids).T
        buckets = offsets.clamp(-_MAX_DISTANCE, _MAX_DISTANCE) + _MAX_DISTANCE
        arcs = self.bilinear(child) @ parent.transpose(1, 2)
        arcs = arcs + self.distance(child).gather(2, buckets.expand_as(arcs))
        arcs = arcs.masked_fill(~length_mask(ids, lengths)[:, None], MASKED)

        chosen = arcs.argmax(-1) if heads is None else heads
        relations = self.relation(torch.cat([as_child, take(as_parent, chosen)], -1))
        return [*self.labels(states).split(self.label_sizes, -1), relations, arcs]

    def forward(self, ids: Tensor, lengths: Tensor) -> Tensor:
        """[B, S, 6]: the best label of each kind, and the head."""
        return torch.stack([s.argmax(-1) for s in self.scores(ids, lengths)], -1).int()
