"""Random graph inputs. What lies in the padding is junk, as in the runtime's reused buffers."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from qgkernels.search.beams import END, PAD
from qgrun.text.analysis.annotator import HASH_BUCKETS, AnnotatorSpec
from qgrun.text.features.featurizer import COMPONENT_WORDS
from qgrun.text.features.paths import MAX_PATH
from qgtrain.checkpoint import Checkpoint

Arrays = dict[str, NDArray[Any]]
Rng = np.random.Generator


def annotator_inputs(spec: AnnotatorSpec, rng: Rng, lengths: Sequence[int]) -> Arrays:
    limits = [len(spec.words), *HASH_BUCKETS, 2]
    return {
        "ids": rng.integers(0, limits, (len(lengths), max(lengths), len(limits)), np.int32),
        "lengths": np.array(lengths, np.int32),
    }


def encoder_inputs(
    checkpoint: Checkpoint, rng: Rng, lengths: Sequence[int], paths: Sequence[int]
) -> Arrays:
    words, outputs = len(checkpoint.vocabulary.words), checkpoint.vocabulary.outputs
    shape = len(lengths), max(lengths)
    sentence = np.full(shape, -1, np.int32)
    for row, length in zip(sentence, lengths, strict=True):
        row[: length - length // 3] = np.arange(length // 3, length)
    path_words = rng.integers(END, words, (len(paths), max(paths), COMPONENT_WORDS), np.int32)
    path_words[rng.random(path_words.shape) < 0.5] = PAD
    columns = len(checkpoint.config.features.tags)
    arrays = {
        "words": rng.integers(0, words, shape, np.int32),
        "tags": rng.integers(0, MAX_PATH // 3, (*shape, columns), np.int32),
        "lengths": np.array(lengths, np.int32),
        "source_ids": rng.integers(outputs - 4, outputs + 4, shape, np.int32),
        "sentence": sentence[:, : (sentence >= 0).sum(1).max()].copy(),
        "path_words": path_words,
        "path_lengths": np.array(paths, np.int32),
    }
    return {name: arrays[name] for name in checkpoint.network.input_names}


def step_inputs(checkpoint: Checkpoint, rng: Rng, lengths: NDArray[Any], beam: int) -> Arrays:
    outputs, shape = checkpoint.vocabulary.outputs, (len(lengths), beam)
    size = sum(checkpoint.network.decoder.state_sizes)
    arrays: Arrays = {
        "tokens": rng.integers(outputs - 6, outputs + 6, shape, np.int32),
        "state": rng.uniform(-1, 1, (*shape, size)).astype(np.float32),
    }
    if checkpoint.config.coverage:
        arrays["coverage"] = rng.random((*shape, lengths.max()), np.float32)
    return arrays
