"""Wording an answer's hypotheses, and letting the critic choose among them."""

from collections.abc import Container

from msgspec import Struct

from qgrun.decoding.alternatives import gist
from qgrun.decoding.job import Job
from qgrun.decoding.search import Hypothesis, SearchResult
from qgrun.options import Options
from qgrun.results import Alternative
from qgrun.text.features.vocabulary import Vocabulary
from qgrun.text.wording.critic import model_traits, shipped_critic
from qgrun.text.wording.readable import readable, with_setting_first, with_who_for_people
from qgrun.text.wording.spelling import spell

DIGITS = 4
# Above these confidences, the later hypotheses are not worth the time that it takes to read them.
_ENOUGH_IF_PICKED, _ENOUGH_IF_GIVEN = 0.8, 0.1
_MARGIN = 0.1  # by which a later hypothesis must beat an earlier one


class Rated(Struct, frozen=True):
    hypothesis: Hypothesis
    question: Alternative
    confidence: float
    forms: set[str]
    names_end: bool  # whether it holds the end that the record asked for, if any


class Rater:
    def __init__(self, vocabulary: Vocabulary, common: Container[str]) -> None:
        self._vocabulary, self._common = vocabulary, common

    def __call__(self, job: Job, found: SearchResult, options: Options) -> list[Rated]:
        """Up to `n_best` distinct questions: the chosen one, then the others by their scores."""
        choices = len(found.hypotheses) if job.end else min(options.rerank, options.beam)
        enough = _ENOUGH_IF_GIVEN if job.answer.odds is None else _ENOUGH_IF_PICKED
        rated: dict[str, Rated] = {}
        best: Rated | None = None
        for n, hypothesis in enumerate(found.hypotheses):
            is_settled = (
                best and best.names_end and (n >= options.rerank or best.confidence > enough)
            )
            if len(rated) >= options.n_best and (is_settled or n >= choices):
                break
            item = self._rated(job, hypothesis, options)
            if options.n_best == 1 and not n and item.names_end and item.confidence > enough:
                return [item]
            if rated.setdefault(gist(item.question.question), item) is not item:
                continue
            if best is None or (not is_settled and n < choices and _beats(item, best)):
                best = item
        assert best is not None
        return [best, *(item for item in rated.values() if item is not best)][: options.n_best]

    def _rated(self, job: Job, hypothesis: Hypothesis, options: Options) -> Rated:
        words = spell(hypothesis.ids, job.window, self._vocabulary)
        is_mendable = job.is_taught and not job.features.forced
        if is_mendable:
            words = with_who_for_people(words, job.window)
        traits = model_traits(
            hypothesis.score, hypothesis.uncertainty, options.beta, job.is_taught, job.answer.odds
        )
        confidence = shipped_critic()(words, job.window, self._common, traits)
        figures = (hypothesis.score, hypothesis.uncertainty, confidence)
        score, uncertainty, usable = (round(x, DIGITS) for x in figures)
        forms = {word.form for word in words}
        if is_mendable:
            words = with_setting_first(words, job.window)
        text = job.question or readable(words, job.window)
        question = Alternative(text, score, uncertainty, usable)
        return Rated(hypothesis, question, usable, forms, forms.issuperset(job.end))


def _beats(item: Rated, best: Rated) -> bool:
    if item.names_end != best.names_end:
        return item.names_end
    return item.confidence > best.confidence + _MARGIN
