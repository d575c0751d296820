"""The training objectives. Each term is summed over the batch."""

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, logsigmoid

from qgkernels.search.beams import START, UNKNOWN
from qgtrain.layers import length_mask
from qgtrain.models.config import ModelConfig
from qgtrain.models.network import Batch, Encoded, Network

_FLOOR = 1e-12


def by_word(weights: Tensor, first: Tensor, how: str = "sum") -> Tensor:
    """Gather `weights` [B, T, S] at each word's first position (EAN equations 22 and 27).

    `max` is the maxout pointer: a word's largest weight, renormalised.
    """
    index = first.long()[:, None].expand_as(weights)
    if how == "sum":
        return torch.zeros_like(weights).scatter_add(2, index, weights)
    largest = torch.zeros_like(weights).scatter_reduce(2, index, weights, "amax")
    return largest / largest.sum(-1, keepdim=True)


def word_loss(logits: Tensor, gate: Tensor, copied: Tensor, targets: Tensor) -> Tensor:
    """Minus the log of EAN equation 23, given each target's probability under copying."""
    in_vocabulary = targets < logits.shape[-1]
    chosen = logits.log_softmax(-1).gather(-1, torch.where(in_vocabulary, targets, 0)[..., None])
    generated = chosen[..., 0].exp() * in_vocabulary
    return -((1 - gate) * generated + gate * copied + _FLOOR).log().sum()


def coverage_loss(attention: Tensor, real: Tensor) -> Tensor:
    """EAN equation 26 for attention by word; See's loss for attention by position."""
    return (torch.minimum(attention, attention.cumsum(1) - attention).sum(-1) * real).sum()


def kl_loss(posterior: Tensor, prior: Tensor, real: Tensor) -> Tensor:
    """PathQG equation 11, between Bernoulli variables given by their logits."""
    on = posterior.sigmoid() * (logsigmoid(posterior) - logsigmoid(prior))
    off = (-posterior).sigmoid() * (logsigmoid(-posterior) - logsigmoid(-prior))
    return ((on + off) * real).sum()


def label_loss(logits: Tensor, labels: Tensor, real: Tensor) -> Tensor:
    """PathQG equation 14."""
    return binary_cross_entropy_with_logits(logits, labels.float(), real.float(), reduction="sum")


def loss_terms(network: Network, batch: Batch, teach: bool = True) -> dict[str, Tensor]:
    """Every term that the model has, unweighted."""
    config = network.config
    encoded = network.encode(batch, teach)
    targets = batch["targets"].long()
    real = length_mask(targets, batch["question_lengths"])
    fed, seen, attention = _unroll(network, encoded, targets)
    logits, gate = network.decoder.predict(fed[real], [seen[real]], network.words.common)

    words = by_word(attention, batch["first"], config.copy or "sum")
    matches = targets[..., None] == batch["source_ids"][:, None]
    copied = (words * matches).sum(-1)[real]
    wanted = targets[real]
    if not config.copy:
        wanted = torch.where(wanted < logits.shape[-1], wanted, UNKNOWN)
    terms = {"words": word_loss(logits, gate, copied, wanted)}
    if config.coverage:
        covered = by_word(attention, batch["first"]) if config.coverage == "word" else attention
        terms["coverage"] = coverage_loss(covered, real)
    if network.clues is not None:
        clues = network.clues(encoded.memory["values"])[..., 0]
        terms["clues"] = label_loss(clues, matches.any(1), length_mask(clues, batch["lengths"]))
    if encoded.prior is not None:
        on_path = length_mask(encoded.prior, batch["path_lengths"])
        prior = encoded.prior[..., 0]
        terms["labels"] = label_loss(prior, batch["involved"], on_path)
        if encoded.posterior is not None:
            terms["kl"] = kl_loss(encoded.posterior[..., 0], prior, on_path)
    return terms


def total_loss(config: ModelConfig, terms: dict[str, Tensor]) -> Tensor:
    """EAN equation 28, and the weighted sum of PathQG section 4.2."""
    weights = {
        "words": 1,
        "coverage": config.coverage_weight,
        "clues": config.clue_weight,
        "labels": config.label_weight,
        "kl": config.kl_weight,
    }
    return torch.stack([weights[name] * term for name, term in terms.items()]).sum()


def _unroll(network: Network, encoded: Encoded, targets: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Teacher forcing: the decoder's inputs, what its readout sees, and its attention."""
    decoder, memory, state = network.decoder, encoded.memory, encoded.state
    tokens = torch.cat([torch.full_like(targets[:, :1], START), targets[:, :-1]], 1)
    fed = decoder.fed(network.words.common, tokens, memory)
    coverage = torch.zeros_like(memory["mask"])[:, None]
    seen, attention = [], []
    for word in torch.split(fed, 1, 1):
        state, seen_now, attention_now = decoder.advance(word, state, coverage, memory)
        coverage = coverage + attention_now
        seen.append(torch.cat(seen_now, -1))
        attention.append(attention_now)
    return fed, torch.cat(seen, 1), torch.cat(attention, 1)
