"""The baseline: the same search, as a careful user would write it in PyTorch.

It is batched, sorted by length and in inference mode. It drops finished examples, never tiles
memory by the beam, runs the first step with one hypothesis, and reads no value out of a tensor
until its batch is done.
"""

import math
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import chain

import torch
from torch import Tensor

from qgkernels.search.beams import END, PAD, START, UNKNOWN
from qgrun.decoding.search import Hypothesis, SearchResult
from qgrun.options import Options
from qgrun.text.features.featurizer import Features, collate
from qgtrain.checkpoint import Checkpoint

_TAIL_BATCH = 8


class TorchDecoder:
    """`workers` threads take a batch each, and each uses `threads` of PyTorch's own.

    `batch_tokens` limits a batch's padded source tokens, as our CPU backend does.
    """

    def __init__(
        self,
        checkpoint: Checkpoint,
        batch_size: int = 64,
        device: str = "cpu",
        *,
        batch_tokens: int | None = None,
        workers: int = 1,
        threads: int | None = None,
    ) -> None:
        if checkpoint.config.copy != "sum":
            raise SystemExit("the PyTorch baseline covers models with a summing copy head")
        self.network, self.vocabulary = checkpoint.network.to(device), checkpoint.vocabulary
        self.batch_size, self.batch_tokens, self.device = batch_size, batch_tokens, device
        self.workers, self.threads = workers, threads
        self.hypothesis_steps: list[int] = []  # how many hypotheses each step ran
        self._pool = ThreadPoolExecutor(workers)

    def decode(self, examples: Sequence[Features], options: Options) -> list[SearchResult]:
        def run(batch: list[int]) -> list[SearchResult]:
            if self.threads:  # both settings belong to the thread that makes them
                torch.set_num_threads(self.threads)
                torch.set_flush_denormal(True)
            with torch.inference_mode():
                return self._search([examples[i] for i in batch], options)

        batches = list(self._batches([len(x.words) for x in examples]))
        searched = self._pool.map(run, batches) if self.workers > 1 else map(run, batches)
        found = dict(zip(chain(*batches), chain(*searched), strict=True))
        return [found[i] for i in range(len(examples))]

    def _batches(self, lengths: list[int]) -> Iterator[list[int]]:
        """Longest first. The last batches shrink, so that the workers end together."""
        waiting = sorted(range(len(lengths)), key=lambda i: -lengths[i])
        while waiting:
            size = min(self.batch_size, max(len(waiting) // self.workers, _TAIL_BATCH))
            if self.batch_tokens:
                size = min(size, max(self.batch_tokens // lengths[waiting[0]], 1))
            yield waiting[:size]
            waiting = waiting[size:]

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
            "origin": torch.arange(count, device=self.device),
            "finished": torch.zeros(count, dtype=torch.long, device=self.device),
            "ids": batch["source_ids"].long(),
            "first": batch["first"].long(),
            "scale": torch.where(distinct > 1, 1 / distinct.log(), 0),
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
        ended: list[tuple[Tensor, ...]] = []

        for step in range(options.max_length + 1):
            history = rows["history"]
            self.hypothesis_steps.append(history.shape[0] * history.shape[1])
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
            generate_entropy = -torch.linalg.vecdot(generate, log_generate) / math.log(size)
            copy_entropy = torch.special.entr(copy).sum(-1) * rows["scale"][:, None]
            uncertainties = rows["uncertainties"] + (1 - gate) * generate_entropy
            uncertainties += gate * copy_entropy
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
            ends = words == END
            row, rank = (ends & scores.isfinite())[:, :beam].nonzero(as_tuple=True)
            if len(row):
                parent = row, parents[row, rank]
                ended.append(
                    (rows["origin"][row], history[parent], scores[row, rank], uncertainty[parent])
                )
                rows["finished"] = rows["finished"] + row.bincount(minlength=len(history))

            live = ends.int().argsort(stable=True)[:, :beam]
            chosen = (
                torch.arange(len(history), device=self.device)[:, None],
                parents.gather(1, live),
            )
            rows |= {
                "history": torch.cat([history[chosen], words.gather(1, live)[..., None]], -1),
                "coverage": (rows["coverage"] + attention)[chosen],
                "logs": logs.flatten(1).gather(1, picks.gather(1, live)),
                "uncertainties": uncertainties[chosen],
                "overlaps": overlaps[chosen],
                "state": state[chosen],
            }
            going = (rows["finished"] < options.patience * beam).nonzero()[:, 0]
            if not len(going):
                break
            if len(going) < len(history):
                rows = {name: x[going] for name, x in rows.items()}
                memory = {name: x[going] for name, x in memory.items()}
        return _best_of_each(count, ended)

    def _ban(self, mixture: Tensor, past: Tensor, phrase: Tensor, options: Options) -> None:
        """Set banned words to 0. A ban that does not apply falls on PAD, which is banned anyway."""
        step, n = past.shape[-1], options.no_repeat_ngram
        if step == 0:
            mixture[..., : self.vocabulary.openers] = mixture[..., self.vocabulary.outputs :] = 0
        mixture[..., :END] = mixture[..., UNKNOWN] = 0
        if step < options.min_length:
            mixture[..., END] = 0
        if step == options.max_length:
            mixture[..., END + 1 :] = 0
        if 0 < n <= step:
            grams = past.unfold(2, n, 1)
            repeats = (grams[..., :-1] == past[:, :, None, step - n + 1 :]).all(-1)
            mixture.scatter_(2, grams[..., -1].where(repeats, PAD), 0)
        lead = phrase[:, None, :-1]
        tail = torch.nn.functional.pad(past, (lead.shape[-1], 0), value=-2)[..., step:]
        begun = ((tail == lead) | (lead < 0)).all(-1)
        mixture.scatter_(2, phrase[:, -1:].clamp(min=PAD).where(begun, PAD)[..., None], 0)


def _best_of_each(count: int, ended: list[tuple[Tensor, ...]]) -> list[SearchResult]:
    """`ended` has each step's finished hypotheses: example, tokens, score and uncertainty."""
    finished: list[list[Hypothesis]] = [[] for _ in range(count)]
    for columns in ended:
        for origin, ids, score, uncertainty in zip(*(x.tolist() for x in columns), strict=True):
            finished[origin].append(Hypothesis(ids[1:], score, uncertainty))
    return [SearchResult([max(found, key=lambda x: x.score)]) for found in finished]
