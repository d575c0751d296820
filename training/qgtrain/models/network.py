"""A question generator: the two pure functions `encode` and `step`."""

from collections.abc import Mapping
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from qgrun.text.features.vocabulary import Vocabulary
from qgtrain import ops
from qgtrain.layers import last_state, length_mask, padding_mask
from qgtrain.models.config import ModelConfig
from qgtrain.models.decoder import Decoder, State
from qgtrain.models.embedding import WordEmbedding
from qgtrain.models.encoder import SourceEncoder
from qgtrain.models.query import ContributionWeights, SkippingNetwork
from qgtrain.tape import operation

Batch = Mapping[str, Tensor]


@dataclass(frozen=True)
class Encoded:
    memory: dict[str, Tensor]  # each [B, S or P, ...], never tiled by the beam
    state: State  # each [B, 1, H]
    prior: Tensor | None  # [B, P, 1] logits of the contribution weights
    posterior: Tensor | None


class Network(nn.Module):
    def __init__(self, config: ModelConfig, vocabulary: Vocabulary) -> None:
        super().__init__()
        self.config = config
        columns = len(config.features.tags)
        has_query = config.query in ("prior", "posterior")
        self.words = WordEmbedding(len(vocabulary.words), vocabulary.outputs, config.word)
        self.encoder = SourceEncoder(config, columns)
        self.decoder = Decoder(config, self.encoder.summary_size, vocabulary.outputs, has_query)
        self.prior = ContributionWeights(config) if config.query else None
        self.posterior = ContributionWeights(config, True) if config.query == "posterior" else None
        self.skipping = SkippingNetwork(config) if has_query else None
        self.labeller = SourceEncoder(config, columns - 1) if config.query == "tags" else None
        self.clues = nn.Linear(2 * config.encoder, 1) if config.clue_weight else None

    @property
    def input_names(self) -> list[str]:
        """The arrays of `collate` that `encode` reads."""
        names = ["words", "tags", "lengths"]
        if self.config.read:
            names.append("source_ids")
        if self.config.fusion == "answer":
            names.append("sentence")
        if self.prior is not None:
            names += ["path_words", "path_lengths"]
        return names

    def encode(self, batch: Batch, teach: bool = False) -> Encoded:
        """With `teach`, the query comes from the batch's question or labels, as in training."""
        words, tags, lengths = self.words(batch["words"]), batch["tags"], batch["lengths"]
        mask = padding_mask(lengths, like=words)
        prior = posterior = None
        if self.labeller is not None:
            prior, tags = self._label_path(batch, words, mask, teach)
        values, *summary = self.encoder(words, tags, lengths, batch.get("sentence"))
        memory = {"keys": self.decoder.source.keys(values), "values": values, "mask": mask}
        if self.decoder.reads is not None:
            memory["reads"] = ops.linear(self.decoder.reads, values)
            memory["ids"] = _mask_ids(batch["source_ids"], lengths)

        if self.prior is not None and self.skipping is not None and self.decoder.query is not None:
            path, sizes = self.words.mean(batch["path_words"]), batch["path_lengths"]
            logits = prior = self.prior(path, sizes, values, mask)
            if teach and self.posterior is not None:
                question = self.words(batch["question"]), batch["question_lengths"]
                posterior = self.posterior(path, sizes, values, mask, question)
                use_prior = torch.rand_like(prior[:, :1]) < self.config.prior_share
                logits = torch.where(use_prior, prior, posterior)
            query = self.skipping(path, ops.sigmoid(logits), sizes)
            memory["path_keys"] = self.decoder.query.keys(query)
            memory["path_values"] = query
            memory["path_mask"] = padding_mask(sizes, like=query)
            summary = [last_state(query, sizes), *summary]
        return Encoded(memory, self.decoder.start(summary), prior, posterior)

    def step(
        self, tokens: Tensor, state: Tensor, coverage: Tensor | None, memory: Batch
    ) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """Logits [B, K, V], attention [B, K, S], copy gate [B, K] and the next packed state."""
        fed = self.decoder.fed(self.words.common, tokens, memory)
        parts = ops.split(state, sizes=self.decoder.state_sizes)
        parts, seen, attention = self.decoder.advance(fed, parts, coverage, memory)
        logits, gate = self.decoder.predict(fed, seen, self.words.common)
        return logits, attention, gate, ops.concat(*parts)

    def _label_path(
        self, batch: Batch, words: Tensor, mask: Tensor, teach: bool
    ) -> tuple[Tensor, Tensor]:
        """NQG+(pl): a separate labeller picks components, and their numbers become BIO tags."""
        assert self.labeller is not None and self.prior is not None
        tags, numbers = batch["tags"][..., :-1], batch["tags"][..., -1]
        states, _ = self.labeller(words.detach(), tags, batch["lengths"])
        path = self.words.mean(batch["path_words"]).detach()
        prior = self.prior(path, batch["path_lengths"], states, mask)
        picked = (batch["involved"] if teach else prior[..., 0]) > 0
        picked = picked & length_mask(path, batch["path_lengths"])
        order = torch.arange(path.shape[1], device=path.device).int() + 1
        inside = ((numbers[..., None] == order) & picked[:, None]).int().sum(-1).int()
        continues = numbers == torch.cat([0 * numbers[:, :1], numbers], 1)[:, :-1]
        marks = inside * (1 + continues.int())
        return prior, torch.cat([tags, marks[..., None]], -1)


@operation("mask_ids")
def _mask_ids(ids: Tensor, lengths: Tensor) -> Tensor:
    """`ids` [B, S] with PAD, which is never written, in the padding."""
    return ids * length_mask(ids, lengths).int()
