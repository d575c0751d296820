"""Rows as training examples, and examples as batches."""

import random
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from qgkernels.search.beams import END, UNKNOWN
from qgrun.errors import QgError, RecordError
from qgrun.text.analysis.annotator import Annotator
from qgrun.text.analysis.answer import locate
from qgrun.text.analysis.entities import find_entities
from qgrun.text.analysis.passage import Passage, annotate
from qgrun.text.analysis.tokens import tokenize
from qgrun.text.features.featurizer import Features, FeatureSpec, Featurizer, Ints, collate, padded
from qgrun.text.features.paths import (
    Component,
    QueryPath,
    automatic_path,
    involvement,
    path_to_span,
    reference_path,
    window_graph,
)
from qgrun.text.features.window import Window, answer_tokens, cut_window, reach
from qgrun.text.wording.verbs import with_source_verb
from qgtrain.models.config import FAULTY_STYLE, TAUGHT_STYLE, ModelConfig
from qgtrain.progress import console

MAX_QUESTION = 40

Pair = tuple[Window, list[str]]  # with its question's words

_COPY_SHARES = (0.4, 0.55, 0.7)
_STYLE_HIDDEN = 0.25
_LEANING = frozenset(("he", "she", "him", "they", "this", "these", "those", "we", "i", "passage"))


@dataclass(frozen=True, slots=True)
class View:
    """An example's input along one path, and which of that path's components the question uses."""

    features: Features
    involved: Ints


@dataclass(frozen=True, slots=True)
class Example:
    views: tuple[View, ...]  # the reference path's, then the automatic path's if the model mixes
    targets: Ints  # output ids, with END
    question: Ints  # input ids, with END
    style: tuple[int, int]  # hidden at random
    origin: int  # added to the style, and never hidden


def question_words(question: str, version: int = 1) -> list[str]:
    """A question's words, less its final mark: the end token stands for that."""
    words = tokenize(question, version).words
    while words and words[-1] in ("?", ".", ">", "/"):
        words.pop()
    return words


def read_windows(
    rows: Sequence[Mapping[str, Any]], annotator: Annotator, spec: FeatureSpec
) -> list[Pair]:
    """Each usable row's window and question words. The rest are counted and reported."""
    texts = dict.fromkeys(row["context"] for row in rows)
    passages = {text: Passage(text, annotator.features_version) for text in texts}
    found, faults = [], []
    for row in rows:
        passage = passages[row["context"]]
        words = question_words(row["question"], annotator.features_version)
        try:
            if not 0 < len(words) <= MAX_QUESTION:
                raise RecordError("", f"its question must have 1 to {MAX_QUESTION} words")
            place = locate(passage.text, row["answer"], row.get("answer_start"))
            found.append((passage, answer_tokens(passage, place.start, place.end), words))
        except RecordError as error:
            faults.append(f"row {row['id']}: {error}")
    if not found:
        raise QgError(f"none of the {len(rows)} rows is usable; {faults[0]}")
    if faults:
        console.log(f"left out {len(faults)} of {len(rows)} rows; the first is {faults[0]}")
    annotate(annotator, ((p, reach(p, answer, spec.before, spec.after)) for p, answer, _ in found))
    return [
        (cut_window(passage, answer, spec.before, spec.after, spec.max_source), words)
        for passage, answer, words in found
    ]


def make_example(
    config: ModelConfig,
    featurizer: Featurizer,
    window: Window,
    question: list[str],
    taught: bool = False,
) -> Example:
    """`taught` is for a question that a teacher model or our rules wrote, and not a person."""
    vocabulary, views = featurizer.vocabulary, []
    if config.copy:
        question = with_source_verb(question, window, vocabulary.index)
    if config.features.paths:
        graph, asked = window_graph(window), set(question)
        paths = [reference_path(window, graph, asked)]
        if config.automatic_paths:
            paths = [_steered_path(window, asked) or paths[0]]
        if config.oracle:
            paths = [involved_only(paths[0], asked)]
        if config.automatic_paths:
            paths.append(automatic_path(window))
        for path in paths:
            views.append(
                View(featurizer(window, path), np.array(involvement(path, asked), np.int32))
            )
    else:
        views.append(View(featurizer(window, None), np.zeros(1, np.int32)))

    ids = [*vocabulary.ids(question), END]
    in_source = dict(zip(window.tokens.words, views[0].features.source_ids.tolist(), strict=True))
    targets = [
        in_source.get(word, i if i < vocabulary.outputs else UNKNOWN)
        for word, i in zip([*question, ""], ids, strict=True)
    ]
    origin = 0
    if taught:
        origin = TAUGHT_STYLE
    elif UNKNOWN in targets or not _LEANING.isdisjoint(question):
        origin = FAULTY_STYLE
    return Example(
        tuple(views),
        np.array(targets, np.int32),
        np.array(ids, np.int32),
        (0, 0) if taught else style_of(window, question),
        origin if config.origin_styles else 0,
    )


def _steered_path(window: Window, asked: set[str]) -> QueryPath | None:
    """To an entity that the question names whole, as one who sets `end` expects. Far ones, which
    a model would not name unbidden, are drawn more often."""
    tokens, labels, answer = window.tokens, window.annotation, window.answer
    named = [
        span
        for span in find_entities(tokens, labels, range(len(tokens)), [answer])
        if span != answer
        and labels.pos[span[-1]] != "PRON"
        and all(tokens.words[i] in asked or labels.pos[i] == "DET" for i in span)
    ]
    in_sentence = {tokens.words[span[-1]] for span in named if span.start in window.sentence}
    named = [
        s for s in named if s.start in window.sentence or tokens.words[s[-1]] not in in_sentence
    ]
    if not named:
        return None
    weights = [(1 + abs(span.start - answer.start)) ** 2 for span in named]
    return path_to_span(
        window, random.Random(tokens.starts[answer.start]).choices(named, weights)[0]
    )


def involved_only(path: QueryPath, question: set[str]) -> QueryPath:
    """The oracle's path: components that the question does not use are left blank."""
    used = zip(path.components, involvement(path, question), strict=True)
    return QueryPath([part if keep else Component("", (), ()) for part, keep in used])


def style_of(window: Window, question: list[str]) -> tuple[int, int]:
    """How much of the question is copied (1 to 4), and whether it is full for its sentence (1, 2).

    People ask about one answer in many ways. Told which way, the model need not hedge between
    them, and decoding can ask for the one that suits users. The tag is `copied + 5 * full`, where
    0 in either place means "not told".
    """
    source = set(window.tokens.words)
    share = sum(word in source for word in question) / len(question)
    full = len(question) >= min(11, 2 + (len(window.sentence) - len(window.answer)) / 2)
    return 1 + sum(share >= limit for limit in _COPY_SHARES), 1 + full


def make_batch(
    config: ModelConfig, examples: Sequence[Example], rng: random.Random | None = None
) -> dict[str, torch.Tensor]:
    """With `rng`, paths and styles are drawn for training; without, they are as users get them."""
    views = [
        example.views[-1 if rng is None or rng.random() < config.automatic_paths else 0]
        for example in examples
    ]
    arrays = collate([view.features for view in views])
    if rng and "style" in config.features.tags:
        styles = [_drawn_style(example, rng) for example in examples]
        arrays["tags"][..., config.features.tags.index("style")] = np.array(styles)[:, None]
    arrays["involved"] = padded([view.involved for view in views])
    arrays["targets"] = padded([example.targets for example in examples])
    arrays["question"] = padded([example.question for example in examples])
    arrays["question_lengths"] = np.array([len(e.targets) for e in examples], np.int32)
    return {name: torch.from_numpy(array) for name, array in arrays.items()}


def _drawn_style(example: Example, rng: random.Random) -> int:
    copied, full = (part if rng.random() > _STYLE_HIDDEN else 0 for part in example.style)
    return example.origin + copied + 5 * full
