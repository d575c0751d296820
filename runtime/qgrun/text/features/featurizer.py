"""A window and its path as the arrays that an encoder reads."""

from collections.abc import Callable, Mapping, Sequence
from itertools import repeat
from pathlib import Path

import msgspec
import numpy as np
from numpy.typing import NDArray

from qgkernels.search.beams import PAD, UNKNOWN
from qgkernels.text import native_lookup, native_text
from qgrun.errors import QgError
from qgrun.text.analysis.annotator import LABEL_KINDS
from qgrun.text.analysis.tokens import ARTICLES
from qgrun.text.features import tags
from qgrun.text.features.paths import QueryPath
from qgrun.text.features.vocabulary import Vocabulary
from qgrun.text.features.window import Window

# The newest. It is raised whenever the same text would give a model other inputs;
# a model keeps the version that it was trained with.
FEATURES_VERSION = 2
COMPONENT_WORDS = 8

Ints = NDArray[np.int32]


def check_features_version(version: int, folder: Path) -> None:
    if not 1 <= version <= FEATURES_VERSION:
        raise QgError(
            f"{folder} needs text features version {version} and this "
            f"release has up to {FEATURES_VERSION}; upgrade qgdeploy"
        )


class FeatureSpec(msgspec.Struct, frozen=True):
    """What a model reads. `style` fills the column of that name (see `qgtrain.examples`)."""

    tags: tuple[str, ...]
    before: int
    after: int
    max_source: int = 128
    paths: bool = False
    style: int = 0
    picked_style: int | None = None  # for answers that the runtime picked, if it differs


class Features(msgspec.Struct, frozen=True):
    """One example. An output id of `outputs + i` stands for the source word first seen at `i`."""

    words: Ints  # [S] input ids
    tags: Ints  # [S, columns]
    source_ids: Ints  # [S] output ids
    first: Ints  # [S] where each position's word first occurs
    sentence: range
    giveaway: range  # the answer, less leading articles and outer punctuation
    path_words: Ints | None  # [P, COMPONENT_WORDS] input ids, then PAD
    forced: tuple[int, ...] = ()  # output ids that the question must begin with
    has_end: bool = False  # whether the question should name an end that the caller gave


class Featurizer:
    def __init__(
        self, spec: FeatureSpec, vocabulary: Vocabulary, labels: Mapping[str, Sequence[str]]
    ) -> None:
        self.spec = spec
        self.vocabulary = vocabulary
        self._labels = {kind: {x: i for i, x in enumerate(xs)} for kind, xs in labels.items()}
        self._lookup = native_lookup(vocabulary.index)

    def __call__(
        self, window: Window, path: QueryPath | None, style: int | None = None
    ) -> Features:
        """`style` replaces the model's usual one."""
        style = self.spec.style if style is None else style
        table = self.table(window, path, style)
        return Features(
            words=table[0],
            tags=table[3:].T,
            source_ids=table[1],
            first=table[2],
            sentence=window.sentence,
            giveaway=_giveaway(window),
            path_words=self._path_words(path) if path else None,
        )

    def table(self, window: Window, path: QueryPath | None, style: int) -> Ints:
        """[3 + columns, S]: input ids, output ids, first occurrences, and then the tags."""
        native = native_text()
        if not native:
            return self.plain_table(window, path, style)
        table = np.empty((3 + len(self.spec.tags), len(window.tokens)), np.int32)
        words = self._lookup, self.vocabulary.outputs
        native.fill_features(
            table, self.spec.tags, window, path, style, *words, self._labels, tags.case_of
        )
        return table

    def plain_table(self, window: Window, path: QueryPath | None, style: int) -> Ints:
        outputs = self.vocabulary.outputs
        ids = self.vocabulary.ids(window.tokens.words)
        seen: dict[str, int] = {}
        first = [seen.setdefault(word, i) for i, word in enumerate(window.tokens.words)]
        source_ids = [
            i if UNKNOWN < i < outputs else outputs + at for i, at in zip(ids, first, strict=True)
        ]
        if window.tokens.version > 1:
            ids = self.vocabulary.for_input(window.tokens.words, ids)
        columns = [
            [style] * len(ids) if name == "style" else self._column(name, window, path, ids)
            for name in self.spec.tags
        ]
        return np.array([ids, source_ids, first, *columns], np.int32)

    def _column(
        self, name: str, window: Window, path: QueryPath | None, ids: list[int]
    ) -> list[int]:
        if name in self._labels:
            index = self._labels[name]
            return list(map(index.get, getattr(window.annotation, name), repeat(0)))
        if name == "rarity":
            return tags.rarity_tags(window, ids, self.vocabulary.outputs, UNKNOWN)
        if path and name in _PATH_COLUMNS:
            return _PATH_COLUMNS[name](window, path)
        return _WINDOW_COLUMNS[name](window)

    def _path_words(self, path: QueryPath) -> Ints:
        rows = [self.vocabulary.ids(part.words[-COMPONENT_WORDS:]) for part in path.components]
        return np.array([row + [PAD] * (COMPONENT_WORDS - len(row)) for row in rows], np.int32)


_WINDOW_COLUMNS: dict[str, Callable[[Window], list[int]]] = {
    "answer": tags.answer_tags,
    "case": tags.case_tags,
    "position": tags.position_tags,
    "tree": tags.tree_tags,
}
_PATH_COLUMNS: dict[str, Callable[[Window, QueryPath], list[int]]] = {
    "end": tags.end_tags,
    "path": tags.path_tags,
    "component": tags.component_tags,
}


def column_names(paths: bool) -> set[str]:
    """Every name that a `FeatureSpec` may hold in its `tags`."""
    names = {*LABEL_KINDS, *_WINDOW_COLUMNS, "style", "rarity"}
    return names | _PATH_COLUMNS.keys() if paths else names


def _giveaway(window: Window) -> range:
    words = window.tokens.words
    kept = [i for i in window.answer if words[i][:1].isalnum() and words[i] not in ARTICLES]
    return range(kept[0], kept[-1] + 1) if kept else range(0)


def collate(batch: Sequence[Features], source: int = 0, path: int = 0) -> dict[str, Ints]:
    """Pad a batch to its longest source and path, or to `source` and `path` if those are longer."""
    arrays = {
        name: padded([getattr(item, name) for item in batch], source)
        for name in ("words", "tags", "source_ids", "first")
    }
    arrays["lengths"] = np.array([len(item.words) for item in batch], np.int32)
    arrays["giveaway"] = np.array([(f.giveaway.start, f.giveaway.stop) for f in batch], np.int32)
    # The positions of the answer's sentence, then -1.
    starts, sizes = np.array([(f.sentence.start, len(f.sentence)) for f in batch], np.int32).T
    steps = np.arange(sizes.max(), dtype=np.int32)
    arrays["sentence"] = np.where(steps < sizes[:, None], starts[:, None] + steps, np.int32(-1))
    paths = [item.path_words for item in batch if item.path_words is not None]
    if paths:
        arrays["path_words"] = padded(paths, path)
        arrays["path_lengths"] = np.array([len(words) for words in paths], np.int32)
    return arrays


def padded(rows: Sequence[Ints], length: int = 0) -> Ints:
    table = np.zeros((len(rows), max(length, *map(len, rows)), *rows[0].shape[1:]), np.int32)
    if native := native_text():  # NumPy would give up the GIL for each row, and wait to get it back
        native.fill_rows(table, rows)
    else:
        for target, row in zip(table, rows, strict=True):
            target[: len(row)] = row
    return table
