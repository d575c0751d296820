"""Each operation in NumPy: the definition that the C++ and CUDA versions must match."""

from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from qgkernels.search.beams import (
    END,
    MIN_PROBABILITY,
    MIN_UNCERTAINTY,
    OPERATIONS,
    PAD,
    UNKNOWN,
    Beams,
    SearchConfig,
)

Floats = NDArray[np.float32]
Live = NDArray[np.intp]  # the rows that are not done


def bind(
    beams: Beams[NDArray[Any]], operations: tuple[str, ...] = OPERATIONS
) -> Callable[[int], None]:
    """A function that runs `operations`, in order, on a number of leading rows."""
    arrays = SimpleNamespace(**beams.arrays)

    def run(rows: int) -> None:
        for name in operations:
            if (live := np.flatnonzero(arrays.done[:rows] == 0)).size:
                globals()[name](arrays, beams.config, live)

    return run


def copy_distribution(a: SimpleNamespace, config: SearchConfig, live: Live) -> None:
    """EAN equation 22, kept at each word's first position, and its entropy over log |X|."""
    copy = _by_word(a, live, a.attention[live], np.maximum if config.maxout else np.add)
    if config.maxout:
        copy /= copy.sum(-1, keepdims=True)
    distinct = _is_first(a, live).sum(-1)
    entropy = -(copy * np.log(np.maximum(copy, MIN_PROBABILITY))).sum(-1)
    a.copy[live] = copy
    a.copy_entropy[live] = entropy * ((distinct > 1) / np.log(np.maximum(distinct, 2)))[:, None]


def vocabulary_stats(a: SimpleNamespace, config: SearchConfig, live: Live) -> None:
    """The log of the softmax's denominator, and the distribution's entropy over log V."""
    logits = a.logits[live].astype(np.float32, copy=False)
    largest = logits.max(-1)
    shifted = logits - largest[..., None]
    weights = np.exp(shifted)
    total = weights.sum(-1)
    a.normaliser[live] = largest + np.log(total)
    entropy = np.log(total) - (weights * shifted).sum(-1) / total
    a.vocabulary_entropy[live] = entropy / np.log(config.vocabulary)


def word_coverage(a: SimpleNamespace, config: SearchConfig, live: Live) -> None:
    """EAN equations 26 and 27, and the coverage that each hypothesis hands to its children."""
    coverage = a.coverage[live, : config.width]
    a.overlap[live] = np.minimum(a.copy[live], _by_word(a, live, coverage, np.add)).sum(-1)
    a.next_coverage[live] = coverage + a.attention[live]


def find_bans(a: SimpleNamespace, config: SearchConfig, live: Live) -> None:
    """Words that would repeat an n-gram or complete the giveaway; -1 in unused places.

    Place i bans the word that was written at i; the last place is the giveaway's.
    """
    a.past[live] = a.history[live, : config.width]
    a.bans[live] = -1
    for b in live:
        steps, past = a.steps[b], a.past[b]
        if 0 < config.ngram <= steps:
            grams = np.lib.stride_tricks.sliding_window_view(past[:, :steps], config.ngram, 1)
            same = (grams[..., :-1] == past[:, None, steps - config.ngram + 1 : steps]).all(-1)
            a.bans[b, :, config.ngram - 1 : steps] = np.where(same, grams[..., -1], -1)
        phrase = a.source_ids[b, slice(*a.giveaway[b])]
        if 0 < len(phrase) <= steps + 1:
            begun = (past[:, steps + 1 - len(phrase) : steps] == phrase[:-1]).all(-1)
            a.bans[b, :, -1] = np.where(begun, phrase[-1], -1)


def top_candidates(a: SimpleNamespace, config: SearchConfig, live: Live) -> None:
    """The 2K allowed words most probable under EAN equation 23; ties go to the lower id.

    If fewer are allowed, the rest are -1, with a log probability of minus infinity.
    """
    size, count = config.vocabulary, 2 * config.beam
    gate = a.gate[live][..., None]
    mixture = np.full(
        (len(live), config.width, max(size + config.source, count) + 1), -1, np.float32
    )
    mixture[..., :size] = (1 - gate) * np.exp(a.logits[live] - a.normaliser[live][..., None])
    if config.copies:
        row, place = np.nonzero(_is_first(a, live))
        ids = a.source_ids[live[row], place]
        generated = np.maximum(mixture[row, :, ids], 0)
        mixture[row, :, ids] = generated + gate[row, :, 0] * a.copy[live[row], :, place]
        mixture[..., UNKNOWN] = -1

    steps = a.steps[live][:, None, None]
    low = np.where(steps == 0, config.openers, np.where(steps < config.min_length, END + 1, END))
    high = np.where(
        steps == 0, size, np.where(steps < config.max_length, mixture.shape[-1], END + 1)
    )
    every = np.arange(mixture.shape[-1])
    np.copyto(mixture, -1, where=(every < low) | (every >= high))
    np.put_along_axis(mixture, a.bans[live], -1, -1)  # -1 hits the spare last column

    # One integer key orders by probability and then by id.
    keys = (mixture.view(np.int32).astype(np.int64) << 32) - every
    best = np.argpartition(-keys, count - 1)[..., :count]
    best = np.take_along_axis(best, np.argsort(-np.take_along_axis(keys, best, -1)), -1)
    probs = np.take_along_axis(mixture, best, -1)
    if not config.copies:
        real = np.arange(config.source) < a.lengths[live][:, None, None]
        attended = np.where(real, a.attention[live], -1).argmax(-1)
        best = np.where(best == UNKNOWN, size + attended[..., None], best)
    a.candidates[live] = np.where(probs < 0, -1, best)
    logs = np.log(np.maximum(probs, MIN_PROBABILITY))
    a.log_probabilities[live] = np.where(probs < 0, -np.inf, logs)


def select_beams(a: SimpleNamespace, config: SearchConfig, live: Live) -> None:
    """Rank by EAN equations 29 and 30. An end among the best K finishes; the best K others live.

    A place left empty gets PAD and a log probability of minus infinity.
    """
    for b in live:
        gate, length = a.gate[b], np.float32(a.steps[b] + 1)
        logs, uncertainties, overlaps = a.totals[b, : config.width].T
        uncertainties = (
            uncertainties + (1 - gate) * a.vocabulary_entropy[b] + gate * a.copy_entropy[b]
        )
        overlaps = overlaps + a.overlap[b]
        logs = logs[:, None] + a.log_probabilities[b]
        shared = -config.beta * np.log(np.maximum(uncertainties / length, MIN_UNCERTAINTY))
        shared -= config.coverage_penalty * overlaps / length
        scores = (1 - config.beta) * logs / length + shared[:, None]

        a.tokens[b], a.parents[b], a.totals[b] = PAD, 0, (-np.inf, 0, 0)
        kept = 0
        for rank, index in enumerate(np.argsort(-scores, None, "stable")[: 2 * config.beam]):
            parent, choice = divmod(index, 2 * config.beam)
            token, score = a.candidates[b, parent, choice], scores[parent, choice]
            if not score > -np.inf:
                break
            if token == END and rank < config.beam:
                _finish(a, b, parent, (score, uncertainties[parent] / length))
            elif token != END and kept < config.beam:
                a.tokens[b, kept], a.parents[b, kept] = token, parent
                a.totals[b, kept] = logs[parent, choice], uncertainties[parent], overlaps[parent]
                kept += 1
        a.steps[b] += 1
        a.done[b] = not kept or a.finished[b] >= config.quota


def reorder(a: SimpleNamespace, config: SearchConfig, live: Live) -> None:
    """Give each surviving hypothesis its parent's state, coverage and words, and its new word."""
    parents = live[:, None], a.parents[live]
    a.state[live] = a.next_state[parents]
    a.coverage[live] = a.next_coverage[parents]
    a.history[live] = a.past[parents]
    a.history[live, :, a.steps[live] - 1] = a.tokens[live]


def _finish(a: SimpleNamespace, b: int, parent: int, scores: tuple[float, float]) -> None:
    row, places = a.origin[b], a.best_lengths.shape[1]
    held = min(a.finished[b], places)
    place = np.count_nonzero(a.best_scores[row, :held, 0] >= scores[0])
    a.finished[b] += 1
    if place < places:
        new = a.past[b, parent], a.steps[b], scores
        for table, value in zip((a.best_tokens, a.best_lengths, a.best_scores), new, strict=True):
            table[row, place + 1 :] = table[row, place:-1].copy()
            table[row, place] = value


def _is_first(a: SimpleNamespace, live: Live) -> NDArray[np.bool_]:
    places = np.arange(a.first.shape[1])
    return np.asarray((a.first[live] == places) & (places < a.lengths[live][:, None]))


def _by_word(a: SimpleNamespace, live: Live, weights: Floats, combine: np.ufunc) -> Floats:
    row, place = np.nonzero(np.arange(a.first.shape[1]) < a.lengths[live][:, None])
    _, width, source = weights.shape
    cells = (row[:, None] * width + np.arange(width)) * source + a.first[live[row], place][:, None]
    result = np.zeros(weights.size, np.float32)
    combine.at(result, cells.ravel(), weights[row, :, place].ravel())
    return result.reshape(weights.shape)
