"""The training loop. Batches and noise follow from the seed and the step, so resuming is exact."""

import math
import random
import time
from collections.abc import Callable, Sequence
from functools import partial
from itertools import cycle, islice
from pathlib import Path

import msgspec
import safetensors.torch
import torch
from rich.progress import Progress

from qgrun.bundle.storage import write_whole
from qgrun.bundle.tensors import current_name
from qgrun.errors import QgError
from qgtrain.batching import length_batches
from qgtrain.checkpoint import Checkpoint
from qgtrain.examples import Example, make_batch
from qgtrain.mixed import mixed_precision
from qgtrain.models.losses import loss_terms, total_loss
from qgtrain.models.network import Batch, Network
from qgtrain.progress import console

RESUME_FILE = "resume.safetensors"

BatchMaker = Callable[[random.Random], Batch]

_WARM_UP = 60
_SAVE_SECONDS = 60
_TUNING_EXAMPLES = 1000
_TUNING_EPOCHS = 6


class Schedule(msgspec.Struct, frozen=True):
    """A count of 0, or a setting of None, is chosen by `settled`."""

    epochs: float = 0
    batch_size: int = 0
    rate: float | None = None
    seed: int = 1
    taught_share: float | None = None  # taught or rehearsed examples, for each of the others

    def settled(self, rows: int, fine_tuning: bool, size: str) -> "Schedule":
        """A few rows are gone over many times, in small batches, or they would change nothing."""
        epochs, batch_size, rate = 4.5, 64, 1e-3 if size == "paper" else 3e-3
        share = 1
        if fine_tuning:
            share = 2 if rows < _TUNING_EXAMPLES else 1
            epochs = min(max(_TUNING_EXAMPLES / rows, 2), _TUNING_EPOCHS)
            batch_size, rate = 16 if rows < _TUNING_EXAMPLES else 64, 6e-4
        return msgspec.structs.replace(
            self,
            epochs=self.epochs or epochs,
            batch_size=self.batch_size or batch_size,
            rate=rate if self.rate is None else self.rate,
            taught_share=share if self.taught_share is None else self.taught_share,
        )


class Trainer:
    """Trains `checkpoint` in place, and saves it to `out` whenever it is the best yet on dev."""

    def __init__(
        self, checkpoint: Checkpoint, schedule: Schedule, out: Path, identity: str, device: str
    ) -> None:
        self.checkpoint = checkpoint
        self.network = checkpoint.network.to(device)
        self.network.words.rare.requires_grad_(not checkpoint.config.tied)
        self.parameters = {n: p for n, p in self.network.named_parameters() if p.requires_grad}
        self.optimizer = torch.optim.AdamW(
            self.parameters.values(), betas=(0.9, 0.98), weight_decay=0.04, fused=True
        )
        self.schedule = schedule
        self.out = out
        self.identity = identity
        self.device = device
        self.step = 0
        self.best = math.inf

    def run(
        self,
        train: Sequence[Example],
        dev: Sequence[Example],
        taught: Sequence[Example] = (),
        keep_last: bool = False,
    ) -> None:
        groups, per_epoch = self._batches(train, taught)
        batches = [partial(make_batch, self.network.config, group) for group in groups]
        self.follow(batches, per_epoch, dev, keep_last)

    def follow(
        self, batches: Sequence[BatchMaker], per_epoch: int, dev: Sequence[Example], keep_last: bool
    ) -> None:
        """Take a step on each of `batches`, from the one that the run has reached."""
        saved = time.monotonic()
        with Progress(console=console, transient=True) as progress:
            bar = progress.add_task("training", total=len(batches), completed=self.step)
            for batch in batches[self.step :]:
                self.step += 1
                rate = min(self.step / _WARM_UP, 1, 1.25 * (1 - (self.step - 1) / len(batches)))
                loss = self._learn(batch, rate * (self.schedule.rate or 0))
                progress.update(bar, advance=1, description=f"loss {loss:.2f}")
                epoch_ends = self.step % per_epoch == 0 or self.step == len(batches)
                if epoch_ends:
                    self.best = math.inf if keep_last else self.best
                    self._keep_if_best(dev, self.step / per_epoch)
                if epoch_ends or time.monotonic() - saved > _SAVE_SECONDS:
                    self._save_progress()
                    saved = time.monotonic()

    def resume(self) -> None:
        path = self.out / RESUME_FILE
        try:
            with safetensors.safe_open(path, "pt") as file:
                about = file.metadata()
            saved = safetensors.torch.load_file(path)
        except (OSError, safetensors.SafetensorError) as error:
            raise QgError(f"cannot resume from {path}: {error}") from error
        if about["identity"] != self.identity:
            raise QgError(
                f"the run in {self.out} had other data or settings; repeat its command to resume"
            )
        for key, tensor in saved.items():
            name, _, moment = current_name(key).partition("/")
            if moment:
                self.optimizer.state[self.parameters[name]][moment] = tensor.to(self.device).clone()
            else:
                self.parameters[name].data.copy_(tensor)
        self.step, self.best = int(about["step"]), float(about["best"])

    def _batches(
        self, train: Sequence[Example], taught: Sequence[Example]
    ) -> tuple[list[list[Example]], int]:
        """Each epoch has all of `train`, and the next share of `taught`."""
        rng, schedule = random.Random(self.schedule.seed), self.schedule
        others = cycle(rng.sample(taught, len(taught)))
        batches = []
        for _ in range(math.ceil(schedule.epochs)):
            examples = [*train, *islice(others, round((schedule.taught_share or 0) * len(train)))]
            sources = [len(example.views[0].features.words) for example in examples]
            targets = [len(example.targets) for example in examples]
            epoch = length_batches(sources, schedule.batch_size, rng, targets)
            batches += [[examples[i] for i in batch] for batch in epoch]
        return batches[: math.ceil(schedule.epochs * len(epoch))], len(epoch)

    def _learn(self, make: BatchMaker, rate: float) -> float:
        seed = self.schedule.seed * 10_000_019 + self.step
        torch.manual_seed(seed)
        batch = make(random.Random(seed))
        words = int(batch["question_lengths"].sum())
        batch = {name: x.to(self.device) for name, x in batch.items()}
        with mixed_precision(self.device):
            terms = loss_terms(self.network.train(), batch)
        loss = total_loss(self.network.config, terms) / self.schedule.batch_size
        if not loss.isfinite():
            raise QgError(f"the loss is not finite at step {self.step}; try a lower --rate")
        self.optimizer.zero_grad()
        torch.autograd.backward(loss)
        torch.nn.utils.clip_grad_norm_(self.parameters.values(), 10)
        self.optimizer.param_groups[0]["lr"] = rate
        self.optimizer.step()
        return terms["words"].item() / words

    def _keep_if_best(self, dev: Sequence[Example], epoch: float) -> None:
        loss = dev_loss(self.network, dev, self.device)
        console.log(f"epoch {epoch:.3g}: dev loss {loss:.4f} per word")
        if loss < self.best:
            self.best = loss
            self.checkpoint.training |= {"best_epoch": round(epoch, 2), "dev_loss": round(loss, 4)}
            self.checkpoint.save(self.out)

    def _save_progress(self) -> None:
        about = {"identity": self.identity, "step": str(self.step), "best": str(self.best)}
        tensors = {name: parameter.detach() for name, parameter in self.parameters.items()}
        for name, parameter in self.parameters.items():
            tensors |= {f"{name}/{key}": x for key, x in self.optimizer.state[parameter].items()}
        write_whole(self.out / RESUME_FILE, safetensors.torch.save(tensors, about))


@torch.inference_mode()
def dev_loss(network: Network, examples: Sequence[Example], device: str = "cpu") -> float:
    """The loss per word as in decoding: no posterior, and automatic paths if it learned them."""
    network.eval()
    ordered = sorted(examples, key=lambda example: len(example.views[0].features.words))
    total = 0.0
    for start in range(0, len(ordered), 64):
        batch = make_batch(network.config, ordered[start : start + 64])
        batch = {name: x.to(device) for name, x in batch.items()}
        total += loss_terms(network, batch, teach=False)["words"].item()
    return total / sum(len(example.targets) for example in examples)
