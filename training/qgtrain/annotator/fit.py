"""Train the annotator on the teacher's labels."""

import random
from collections import Counter
from itertools import pairwise
from pathlib import Path

import numpy as np
import torch
from rich.progress import track
from torch.nn.functional import cross_entropy
from torch.nn.utils.rnn import pad_sequence

from qgrun.text.analysis.annotator import LABEL_KINDS, AnnotatorSpec, TokenCoder
from qgrun.text.analysis.passage import Passage
from qgrun.text.features.featurizer import FEATURES_VERSION
from qgtrain.annotator.network import AnnotatorNetwork
from qgtrain.annotator.teacher import Labelled
from qgtrain.batching import length_batches
from qgtrain.layers import positions
from qgtrain.mixed import mixed_precision
from qgtrain.progress import console
from qgtrain.vectors import read_vectors

_WORDS = 24_000
_BATCH = 32
_WORD_DROPOUT = 0.03
_IGNORED = -100
_LOSS_WEIGHTS = (0.5, 1, 2, 2, 1, 1.5)  # each label kind, then the head


def fit_annotator(
    texts: list[Labelled], vectors: Path | None, epochs: int, seed: int, hidden: int = 128
) -> tuple[AnnotatorSpec, AnnotatorNetwork]:
    torch.manual_seed(seed)
    rng = random.Random(seed)
    passages = [Passage(item.text, FEATURES_VERSION) for item in texts]
    counts = Counter(word for passage in passages for word in passage.tokens.words)
    spec = AnnotatorSpec(
        ["", *(word for word, _ in counts.most_common(_WORDS - 1))],
        {kind: sorted({x for item in texts for x in getattr(item, kind)}) for kind in LABEL_KINDS},
        hidden,
        FEATURES_VERSION,
    )
    segments = _segments(spec, passages, texts)
    network = AnnotatorNetwork(spec)
    if vectors:
        words = network.get_parameter("embeddings.0.weight")
        words.data.copy_(read_vectors(vectors, spec.words, words.shape[1]))

    lengths = [len(ids) for ids, _ in segments]
    schedule = [length_batches(lengths, _BATCH, rng) for _ in range(epochs)]
    steps = sum(map(len, schedule))
    warm_up = min(100, steps / 10)
    optimizer = torch.optim.AdamW(
        network.parameters(), 4e-3, (0.9, 0.98), weight_decay=0.02, fused=True
    )
    rate = torch.optim.lr_scheduler.LambdaLR(
        optimizer, lambda s: min((s + 1) / warm_up, 1 - s / steps)
    )
    for epoch, batches in enumerate(schedule, 1):
        total = 0.0
        for batch in track(batches, f"epoch {epoch}", console=console, transient=True):
            with mixed_precision("cpu"):
                loss = _loss(network, [segments[i] for i in batch])
            optimizer.zero_grad()
            torch.autograd.backward(loss)
            torch.nn.utils.clip_grad_norm_(network.parameters(), 2)
            optimizer.step()
            rate.step()
            total += loss.item()
        console.log(f"epoch {epoch}: loss {total / len(batches):.4f}")
    return spec, network.eval()


def _segments(
    spec: AnnotatorSpec, passages: list[Passage], texts: list[Labelled]
) -> list[tuple[torch.Tensor, ...]]:
    """(ids [S, 5], targets [S, 6]) for each segment; a head outside its segment is not learned."""
    coder = TokenCoder(spec.words)
    index = {kind: {x: i for i, x in enumerate(spec.labels[kind])} for kind in LABEL_KINDS}
    segments: list[tuple[torch.Tensor, ...]] = []
    for passage, item in zip(passages, texts, strict=True):
        tokens = passage.tokens
        if not len(tokens):
            continue
        labels = [[index[kind][x] for x in getattr(item, kind)] for kind in LABEL_KINDS]
        columns = np.array([*labels, item.head]).T
        for start, end in pairwise(passage.bounds):
            targets = columns[start:end].copy()
            targets[:, -1] -= start
            targets[(targets[:, -1] < 0) | (targets[:, -1] >= end - start), -2:] = _IGNORED
            segments.append((torch.from_numpy(coder(tokens[start:end])), torch.from_numpy(targets)))
    return segments


def _loss(network: AnnotatorNetwork, batch: list[tuple[torch.Tensor, ...]]) -> torch.Tensor:
    ids = pad_sequence([ids for ids, _ in batch], batch_first=True)
    targets = pad_sequence([t for _, t in batch], batch_first=True, padding_value=_IGNORED)
    ids[..., 0] *= torch.rand(ids.shape[:2]) >= _WORD_DROPOUT
    heads = torch.where(targets[..., -1] < 0, positions(ids), targets[..., -1])
    scores = network.scores(ids, torch.tensor([len(ids) for ids, _ in batch]), heads)
    losses = [
        weight * cross_entropy(logits.flatten(0, 1), target.flatten(), reduction="sum")
        for weight, logits, target in zip(_LOSS_WEIGHTS, scores, targets.unbind(-1), strict=True)
    ]
    # A fixed divisor gives the tokens of long and short sentences the same weight.
    return torch.stack(losses).sum() / (25 * len(batch))
