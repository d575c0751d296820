"""A slow, plain decoder: one example, dictionaries of probabilities, and no shared search code.

It is the definition of the search that the runtime is tested against.
"""

import math
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

import torch
from torch import Tensor

from qgkernels.search.beams import END, START, UNKNOWN
from qgrun.options import Options
from qgrun.text.features.featurizer import Features, collate
from qgtrain.checkpoint import Checkpoint


@dataclass(frozen=True)
class Prefix:
    ids: tuple[int, ...]
    log_probability: float
    uncertainty: float  # summed over the steps, as is the overlap
    overlap: float
    state: Tensor
    coverage: Tensor

    def score(self, options: Options) -> float:
        """EAN equation 30, less the coverage penalty."""
        n = len(self.ids)
        return (
            (1 - options.beta) * self.log_probability / n
            + options.beta * math.log(1 / max(self.uncertainty / n, 1e-6))
            - options.coverage_penalty * self.overlap / n
        )


class Oracle:
    @torch.inference_mode()
    def __init__(self, checkpoint: Checkpoint, features: Features, options: Options) -> None:
        self.network, self.vocabulary = checkpoint.network, checkpoint.vocabulary
        self.options = options
        self.source = features.source_ids.tolist()
        self.answer = tuple(self.source[i] for i in features.giveaway if options.hide_answer)
        batch = {name: torch.from_numpy(x) for name, x in collate([features]).items()}
        encoded = self.network.encode(batch)
        self.memory = encoded.memory
        coverage = torch.zeros(1, 1, len(self.source))
        self.root = Prefix((), 0, 0, 0, torch.cat(encoded.state, -1), coverage)

    def search(self) -> list[Prefix]:
        """The best finished hypotheses, best first; each ends with the end token."""
        options = self.options
        live = [self.root]
        finished: list[Prefix] = []
        while live and len(finished) < options.patience * options.beam:
            children = [
                child for prefix in live for child in self.children(prefix, 2 * options.beam)
            ]
            best = sorted(children, key=lambda child: -child.score(options))[: 2 * options.beam]
            finished += [child for child in best[: options.beam] if child.ids[-1] == END]
            live = [child for child in best if child.ids[-1] != END][: options.beam]
        return sorted(finished, key=lambda prefix: -prefix.score(options))[: options.hypotheses]

    @torch.inference_mode()
    def children(self, prefix: Prefix, limit: int | None = None) -> list[Prefix]:
        """The allowed continuations of `prefix`, most probable first."""
        token = torch.tensor([[prefix.ids[-1] if prefix.ids else START]], dtype=torch.int32)
        logits, attention, gate, state = self.network.step(
            token, prefix.state, prefix.coverage, self.memory
        )
        generate, copying = logits[0, 0].double().softmax(0), gate.item()
        copy = self._by_word(attention, maxout=self.network.config.copy == "max")
        covered = self._by_word(prefix.coverage)

        probs = dict(enumerate(((1 - copying) * generate).tolist()))
        for word in copy if self.network.config.copy else ():
            probs[word] = probs.get(word, 0) + copying * copy[word]  # equation 23
        uncertainty = (
            (1 - copying) * torch.special.entr(generate).sum().item() / math.log(len(generate))
        )
        uncertainty += copying * _normalised_entropy(copy.values(), len(copy))  # equation 29
        overlap = sum(min(copy[word], covered[word]) for word in copy)  # equation 26

        children: list[Prefix] = []
        for word in sorted(probs, key=probs.__getitem__, reverse=True):
            if len(children) == limit:
                break
            if self._allows(prefix.ids, word):
                written = len(generate) + int(attention.argmax()) if word == UNKNOWN else word
                children.append(
                    Prefix(
                        (*prefix.ids, written),
                        prefix.log_probability + math.log(max(probs[word], 1e-30)),
                        prefix.uncertainty + uncertainty,
                        prefix.overlap + overlap,
                        state,
                        prefix.coverage + attention,
                    )
                )
        return children

    def _by_word(self, weights: Tensor, maxout: bool = False) -> dict[int, float]:
        groups = defaultdict(list)
        for word, weight in zip(self.source, weights[0, 0].tolist(), strict=True):
            groups[word].append(weight)
        if maxout:
            total = sum(max(group) for group in groups.values())
            return {word: max(group) / total for word, group in groups.items()}
        return {word: sum(group) for word, group in groups.items()}

    def _allows(self, ids: tuple[int, ...], word: int) -> bool:
        options, longer = self.options, (*ids, word)
        if word == END:
            return len(ids) >= options.min_length
        if word < END or len(ids) == options.max_length:
            return False
        if word == UNKNOWN and self.network.config.copy:
            return False
        if not ids and not self.vocabulary.openers <= word < self.vocabulary.outputs:
            return False
        if self.answer and longer[-len(self.answer) :] == self.answer:
            return False
        n = options.no_repeat_ngram
        return not n or all(ids[i : i + n] != longer[-n:] for i in range(len(ids) - n + 1))


def _normalised_entropy(probs: Iterable[float], count: int) -> float:
    return -sum(p * math.log(p) for p in probs if p) / math.log(count) if count > 1 else 0
