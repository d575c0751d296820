"""The decoder of both papers, one step at a time."""

from collections.abc import Mapping

import torch
from torch import Tensor, nn

from qgkernels.search.beams import UNKNOWN
from qgtrain import ops
from qgtrain.layers import Dropout
from qgtrain.models.attention import AdditiveAttention
from qgtrain.models.config import ModelConfig
from qgtrain.tape import operation

State = tuple[Tensor, ...]  # the context, the hidden state, and an LSTM's cell; each [B, K, H]


class GRUCell(nn.Module):
    """Written out, so that it takes a beam axis and exports as plain matmuls."""

    parts = 1

    def __init__(self, size: int, hidden: int) -> None:
        super().__init__()
        self.input = nn.Linear(size, 3 * hidden)
        self.recurrent = nn.Linear(hidden, 3 * hidden)

    def forward(self, inputs: list[Tensor], hidden: Tensor) -> State:
        new, old = ops.linear(self.input, *inputs), ops.linear(self.recurrent, hidden)
        return (_gru(new, old, hidden),)


@operation("gru")
def _gru(new: Tensor, old: Tensor, hidden: Tensor) -> Tensor:
    """`new` and `old` [B, K, 3H] are the projections of the input and of `hidden`."""
    size = int(hidden.shape[-1])
    new_gates, new = ops.split(new, sizes=[2 * size, size])
    old_gates, old = ops.split(old, sizes=[2 * size, size])
    reset_gate, update_gate = ops.chunk((new_gates + old_gates).sigmoid(), 2)
    candidate = (new + reset_gate * old).tanh()
    return candidate + update_gate * (hidden - candidate)


class LSTMCell(nn.Module):
    parts = 2

    def __init__(self, size: int, hidden: int) -> None:
        super().__init__()
        self.gates = nn.Linear(size + hidden, 4 * hidden)

    def forward(self, inputs: list[Tensor], hidden: Tensor, cell: Tensor) -> State:
        return _lstm(ops.linear(self.gates, *inputs, hidden), cell)


@operation("lstm")
def _lstm(projected: Tensor, cell: Tensor) -> tuple[Tensor, Tensor]:
    size = int(cell.shape[-1])
    gates, candidate = ops.split(projected, sizes=[3 * size, size])
    input_gate, forget_gate, output_gate = ops.chunk(gates.sigmoid(), 3)
    cell = forget_gate * cell + input_gate * candidate.tanh()
    return output_gate * cell.tanh(), cell


class Decoder(nn.Module):
    """EAN equations 13 to 21 and 25; with a query path, PathQG equation 7."""

    def __init__(self, config: ModelConfig, summary: int, outputs: int, has_query: bool) -> None:
        super().__init__()
        self.config = config
        source = 2 * config.encoder
        query = 2 * config.path if has_query else 0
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

    def start(self, summary: list[Tensor]) -> State:
        hidden = ops.tanh(ops.linear(self.bridge, *summary))
        context, _, *cell = (hidden[..., :1].expand(-1, -1, size) for size in self.state_sizes)
        return ops.zeros(like=context), hidden, *(ops.zeros(like=x) for x in cell)

    def fed(self, embeddings: Tensor, tokens: Tensor, memory: Mapping[str, Tensor]) -> Tensor:
        """The decoder's input for the `tokens` [B, K] that it last wrote."""
        ids, reads = memory.get("ids"), memory.get("reads")
        return _feed(embeddings, tokens, ids, reads, dropout=self.dropout)

    def advance(
        self, fed: Tensor, state: State, coverage: Tensor | None, memory: Mapping[str, Tensor]
    ) -> tuple[State, list[Tensor], Tensor]:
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
        return (context, *recurrent), seen, attention

    def predict(self, fed: Tensor, seen: list[Tensor], embeddings: Tensor) -> tuple[Tensor, Tensor]:
        """Vocabulary logits, and the probability of copying (0 without a copy head)."""
        if self.config.readout == "maxout":
            hidden = ops.maxout(ops.linear(self.readout, fed, *seen))
        else:
            hidden = ops.tanh(ops.linear(self.readout, *seen))
        weight = embeddings if self.output is None else self.output.weight
        logits = ops.matmul(weight, self.bias, self.dropout(hidden))
        if self.gate is None:
            return logits, ops.zeros(like=hidden[..., 0])
        return logits, ops.sigmoid(ops.linear(self.gate, *seen))


@operation("feed")
def _feed(
    table: Tensor, tokens: Tensor, ids: Tensor | None, reads: Tensor | None, *, dropout: Dropout
) -> Tensor:
    """Embed `tokens`, and add the mean of `reads` [B, S, H] where `ids` holds the token.

    A copied word from outside the output vocabulary is embedded as the unknown word.
    """
    known = torch.where(tokens < len(table.data), tokens, 0 * tokens + UNKNOWN)
    embedded: Tensor = dropout(nn.functional.embedding(known, table))
    if ids is None or reads is None:
        return embedded
    same = (tokens[..., None] == ids[:, None]).to(embedded.dtype)
    return embedded + (same / same.sum(-1, keepdim=True).clamp(min=1)) @ reads
