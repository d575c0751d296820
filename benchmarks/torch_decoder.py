"""The baseline: the same search, as a careful user would write it in PyTorch.

It is batched, sorted by length and in inference mode. It drops finished examples, never tiles
memory by the beam, and runs the first step with one hypothesis.
"""

import math
from collections.abc import Sequence

import torch
from torch import Tensor

from qgkernels.search.beams import END, START, UNKNOWN
from qgrun.decoding.search import Hypothesis, SearchResult
from qgrun.options import Options
from qgrun.text.features.featurizer import Features, collate
from qgtrain.checkpoint import Checkpoint


class TorchDecoder:
    def __init__(self, checkpoint: Checkpoint, batch_size: int = 64, device: str = "cpu") -> None:
        if checkpoint.config.copy != "sum":
            raise SystemExit("the PyTorch baseline covers models with a summing copy head")
        self.network, self.vocabulary = checkpoint.network.to(device), checkpoint.vocabulary
        self.batch_size, self.device = batch_size, device
        self.hypothesis_steps = 0

    def decode(self, examples: Sequence[Features], options: Options) -> list[SearchResult]:
        order = sorted(range(len(examples)), key=lambda i: len(examples[i].words))
        found = {}
        for start in range(0, len(order), self.batch_size):
            batch = order[start : start + self.batch_size]
            with torch.inference_mode():
                found.update(
                    zip(batch, self._search([examples[i] for i in batch], options), strict=True)
                )
        return [found[i] for i in range(len(examples))]

    def _search(self, examples: list[Features], options: Options) -> list[SearchResult]:
        beam, beta, size = options.beam, options.beta, self.vocabulary.outputs
        batch = {name: torch.from_numpy(x).to(self.device) for name, x in collate(examples).items()}
        encoded = self.network.encode(batch)
        memory, state = encoded.memory, torch.cat(encoded.state, -1)
        count, source = batch["words"].shape
        distinct = state.new_tensor([len(set(x.first.tolist())) for x in examples])
        phrases = [x.source_ids[x.giveaway.start : x.giveaway.stop].tolist() for x in examples]
        longest = max(1, *map(len, phrases))
        rows = {  # whatever has a row for each live example
            "origin": torch.arange(count),
            "ids": batch["source_ids"].long(),
            "first": batch["first"].long(),
            "scale": (distinct > 1) / distinct.clamp(min=2).log(),
            "phrase": torch.tensor(
                [[-1] * (longest - len(p)) + p for p in phrases], device=self.device
            ),
            "history": torch.full((count, 1, 1), START, device=self.device),
            "coverage": state.new_zeros(count, 1, source),
            "logs": state.new_zeros(count, 1),
            "uncertainties": state.new_zeros(count, 1),
            "overlaps": state.new_zeros(count, 1),
            "state": state,
        }
        finished: list[list[Hypothesis]] = [[] for _ in examples]

        for step in range(options.max_length + 1):
            history = rows["history"]
            self.hypothesis_steps += history[..., 0].numel()
            logits, attention, gate, state = self.network.step(
                history[..., -1], rows["state"], rows["coverage"], memory
            )
            log_generate = logits.log_softmax(-1)
            generate = log_generate.exp()
            first = rows["first"][:, None].expand_as(attention)
            copy = torch.zeros_like(attention).scatter_add_(2, first, attention)
            overlaps = rows["overlaps"]
            if options.coverage_penalty:
                covered = torch.zeros_like(attention).scatter_add_(2, first, rows["coverage"])
                overlaps = overlaps + torch.minimum(copy, covered).sum(-1)
            uncertainties = rows["uncertainties"] - (1 - gate) * (generate * log_generate).sum(
                -1
            ) / math.log(size)
            uncertainties += gate * torch.special.entr(copy).sum(-1) * rows["scale"][:, None]
            mixture = torch.nn.functional.pad(generate.mul_(1 - gate[..., None]), (0, source))
            mixture.scatter_add_(
                2, rows["ids"][:, None].expand_as(attention), attention * gate[..., None]
            )
            self._ban(mixture, history[..., 1:], rows["phrase"], options)

            probs, words = mixture.topk(2 * beam)
            logs = rows["logs"][..., None] + probs.log()
            uncertainty = (uncertainties / (step + 1)).clamp(min=1e-6)
            shared = beta * uncertainty.log() + options.coverage_penalty * overlaps / (step + 1)
            ranked = (1 - beta) * logs / (step + 1) - shared[..., None]
            scores, picks = ranked.flatten(1).topk(2 * beam)
            parents, words = picks // (2 * beam), words.flatten(1).gather(1, picks)
            ends, origin = words == END, rows["origin"].tolist()
            for row, rank in (ends & scores.isfinite())[:, :beam].nonzero().tolist():
                parent = int(parents[row, rank])
                ids, mean = history[row, parent, 1:].tolist(), float(uncertainty[row, parent])
                finished[origin[row]].append(Hypothesis(ids, float(scores[row, rank]), mean))

            live = ends.int().argsort(stable=True)[:, :beam]
            chosen = torch.arange(len(origin), device=self.device)[:, None], parents.gather(1, live)
            rows |= {
                "history": torch.cat([history[chosen], words.gather(1, live)[..., None]], -1),
                "coverage": (rows["coverage"] + attention)[chosen],
                "logs": logs.flatten(1).gather(1, picks.gather(1, live)),
                "uncertainties": uncertainties[chosen],
                "overlaps": overlaps[chosen],
                "state": state[chosen],
            }
            going = [i for i, x in enumerate(origin) if len(finished[x]) < options.patience * beam]
            if not going:
                break
            if len(going) < len(origin):
                kept = torch.tensor(going)
                rows, memory = ({name: x[kept] for name, x in d.items()} for d in (rows, memory))
        return [SearchResult([max(found, key=lambda x: x.score)]) for found in finished]

    def _ban(self, mixture: Tensor, past: Tensor, phrase: Tensor, options: Options) -> None:
        """Set banned words to 0. A ban that does not apply falls on PAD, which is banned anyway."""
        step, n = past.shape[-1], options.no_repeat_ngram
        if step == 0:
            mixture[..., : self.vocabulary.openers] = mixture[..., self.vocabulary.outputs :] = 0
        mixture[..., : END + (step < options.min_length)] = mixture[..., UNKNOWN] = 0
        if step == options.max_length:
            mixture[..., END + 1 :] = 0
        if 0 < n <= step:
            grams = past.unfold(2, n, 1)
            repeats = (grams[..., :-1] == past[:, :, None, step - n + 1 :]).all(-1)
            mixture.scatter_(2, grams[..., -1] * repeats, 0)
        lead = phrase[:, None, :-1]
        tail = torch.nn.functional.pad(past, (lead.shape[-1], 0), value=-2)[..., step:]
        begun = ((tail == lead) | (lead < 0)).all(-1)
        mixture.scatter_(2, (phrase[:, -1:].clamp(min=0) * begun)[..., None], 0)
