"""One more stage of a model's training, on the batches that labelling left."""

import hashlib
import math
import random
from functools import partial
from pathlib import Path

import msgspec
import safetensors.torch
from msgspec.structs import replace

from qgrun.bundle.shipped import model_folder
from qgrun.errors import QgError
from qgtrain.checkpoint import Checkpoint
from qgtrain.data import read_rows
from qgtrain.distil.shards import batch_folder
from qgtrain.examples import make_example, read_windows
from qgtrain.models.network import Batch
from qgtrain.trainer import RESUME_FILE, Schedule, Trainer


def train_student(
    student: str, work: Path, dev: Path, schedule: Schedule, dropout: float, out: Path, device: str
) -> None:
    """Resumes the run in `out`, if there is one. The last weights are kept."""
    start = Checkpoint.load(model_folder(student))
    checkpoint = start.configured(config := replace(start.config, dropout=dropout))
    files = sorted(batch_folder(work, config.name).glob("*.safetensors"))
    if not files:
        raise QgError(f"{work} has no batches for {config.name}; run `label` first")
    sizes = [_size(file) for file in files]
    schedule = replace(schedule, batch_size=max(sizes))
    checkpoint.training = {
        "train": "a teacher's questions, and those that it learned from",
        "examples": sum(sizes),
        "dev": dev.name,
        **msgspec.structs.asdict(schedule),
        "earlier": start.training,
    }
    featurizer = checkpoint.featurizer()
    pairs = read_windows(read_rows(dev), checkpoint.annotator.annotator(), config.features)
    held_out = [make_example(config, featurizer, *pair) for pair in pairs]

    rng, steps = random.Random(schedule.seed), math.ceil(schedule.epochs * len(files))
    order = [x for _ in range(math.ceil(schedule.epochs)) for x in rng.sample(files, len(files))]
    identity = hashlib.sha256(msgspec.json.encode((config, schedule, sizes))).hexdigest()
    out.mkdir(parents=True, exist_ok=True)
    trainer = Trainer(checkpoint, schedule, out, identity, device)
    if (out / RESUME_FILE).exists():
        trainer.resume()
    batches = [partial(_read, file) for file in order[:steps]]
    trainer.follow(batches, len(files), held_out, keep_last=True)


def _size(file: Path) -> int:
    with safetensors.safe_open(file, "pt") as batch:
        return len(batch.get_tensor("lengths"))


def _read(file: Path, _: random.Random) -> Batch:
    return safetensors.torch.load_file(file)
