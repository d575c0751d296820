"""Pretrained word vectors in GloVe's text format."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import torch

from qgrun.errors import QgError


def _lines(path: Path) -> Iterator[tuple[int, str, str]]:
    with path.open(encoding="utf-8-sig") as file:
        for number, line in enumerate(file, 1):
            if line.strip():
                word, _, values = line.rstrip().partition(" ")
                yield number, word, values


def vector_words(path: Path) -> list[str]:
    """The file's words, in its order."""
    return [word for _, word, _ in _lines(path)]


def read_vectors(path: Path, words: Sequence[str], size: int) -> torch.Tensor:
    """[words, size] at unit variance, reduced by PCA if need be; zeros for words the file lacks."""
    wanted = {word: i for i, word in enumerate(words)}
    found: dict[int, np.ndarray] = {}
    width = 0
    for number, word, values in _lines(path):
        width = width or len(values.split())
        if word not in wanted or wanted[word] in found:
            continue
        try:
            found[wanted[word]] = np.array(values.split(), np.float32).reshape(width)
        except ValueError as error:
            raise QgError(f"{path}, line {number}: expected a word and {width} numbers") from error
    if width < size:
        raise QgError(f"{path} has vectors of {width} dimensions; the model needs {size} or more")
    if len(found) < 2:
        raise QgError(f"{path} holds {len(found)} of the training words; they must be lower-case")
    known = torch.from_numpy(np.stack(list(found.values())))
    known -= known.mean(0)
    if width > size:
        known = known @ torch.linalg.eigh(known.T @ known).eigenvectors[:, -size:]
    table = torch.zeros(len(words), size)
    table[list(found)] = known / known.std()
    return table
