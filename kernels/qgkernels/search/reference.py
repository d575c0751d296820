"""Each operation in NumPy: the definition that the C++ and CUDA versions must match."""

from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from qgkernels.search.beams import (
    END,
    FREE,
    MIN_PROBABILITY,
    MIN_UNCERTAINTY,
    OPERATIONS,
    PAD,
    UNKNOWN,
    Beams,
    Rules,
    SearchConfig,
)
from qgkernels.search.sampling import sample

Floats = NDArray[np.float32]
Live = NDArray[np.intp]  # the rows that are not done


def bind(
    beams: Beams[NDArray[Any]], operations: tuple[str, ...] = OPERATIONS
) -> Callable[[int], None]:
    """A function that runs `operations`, in order, on a number of leading rows."""
    arrays = SimpleNamespace(**beams.arrays)

    def run(rows: int) -> None:
        arrays.rules = Rules.unpacked(beams.arrays["rules"])
        for name in operations:
            if (live := np.flatnonzero(arrays.done[:rows] == 0)).size:
                globals()[name](arrays, beams.config, live)

    return run


def copy_distribution(a: SimpleNamespace, config: SearchConfig, live: Live) -> None:
    """Turn the attention over positions into a distribution over words (EAN equation 22).

    A word's probability is kept at its first position. The entropy is divided by the log of the
    number of distinct words, so that it runs from 0 to 1.
    """
    copy = _by_word(a, live, a.attention[live], np.maximum if config.maxout else np.add)
    if config.maxout:
        copy /= copy.sum(-1, keepdims=True)
    distinct = _is_first(a, live).sum(-1)
    entropy = -(copy * np.log(np.maximum(copy, MIN_PROBABILITY))).sum(-1)
    a.copy[live] = copy
    scale = np.where(distinct > 1, 1 / np.log(np.maximum(distinct, 2)), 0)
    a.copy_entropy[live] = entropy * scale[:, None]


def vocabulary_stats(a: SimpleNamespace, config: SearchConfig, live: Live) -> None:
    """Find the log of the softmax's denominator, and the softmax's entropy divided by log V."""
    logits = a.logits[live].astype(np.float32, copy=False)
    largest = logits.max(-1)
    shifted = logits - largest[..., None]
    weights = np.exp(shifted)
    total = weights.sum(-1)
    a.normaliser[live] = largest + np.log(total)
    entropy = np.log(total) - (weights * shifted).sum(-1) / total
    a.vocabulary_entropy[live] = entropy / np.log(config.vocabulary)


def word_coverage(a: SimpleNamespace, config: SearchConfig, live: Live) -> None:
    """Measure how much of this step's attention goes to words that have had attention already.

    That is the overlap (EAN equations 26 and 27). Then add this step's attention to the coverage,
    for the hypothesis's children to inherit.
    """
    coverage = a.coverage[live, : config.width]
    a.overlap[live] = np.minimum(a.copy[live], _by_word(a, live, coverage, np.add)).sum(-1)
    a.next_coverage[live] = coverage + a.attention[live]


def find_bans(a: SimpleNamespace, config: SearchConfig, live: Live) -> None:
    """List the words that would repeat an n-gram, or would finish writing out the answer.

    Place i can only ban the word that was written at step i, and the last place is for the answer.
    A place that bans nothing holds -1.
    """
    a.past[live] = a.history[live, : config.width]
    a.bans[live] = -1
    for b in live:
        steps, past, ngram = a.steps[b], a.past[b], a.rules.ngram
        if 0 < ngram <= steps:
            grams = np.lib.stride_tricks.sliding_window_view(past[:, :steps], ngram, 1)
            same = (grams[..., :-1] == past[:, None, steps - ngram + 1 : steps]).all(-1)
            a.bans[b, :, ngram - 1 : steps] = np.where(same, grams[..., -1], -1)
        phrase = a.source_ids[b, slice(*a.giveaway[b])]
        if 0 < len(phrase) <= steps + 1:
            begun = (past[:, steps + 1 - len(phrase) : steps] == phrase[:-1]).all(-1)
            a.bans[b, :, -1] = np.where(begun, phrase[-1], -1)


def top_candidates(a: SimpleNamespace, config: SearchConfig, live: Live) -> None:
    """List the words that may follow each hypothesis, most probable first.

    They are the 2K most probable of the allowed words, with ties going to the lower id. When
    sampling, they are the words that were drawn. A forced word is the only candidate, whether it is
    allowed or not. Unused places hold -1, with a log probability of minus infinity.
    """
    mixture = _mixture(a, config, live)
    forced = a.forced[live, a.steps[live]]
    (held,) = np.nonzero(forced != FREE)
    scored = forced[held]
    if not config.copies:
        scored = np.where(scored < config.vocabulary, scored, UNKNOWN)
    forced_probs = mixture[held, :, scored]

    _rule_out(mixture, a, config, live)
    if config.samples:
        best = _sampled(mixture, a, config, live)
    else:
        best = _most_probable(mixture, 2 * config.beam)
    probs = np.take_along_axis(mixture, best, -1)
    if not config.copies:
        real = np.arange(config.source) < a.lengths[live][:, None, None]
        attended = np.where(real, a.attention[live], -1).argmax(-1)
        best = np.where(best == UNKNOWN, config.vocabulary + attended[..., None], best)

    probs[held] = -1
    best[held, :, 0], probs[held, :, 0] = forced[held, None], forced_probs
    a.candidates[live] = np.where(probs < 0, -1, best)
    logs = np.log(np.maximum(probs, MIN_PROBABILITY))
    a.log_probabilities[live] = np.where(probs < 0, -np.inf, logs)


def select_beams(a: SimpleNamespace, config: SearchConfig, live: Live) -> None:
    """Score every candidate, and choose the hypotheses that finish and those that go on.

    A score is the mean log probability of the words, weighted by 1 - beta, plus the log of one over
    their mean uncertainty, weighted by beta (EAN equations 29 and 30), less the coverage penalty
    times the mean overlap. An end token finishes its hypothesis if it ranks among the best K
    candidates. The best K candidates that are not end tokens go on to the next step. If there are
    fewer, each empty place gets PAD and a log probability of minus infinity.
    """
    for b in live:
        gate, length = a.gate[b], np.float32(a.steps[b] + 1)
        logs, uncertainties, overlaps = a.totals[b, : config.width].T
        uncertainties = (
            uncertainties + (1 - gate) * a.vocabulary_entropy[b] + gate * a.copy_entropy[b]
        )
        overlaps = overlaps + a.overlap[b]
        logs = logs[:, None] + a.log_probabilities[b]
        shared = -a.rules.beta * np.log(np.maximum(uncertainties / length, MIN_UNCERTAINTY))
        shared -= a.rules.coverage_penalty * overlaps / length
        scores = (1 - a.rules.beta) * logs / length + shared[:, None]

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
        a.done[b] = not kept or a.finished[b] >= a.rules.quota


def reorder(a: SimpleNamespace, config: SearchConfig, live: Live) -> None:
    """Give each surviving hypothesis its parent's state, coverage and words, and its new word."""
    parents = live[:, None], a.parents[live]
    a.state[live] = a.next_state[parents]
    a.coverage[live] = a.next_coverage[parents]
    a.history[live] = a.past[parents]
    a.history[live, :, a.steps[live] - 1] = a.tokens[live]


def _mixture(a: SimpleNamespace, config: SearchConfig, live: Live) -> Floats:
    """Each id's probability of being generated or copied (EAN equation 23).

    An id that stands for no word gets -1. So does a spare last column, which the id -1 indexes.
    """
    size = config.vocabulary
    gate = a.gate[live][..., None]
    columns = max(size + config.source, 2 * config.beam) + 1
    mixture = np.full((len(live), config.width, columns), -1, np.float32)
    mixture[..., :size] = (1 - gate) * np.exp(a.logits[live] - a.normaliser[live][..., None])
    if config.copies:
        row, place = np.nonzero(_is_first(a, live))
        ids = a.source_ids[live[row], place]
        generated = np.maximum(mixture[row, :, ids], 0)
        mixture[row, :, ids] = generated + gate[row, :, 0] * a.copy[live[row], :, place]
    return mixture


def _rule_out(mixture: Floats, a: SimpleNamespace, config: SearchConfig, live: Live) -> None:
    """Give -1 to each word that is banned or out of place.

    A question starts with an opener, cannot end before `min_length`, and must end at `max_length`.
    """
    steps = a.steps[live][:, None, None]
    every = np.arange(mixture.shape[-1])
    low = np.where(steps < a.rules.min_length, END + 1, END)
    high = np.where(steps < config.max_length, len(every), END + 1)
    low = np.where(steps == 0, config.openers, low)
    high = np.where(steps == 0, config.vocabulary, high)
    np.copyto(mixture, -1, where=(every < low) | (every >= high))
    np.put_along_axis(mixture, a.bans[live], -1, -1)
    if config.copies:
        mixture[..., UNKNOWN] = -1


def _most_probable(mixture: Floats, count: int) -> NDArray[np.intp]:
    # One integer key orders by probability and then by id.
    keys = (mixture.view(np.int32).astype(np.int64) << 32) - np.arange(mixture.shape[-1])
    best = np.argpartition(-keys, count - 1)[..., :count]
    return np.take_along_axis(best, np.argsort(-np.take_along_axis(keys, best, -1)), -1)


def _sampled(
    mixture: Floats, a: SimpleNamespace, config: SearchConfig, live: Live
) -> NDArray[np.intp]:
    """Each hypothesis draws one word. At the first step that is not forced there is only one
    hypothesis, and it draws K words to fill the beam."""
    best = np.full((len(live), config.width, 2 * config.beam), -1)
    for row, b in enumerate(live):
        step = int(a.steps[b])
        draws = config.beam if step == 0 or a.forced[b, step - 1] != FREE else 1
        for k in np.flatnonzero(a.tokens[b, : config.width] != PAD):
            drawn = sample(mixture[row, k], a.rules, a.seeds[b], step, np.arange(k, k + draws))
            best[row, k, : len(drawn)] = drawn
    return best


def _finish(a: SimpleNamespace, b: int, parent: int, scores: tuple[float, float]) -> None:
    """Insert a finished hypothesis among its example's best, after any with the same score."""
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
