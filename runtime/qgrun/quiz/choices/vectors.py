"""What words mean, from the word vectors in a bundle's weights."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Self

import numpy as np
from numpy.typing import NDArray

from qgrun.bundle.manifest import Bundle
from qgrun.bundle.tensors import WEIGHTS_FILE, stored_tensors
from qgrun.quiz.words import FUNCTION_WORDS, singular, words_of

Vector = NDArray[np.float32]

_RARE = 18_000
_DTYPES = {"F16": np.float16, "F32": np.float32}


class WordVectors:
    """`tables` hold a row for each word of `index`, one table after the other."""

    def __init__(self, index: Mapping[str, int], tables: Sequence[NDArray[np.floating]]) -> None:
        self._index = index
        self._table = np.concatenate(tables)

    @classmethod
    def of(cls, bundle: Bundle) -> Self:
        path = bundle.folder / WEIGHTS_FILE
        stored = stored_tensors(path)
        tables = [
            np.memmap(path, _DTYPES[x.dtype], "r", x.data_offsets[0], x.shape)
            for x in (stored["words.common"], stored["words.rare"])
        ]
        # The common words' vectors are also the output layer, whose training pushes them all one
        # way. With that shift left in, any two of them would look like synonyms.
        common, rare = tables
        centred = common - common.mean(0, dtype=np.float32)
        return cls(bundle.vocabulary.index, [centred.astype(common.dtype), rare])

    def __contains__(self, word: str) -> bool:
        return word in self._index

    def is_rare(self, word: str) -> bool:
        """The index has the commonest words first."""
        return all(self._index.get(x, _RARE) >= _RARE for x in (word, singular(word)))

    def each(self, words: Sequence[str]) -> Vector:
        """A row for each, of length one; or zero, if the word is not known."""
        rows = self._table[[self._index.get(word, 0) for word in words]].astype(np.float32)
        return unit(rows * np.array([word in self for word in words])[:, None])

    def mean(self, words: Iterable[str]) -> Vector:
        """Of length one; or zero, which is like nothing, if no word is known."""
        known = (word if word in self else word.removesuffix("s") for word in words)
        rows = self._table[[self._index[word] for word in known if word in self]]
        return unit(unit(rows.astype(np.float32)).sum(0))

    def of_text(self, text: str) -> Vector:
        return self.mean(word for word in words_of(text) if word not in FUNCTION_WORDS)


def unit(vectors: Vector) -> Vector:
    lengths = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return np.asarray(vectors / np.maximum(lengths, 1e-6), np.float32)
