"""The decoder of both papers, one step at a time."""

from collections.abc import Mapping

import torch
from torch import Tensor, nn

from qgtrain.layers import Dropout, parts_of
from qgtrain.models.attention import AdditiveAttention
from qgtrain.models.config import ModelConfig

State = tuple[Tensor, ...]  # the context, the hidden state, and an LSTM's cell; each [B, K, H]


class GRUCell(nn.Module):
    """Written out, so that it takes a beam axis and exports as plain matrix products."""

    parts = 1

    def __init__(self, size: int, hidden: int) -> None:
        super().__init__()
        self.input = nn.Linear(size, 3 * hidden)
        self.recurrent = nn.Linear(hidden, 3 * hidden)
        self.split = [2 * hidden, hidden]

    def forward(self, inputs: list[Tensor], hidden: Tensor) -> State:
        new_gates, new = self.input(torch.cat(inputs, -1)).split(self.split, -1)
        old_gates, old = self.recurrent(hidden).split(self.split, -1)
        reset, update = parts_of((new_gates + old_gates).sigmoid(), 2)
        candidate = (new + reset * old).tanh()
        return (candidate + update * (hidden - candidate),)


class LSTMCell(nn.Module):
    parts = 2

    def __init__(self, size: int, hidden: int) -> None:
        super().__init__()
        self.gates = nn.Linear(size + hidden, 4 * hidden)
        self.split = [3 * hidden, hidden]

    def forward(self, inputs: list[Tensor], hidden: Tensor, cell: Tensor) -> State:
        gates, candidate = self.gates(torch.cat([*inputs, hidden], -1)).split(self.split, -1)
        enter, keep, show = parts_of(gates.sigmoid(), 3)
        cell = keep * cell + enter * candidate.tanh()
        return show * cell.tanh(), cell


class Decoder(nn.Module):
    """EAN equations 13 to 21 and 25; with a query path, PathQG equation 7."""

    def __init__(self, config: ModelConfig, summary: int, outputs: int, has_query: bool) -> None:
        super().__init__()
        self.config = config
        source, query = 2 * config.encoder, 2 * config.path * has_query
        kind = GRUCell if config.decoder_cell == "gru" else LSTMCell
        self.cell = kind(config.word + source, config.decoder)
        self.state_sizes = [source] + [config.decoder] * kind.parts
        self.bridge = nn.Linear(summary + query, config.decoder)
        self.source = AdditiveAttention(
            config.decoder, source, config.attention, coverage=config.coverage is not None
        )
        self.query = (
            AdditiveAttention(config.decoder, query, config.path_attention) if query else None
        )
        self.reads = nn.Linear(source, config.word) if config.read else None

        seen = config.decoder + source + query
        if config.readout == "maxout":
            self.readout = nn.Linear(config.word + seen, 2 * config.word)
        else:
            self.readout = nn.Linear(seen, config.word)
        self.output = None if config.tied else nn.Linear(config.word, outputs, bias=False)
        self.bias = nn.Parameter(torch.zeros(outputs))
        self.gate = nn.Linear(seen, 1) if config.copy else None
        self.dropout = Dropout(config.dropout)

    def start(self, summary: Tensor) -> State:
        hidden = self.bridge(summary).tanh()
        context = (0 * hidden[..., :1]).expand(-1, -1, self.state_sizes[0])
        return (context, hidden, 0 * hidden)[: len(self.state_sizes)]

    def fed(self, embedded: Tensor, tokens: Tensor, memory: Mapping[str, Tensor]) -> Tensor:
        """The input for `tokens` [B, K], which also holds the mean state of their occurrences."""
        if self.reads is None:
            return embedded
        same = (tokens[..., None] == memory["ids"][:, None]).to(embedded.dtype)
        return embedded + (same / same.sum(-1, keepdim=True).clamp(min=1)) @ memory["reads"]

    def advance(
        self, fed: Tensor, state: State, coverage: Tensor | None, memory: Mapping[str, Tensor]
    ) -> tuple[State, Tensor, Tensor]:
        """The next state, what the readout sees, and the attention [B, K, S]."""
        recurrent = self.cell([fed, state[0]], *state[1:])
        hidden = recurrent[0]
        context, attention = self.source(
            hidden, memory["keys"], memory["values"], memory["mask"], coverage
        )
        seen = [hidden, context]
        if self.query is not None:
            path = memory["path_keys"], memory["path_values"], memory["path_mask"]
            seen.append(self.query(hidden, *path)[0])
        return (context, *recurrent), torch.cat(seen, -1), attention

    def predict(self, fed: Tensor, seen: Tensor, embeddings: Tensor) -> tuple[Tensor, Tensor]:
        """Vocabulary logits, and the probability of copying (0 without a copy head)."""
        if self.config.readout == "maxout":
            hidden = torch.maximum(*parts_of(self.readout(torch.cat([fed, seen], -1)), 2))
        else:
            hidden = self.readout(seen).tanh()
        weight = embeddings if self.output is None else self.output.weight
        logits = nn.functional.linear(self.dropout(hidden), weight, self.bias)
        gate = 0 * hidden[..., 0] if self.gate is None else self.gate(seen)[..., 0].sigmoid()
        return logits, gate
