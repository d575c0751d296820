"""From the search's hypotheses to results."""

from collections.abc import Sequence
from typing import Any

from qgrun.decoding.alternatives import gist
from qgrun.decoding.job import Job
from qgrun.decoding.prepare import Prepared
from qgrun.decoding.search import SearchResult
from qgrun.errors import RecordError
from qgrun.options import Options
from qgrun.results import Alternative, Failure, PathPart, Result
from qgrun.text.features.vocabulary import Vocabulary
from qgrun.text.wording.readable import readable
from qgrun.text.wording.spelling import spell

_DIGITS = 4
_NEAR_DUPLICATE = 0.75  # the share of two questions' words that both hold


def failed(identifier: Any, error: RecordError) -> list[Result]:
    return [Result(id=identifier, error=Failure(error.code, error.message))]


def finish(
    item: Prepared,
    found: Sequence[SearchResult],
    identifier: Any,
    number: int,
    vocabulary: Vocabulary,
    options: Options,
) -> list[Result]:
    """A record's rows, in the order of their answers in the passage."""
    asked = [(job, f) for job, f in zip(item.jobs, found, strict=True) if f.hypotheses]
    if not asked:
        return failed(identifier, RecordError("no_question", "the options rule out every question"))
    if item.answer is None:
        asked = _best_distinct(asked, vocabulary, options)
    return [
        _result(item, job, f, identifier, f"{number}-{n}", vocabulary, options)
        for n, (job, f) in enumerate(asked, 1)
    ]


def _best_distinct(
    asked: list[tuple[Job, SearchResult]], vocabulary: Vocabulary, options: Options
) -> list[tuple[Job, SearchResult]]:
    kept: list[tuple[Job, SearchResult, set[str]]] = []
    for job, found in sorted(asked, key=lambda x: -x[0].answer.odds - x[1].hypotheses[0].score):
        best = found.hypotheses[0]
        if options.min_score is not None and round(best.score, _DIGITS) < options.min_score:
            continue
        words = set(vocabulary.forms(best.ids, job.window.tokens.words))
        if all(len(words & other) < _NEAR_DUPLICATE * len(words | other) for *_, other in kept):
            kept.append((job, found, words))
        if len(kept) == options.max_answers:
            break
    return sorted(((job, found) for job, found, _ in kept), key=lambda x: x[0].answer.start)


def _result(
    item: Prepared,
    job: Job,
    found: SearchResult,
    identifier: Any,
    question_id: str,
    vocabulary: Vocabulary,
    options: Options,
) -> Result:
    questions: dict[str, Alternative] = {}
    for hypothesis in found.hypotheses:
        text = job.question or readable(spell(hypothesis.ids, job.window, vocabulary), job.window)
        scores = round(hypothesis.score, _DIGITS), round(hypothesis.uncertainty, _DIGITS)
        questions.setdefault(gist(text), Alternative(text, *scores))
    best, *others = questions.values()

    warnings = tuple(job.warnings)
    if not job.question and len(found.hypotheses[0].ids) == options.max_length:
        warnings += (f"the question was ended at max_length, {options.max_length} tokens",)
    parts = job.path.components if job.path else []
    weights = (
        [round(w, 3) for w in found.path_weights] if found.path_weights else [None] * len(parts)
    )
    return Result(
        id=identifier,
        question_id=question_id,
        context=item.record.context,
        question=best.question,
        answer=item.record.context[job.answer.start : job.answer.end],
        answer_start=job.answer.start,
        score=best.score,
        uncertainty=best.uncertainty,
        path=tuple(PathPart(part.text, w) for part, w in zip(parts, weights, strict=True)),
        alternatives=tuple(others[: options.n_best - 1]),
        warnings=warnings,
        reference=item.record.reference,
        extra=item.record.extra,
        **item.record.shared_fields(),
    )
