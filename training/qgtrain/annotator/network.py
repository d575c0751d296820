"""The annotator's network: two BiLSTM layers, linear label heads and a bilinear head scorer."""

import torch
from torch import Tensor, nn

from qgkernels.layers.glue import MASKED
from qgrun.text.analysis.annotator import HASH_BUCKETS, LABEL_KINDS, AnnotatorSpec
from qgtrain import ops
from qgtrain.layers import BiRNN, Dropout, length_mask, positions, take
from qgtrain.tape import Weights, emit, operation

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
        *self.label_sizes, relations = (len(spec.labels.get(kind, ())) for kind in LABEL_KINDS)
        self.labels = nn.Linear(2 * hidden, sum(self.label_sizes))
        self.roles = nn.Linear(2 * hidden, 2 * arc + 2 * relation)
        self.bilinear = nn.Linear(arc, arc)
        self.distance = nn.Linear(arc, 2 * _MAX_DISTANCE + 1)
        self.relation = nn.Linear(2 * relation, relations)

    def scores(self, ids: Tensor, lengths: Tensor, heads: Tensor | None = None) -> list[Tensor]:
        """Logits for each label kind and then for the head; relations are scored for `heads`."""
        x = _embed([table.get_parameter("weight") for table in self.embeddings], ids)
        states = self.dropout(self.rnn(self.dropout(x), lengths=lengths))
        roles = ops.relu(ops.linear(self.roles, states))
        child, parent, as_child, as_parent = ops.split(roles, sizes=self.role_sizes)

        distance = ops.linear(self.distance, child)
        arcs = _arc_scores(ops.linear(self.bilinear, child), parent, distance, lengths)
        chosen = ops.argmax(arcs) if heads is None else heads
        relations = ops.linear(self.relation, as_child, take(as_parent, chosen))
        labels = ops.split(ops.linear(self.labels, states), sizes=self.label_sizes)
        return [*labels, relations, arcs]

    def forward(self, ids: Tensor, lengths: Tensor) -> Tensor:
        """[B, S, 6]: the best label of each kind, and the head."""
        return ops.argmax_each(*self.scores(ids, lengths))


def _embed_form(result: Tensor, tables: list[Tensor], ids: Tensor) -> None:
    emit("embed", result, *(Weights([x], x.shape, "float16") for x in tables), ids)


@operation(_embed_form)
def _embed(tables: list[Tensor], ids: Tensor) -> Tensor:
    """Each column of `ids` through its own table."""
    return torch.cat([nn.functional.embedding(ids[..., i], x) for i, x in enumerate(tables)], -1)


@operation("arc_scores")
def _arc_scores(child: Tensor, parent: Tensor, distance: Tensor, lengths: Tensor) -> Tensor:
    """[B, S, S]: how well each position suits as a head. `distance` scores each signed offset."""
    offsets = positions(child) - positions(child).T
    buckets = offsets.clamp(-_MAX_DISTANCE, _MAX_DISTANCE) + _MAX_DISTANCE
    arcs = child @ parent.transpose(1, 2)
    arcs = arcs + distance.gather(2, buckets.expand_as(arcs))
    return arcs.masked_fill(~length_mask(child, lengths)[:, None], MASKED)
