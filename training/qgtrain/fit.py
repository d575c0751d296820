"""From data files to a trained checkpoint."""

import hashlib
from copy import deepcopy
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

import msgspec
import torch
from msgspec.structs import replace

from qgrun.bundle.shipped import DEFAULT_MODEL, model_folder
from qgrun.errors import QgError
from qgtrain.annotator.trained import TrainedAnnotator
from qgtrain.checkpoint import CHECKPOINT_FILE, Checkpoint
from qgtrain.data import read_rows
from qgtrain.examples import Pair, make_example, read_windows
from qgtrain.models.config import TAUGHT_STYLE, ModelConfig, decoding_defaults
from qgtrain.models.network import Network
from qgtrain.progress import console
from qgtrain.trainer import RESUME_FILE, Schedule, Trainer
from qgtrain.tuning.growth import grown
from qgtrain.tuning.tune import report_scores, report_words, tuning_examples
from qgtrain.vectors import read_vectors, vector_words
from qgtrain.words import choose_vocabulary


@dataclass(frozen=True)
class Sources:
    """What a run starts from. `init_from` and `annotator` are shipped names or folders.

    With `further`, the run is one more stage of `init_from`'s own training, not a fine-tuning.
    """

    train: Path
    dev: Path
    titles: Path | None = None
    vectors: Path | None = None
    init_from: str | None = None
    annotator: str = DEFAULT_MODEL
    taught: Path | None = None
    further: bool = False


def fit(
    config: ModelConfig,
    sources: Sources,
    schedule: Schedule,
    out: Path,
    resume: bool = False,
    device: str = "cpu",
    dropout: float | None = None,
) -> Checkpoint:
    """Train, and return the checkpoint that was best on dev, or a further stage's last."""
    _check_destination(out, resume)
    start = Checkpoint.load(model_folder(sources.init_from)) if sources.init_from else None
    if start and start.config.name != config.name:
        raise QgError(f"{sources.init_from} holds a {start.config.name} model, not {config.name}")
    config = start.config if start else config
    if dropout is not None:
        config = replace(config, dropout=dropout)
    tuned = start.configured(config) if start and not sources.further else None
    annotator = start.annotator if start else TrainedAnnotator.load(model_folder(sources.annotator))
    rows = [read_rows(sources.train, sources.titles), read_rows(sources.dev)]
    rows.append(read_rows(sources.taught) if sources.taught else [])
    console.log(f"annotating {len(rows[0])} training and {len(rows[1])} dev rows")
    train, dev, taught = (
        read_windows(part, annotator.annotator(), config.features) if part else [] for part in rows
    )
    if taught and config.origin_styles and not tuned:
        config = replace(config, features=replace(config.features, picked_style=TAUGHT_STYLE))

    torch.manual_seed(schedule.seed)
    if tuned:
        checkpoint = grown(deepcopy(tuned), train, [row["question"] for row in rows[0]])
        report_words(tuned, checkpoint, train)
    elif start:
        checkpoint = start.configured(config)
    else:
        checkpoint = _fresh(config, train, taught, annotator, sources.vectors)
    featurizer = checkpoint.featurizer()
    held_out = [make_example(config, featurizer, *pair) for pair in dev]
    others = [make_example(config, featurizer, *pair, taught=True) for pair in taught]
    if tuned:
        examples, rehearsed = tuning_examples(tuned, checkpoint, train, schedule.seed)
        others += rehearsed
    else:
        examples = [make_example(config, featurizer, *pair) for pair in train]
    schedule = schedule.settled(len(train), tuned is not None, config.size)
    earlier = {"earlier": checkpoint.training} if sources.further else {}
    checkpoint.training = {
        "train": sources.train.name,
        "examples": len(train),
        "taught_examples": len(taught),
        "dev": sources.dev.name,
        "fine_tuned": tuned is not None,
        **msgspec.structs.asdict(schedule),
        **earlier,
    }

    identity = hashlib.sha256(msgspec.json.encode((config, schedule, rows, checkpoint.vocabulary)))
    del rows, train, taught
    out.mkdir(parents=True, exist_ok=True)
    trainer = Trainer(checkpoint, schedule, out, identity.hexdigest(), device)
    if (out / RESUME_FILE).exists():
        trainer.resume()
    trainer.run(examples, held_out, others, keep_last=sources.further)
    trained = Checkpoint.load(out)
    if tuned:
        report_scores(tuned, trained, dev)
    return trained


def _check_destination(out: Path, resume: bool) -> None:
    if (out / RESUME_FILE).exists():
        if not resume:
            raise QgError(f"{out} holds a run; pass --resume to continue it, or another --out")
    elif (out / CHECKPOINT_FILE).exists():
        raise QgError(f"{out} holds a model and no run to resume; choose another --out")


def _fresh(
    config: ModelConfig,
    train: list[Pair],
    taught: list[Pair],
    annotator: TrainedAnnotator,
    vectors: Path | None,
) -> Checkpoint:
    with_vectors = vector_words(vectors) if vectors else []
    vocabulary = choose_vocabulary(config, train, with_vectors, taught)
    network = Network(config, vocabulary)
    if vectors:
        known = set(with_vectors)
        share = fmean(word in known for window, _ in train for word in window.tokens.words)
        console.log(f"{vectors.name} has a vector for {share:.1%} of the training tokens")
        network.words.load(read_vectors(vectors, vocabulary.words, config.word))
    return Checkpoint(network, vocabulary, annotator, {}, decoding_defaults(config))
