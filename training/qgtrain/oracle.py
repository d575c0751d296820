"""A slow, plain decoder: one example, dictionaries of probabilities, and no shared search code.

It is the definition of the search that the runtime is tested against.
"""

import math
import struct
import zlib
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice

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
        """Probability weighed against uncertainty (EAN equation 30), less the coverage penalty."""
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
        self.forced = features.forced
        content = [*features.words.tolist(), features.giveaway.start, features.giveaway.stop]
        self.seed = zlib.crc32(struct.pack(f"<{len(content)}i", *content), options.seed)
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
                child for place, prefix in enumerate(live) for child in self.children(prefix, place)
            ]
            best = sorted(children, key=lambda child: -child.score(options))[: 2 * options.beam]
            finished += [child for child in best[: options.beam] if child.ids[-1] == END]
            live = [child for child in best if child.ids[-1] != END][: options.beam]
        return sorted(finished, key=lambda prefix: -prefix.score(options))[: options.hypotheses]

    @torch.inference_mode()
    def children(self, prefix: Prefix, place: int = 0) -> list[Prefix]:
        """The continuations of the hypothesis at `place` in the beam, most probable first."""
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

        step = len(prefix.ids)
        if step < len(self.forced):
            word = self.forced[step]  # without copying, a word of the source counts as unknown
            chosen = [(word, probs.get(word, probs[UNKNOWN]))]
        else:
            attended = len(generate) + int(attention.argmax())
            words = self._choose(prefix.ids, place, probs)
            chosen = [(attended if word == UNKNOWN else word, probs[word]) for word in words]
        return [
            Prefix(
                (*prefix.ids, word),
                prefix.log_probability + math.log(max(prob, 1e-30)),
                prefix.uncertainty + uncertainty,
                prefix.overlap + overlap,
                state,
                prefix.coverage + attention,
            )
            for word, prob in chosen
        ]

    def _choose(self, ids: tuple[int, ...], place: int, probs: dict[int, float]) -> list[int]:
        options = self.options
        ranked = sorted(probs, key=probs.__getitem__, reverse=True)
        allowed = (word for word in ranked if self._allows(ids, word))
        if not options.sampling_temperature:
            return list(islice(allowed, 2 * options.beam))

        logits = {w: math.log(max(probs[w], 1e-30)) / options.sampling_temperature for w in allowed}
        tempered = torch.tensor(list(logits.values()), dtype=torch.double).softmax(0).tolist()
        nucleus, share = [], 0.0
        for word, prob in zip(logits, tempered, strict=True):
            nucleus.append(word)
            share += prob
            if len(nucleus) == options.top_k or (options.top_p < 1 and share >= options.top_p):
                break
        streams = range(options.beam) if len(ids) == len(self.forced) else [place]
        drawn = [
            max(nucleus, key=lambda w: logits[w] + _gumbel(self.seed, len(ids), stream, w))
            for stream in streams
            if nucleus
        ]
        return sorted(drawn, key=nucleus.index)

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


def _gumbel(seed: int, step: int, stream: int, word: int) -> float:
    """The noise of one word in one draw. The word with the highest noisy logit is a fair sample."""
    key = _murmur(seed ^ _murmur(32 * step + stream + 1))
    bits = _murmur((key + word * 0x9E3779B9) % 2**32) >> 9
    return -math.log(-math.log((bits + 0.5) / 2**23))


def _murmur(x: int) -> int:
    for shift, factor in ((16, 0x85EBCA6B), (13, 0xC2B2AE35), (16, 1)):
        x = (x ^ x >> shift) * factor % 2**32
    return x
