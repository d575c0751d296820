"""From the search's hypotheses to results."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

from msgspec import Struct

from qgrun.decoding.job import Job
from qgrun.decoding.prepare import Prepared
from qgrun.decoding.rating import Rated, Rater
from qgrun.decoding.search import SearchResult
from qgrun.errors import RecordError, quoted
from qgrun.options import Options
from qgrun.results import Failure, PathPart, Result

SHORT_PASSAGE = 32  # tokens

_NEAR_DUPLICATE = 0.75  # the share of two questions' words that both hold
_ODDS_WEIGHT = 2  # of an answer's odds, beside those that its question is usable
_REPEAT_COST = 0.5  # in log odds, for each better question about the same sentence


class _Asked(Struct, frozen=True):
    job: Job
    found: SearchResult
    questions: list[Rated]


def failed(identifier: Any, error: RecordError) -> list[Result]:
    return [Result(id=identifier, error=Failure(error.code, error.message))]


def finish(
    item: Prepared,
    found: Sequence[SearchResult],
    identifier: Any,
    number: int,
    rater: Rater,
    options: Options,
) -> list[Result]:
    """A record's rows, in the order of their answers in the passage."""
    pairs = zip(item.jobs, found, strict=True)
    asked = [_Asked(job, f, rater(job, f, options)) for job, f in pairs if f.hypotheses]
    if not asked:
        return failed(identifier, RecordError("no_question", "the options rule out every question"))
    if item.answer is None:
        asked = _best_distinct(_passing(item, asked, options), options.max_answers)
    return [
        _result(item, one, identifier, f"{number}-{n}", options) for n, one in enumerate(asked, 1)
    ]


def _passing(item: Prepared, asked: list[_Asked], options: Options) -> list[_Asked]:
    if options.min_score is not None:
        asked = [one for one in asked if one.questions[0].question.score >= options.min_score]
    passing = [one for one in asked if one.questions[0].confidence >= options.min_confidence]
    if asked and not passing and options.keep_best and len(item.passage.tokens) <= SHORT_PASSAGE:
        return [max(asked, key=lambda one: one.questions[0].confidence)]
    return passing


def _best_distinct(asked: list[_Asked], count: int) -> list[_Asked]:
    """No two overlap in their answers, or are nearly the same question."""
    kept: list[_Asked] = []
    taken: set[int] = set()
    holding: dict[str, list[set[str]]] = defaultdict(list)  # the kept questions with each word
    for one in _best_first(asked):
        forms = one.questions[0].forms
        # A near duplicate lacks at most a quarter of these words, so it has one of the rarest.
        rarest = sorted(forms, key=lambda form: len(holding[form]))[: len(forms) // 4 + 1]
        others = (other for form in rarest for other in holding[form])
        if taken.isdisjoint(one.job.answer.tokens) and all(
            len(forms & other) < _NEAR_DUPLICATE * len(forms | other) for other in others
        ):
            kept.append(one)
            taken.update(one.job.answer.tokens)
            for form in forms:
                holding[form].append(forms)
        if len(kept) == count:
            break
    return sorted(kept, key=lambda one: one.job.answer.start)


def _best_first(asked: list[_Asked]) -> list[_Asked]:
    def merit(one: _Asked) -> float:
        usable = min(max(one.questions[0].confidence, 0.01), 0.99)
        return math.log(usable / (1 - usable)) + _ODDS_WEIGHT * (one.job.answer.odds or 0)

    earlier: Counter[int] = Counter()
    ranked = []
    for one in sorted(asked, key=merit, reverse=True):
        window = one.job.window
        sentence = window.tokens.starts[window.sentence.start]
        ranked.append((merit(one) - _REPEAT_COST * earlier[sentence], one))
        earlier[sentence] += 1
    return [one for _, one in sorted(ranked, key=lambda pair: -pair[0])]


def _result(
    item: Prepared, asked: _Asked, identifier: Any, question_id: str, options: Options
) -> Result:
    job, (best, *others) = asked.job, asked.questions
    warnings = list(job.warnings)
    if not job.question and len(best.hypothesis.ids) == options.max_length:
        warnings.append(f"the question was ended at max_length, {options.max_length} tokens")
    if item.answer is None and best.confidence < options.min_confidence:
        warnings.append("the question is below min_confidence, but is this short passage's best")
    parts = job.path.components if job.path else []
    if not best.names_end:
        warnings.append(f"the question does not name the path's end, {quoted(parts[-1].text)}")
    weights = asked.found.path_weights
    return Result(
        id=identifier,
        question_id=question_id,
        context=item.record.context,
        question=best.question.question,
        answer=item.record.context[job.answer.start : job.answer.end],
        answer_start=job.answer.start,
        score=best.question.score,
        uncertainty=best.question.uncertainty,
        confidence=best.confidence,
        path=tuple(
            PathPart(part.text, round(weights[n], 3) if weights else None)
            for n, part in enumerate(parts)
        ),
        alternatives=tuple(other.question for other in others),
        warnings=tuple(warnings),
        reference=item.record.reference,
        extra=item.record.extra,
        **item.record.shared_fields(),
    )
