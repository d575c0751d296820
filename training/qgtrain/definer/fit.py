"""The definer's network in PyTorch, and its training."""

import random
from collections import Counter
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy
from torch.nn.utils.rnn import pad_sequence

from qgkernels.layers.reference import Array
from qgrun.quiz.choices.sorts import sort_names
from qgrun.quiz.definer.network import (
    ATTENTION,
    LAYERS,
    NOTHING,
    ROLES,
    RUNS,
    SORTS,
    possible_runs,
)
from qgtrain.definer.marks import Example
from qgtrain.layers import BiRNN, lstm_weights

_WIDTH = 96
_HIDDEN = 96
_MIN_COUNT = 20
_DROPOUT = 0.35
_TRAIT_DROPOUT = 0.2
_BATCH = 32
_RATE = 4e-3
_IMPOSSIBLE = -1e4


class Network(nn.Module):
    def __init__(self, traits: list[str], dimensions: int) -> None:
        super().__init__()
        self.traits = traits
        self._index = {trait: i for i, trait in enumerate(traits)}
        self.embedding = nn.Embedding(len(traits) + 1, _WIDTH, padding_idx=-1)
        self.embedding.weight.data *= 0.15
        self.projection = nn.Linear(dimensions, _WIDTH, bias=False)
        self.projection.weight.data *= 6
        self.rnn = BiRNN(_WIDTH, _HIDDEN, LAYERS, _DROPOUT)
        self.output = nn.Linear(2 * _HIDDEN, SORTS.start + len(sort_names()))
        self.dropout = nn.Dropout(_DROPOUT)

    def ids(self, tokens: list[list[str]]) -> Tensor:
        """[S, traits of a token]"""
        known = [[self._index[x] for x in traits if x in self._index] for traits in tokens]
        return torch.tensor([(x + [len(self.traits)] * 16)[:16] for x in known])

    def forward(self, batch: list[Tensor], vectors: list[Tensor]) -> Tensor:
        ids = pad_sequence(batch, batch_first=True, padding_value=len(self.traits))
        if self.training:
            ids = ids.masked_fill(torch.rand(ids.shape) < _TRAIT_DROPOUT, len(self.traits))
        states = nn.functional.embedding_bag(
            ids.flatten(0, 1), self.embedding.weight, mode="sum", padding_idx=len(self.traits)
        ).view(*ids.shape[:2], -1)
        states = states + self.projection(pad_sequence(vectors, batch_first=True))
        states = self.rnn(self.dropout(states), lengths=torch.tensor(list(map(len, batch))))
        outputs: Tensor = self.output(self.dropout(states))
        return outputs

    def arrays(self) -> dict[str, Array]:
        """As the runtime takes them."""
        found = {"embedding": self.embedding.weight[:-1], "projection": self.projection.weight}
        found |= {"output": self.output.weight, "output bias": self.output.bias}
        pairs = zip(self.rnn.forward_layers, self.rnn.backward_layers, strict=True)
        for n, pair in enumerate(pairs):
            inputs, recurrent, *biases = (
                torch.cat(list(lstm_weights(pair, f"{name}_l0").pieces))
                for name in ("weight_ih", "weight_hh", "bias_ih", "bias_hh")
            )
            found[f"input {n}"], found[f"bias {n}"] = inputs, biases[0] + biases[1]
            found[f"recurrent {n}"] = recurrent.view(2, -1, _HIDDEN)
        halves = {name: x.detach().half().numpy() for name, x in found.items()}
        return halves | {"traits": np.array(self.traits)}


def _loss(outputs: Tensor, batch: Sequence[Example]) -> Tensor:
    rows, size = torch.arange(len(batch)), outputs.shape[1]
    possible = torch.zeros(len(batch), 1, size, size, dtype=torch.bool)
    for mask, example in zip(possible, batch, strict=True):
        own = len(example.seen.tokens)
        mask[0, :own, :own] = torch.from_numpy(possible_runs(example.seen))
    start, end, inside = outputs[..., RUNS].mT.reshape(-1, 3, ROLES, size).unbind(1)
    totals = inside.cumsum(-1)
    scores = (start - totals + inside)[..., None] + (end + totals)[..., None, :]
    scores = scores + _IMPOSSIBLE * ~possible  # [B, role, first, last]
    at_term = outputs[rows, [x.seen.term[-1] for x in batch]]
    is_padding = torch.arange(size) >= torch.tensor([[len(x.seen.tokens)] for x in batch])
    attention = outputs[..., ATTENTION].masked_fill(is_padding, _IMPOSSIBLE).softmax(1)
    sorts = at_term[:, SORTS] + (attention[..., None] * outputs[..., SORTS]).sum(1)
    loss = cross_entropy(sorts, torch.tensor([x.sort for x in batch]))
    marked: list[list[tuple[int, ...] | None]]
    marked = [[x.definition for x in batch], [x.called for x in batch]]
    for runs, nothing, marks in zip(
        (scores[:, :-1], scores[:, -1]),
        at_term[:, NOTHING, None].unbind(1),
        marked,
        strict=True,
    ):
        targets = [1 + np.ravel_multi_index(x, runs.shape[1:]) if x else 0 for x in marks]
        loss = loss + cross_entropy(torch.cat([nothing, runs.flatten(1)], 1), torch.tensor(targets))
    return loss


def fit_definer(examples: Sequence[Example], epochs: int) -> Network:
    torch.manual_seed(0)
    counts = Counter(x for example in examples for x in set[str]().union(*example.inputs.traits))
    traits = sorted(trait for trait, count in counts.items() if count >= _MIN_COUNT)
    network = Network(traits, examples[0].inputs.vectors.shape[1])
    rows = [(network.ids(x.inputs.traits), torch.from_numpy(x.inputs.vectors), x) for x in examples]
    optimizer = torch.optim.AdamW(network.parameters(), _RATE, weight_decay=0.1)
    firsts, chance = range(0, len(rows), _BATCH), random.Random(0)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, _RATE, epochs * len(firsts) + 1)
    for _ in range(epochs):
        rows.sort(key=lambda row: len(row[0]) + 20 * chance.random())
        for first in chance.sample(firsts, len(firsts)):
            ids, vectors, batch = zip(*rows[first : first + _BATCH], strict=True)
            optimizer.zero_grad()
            _loss(network(list(ids), list(vectors)), batch).backward()  # type: ignore[no-untyped-call]
            nn.utils.clip_grad_norm_(network.parameters(), 5)
            optimizer.step()
            schedule.step()
    return network.eval()
