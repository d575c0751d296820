"""Making a quiz: ask about everything, word and furnish each question, and keep the best."""

import os
import warnings
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal, Unpack, get_args

from qgrun.decoding.pipeline import Pipeline, chunks
from qgrun.decoding.prepare import Prepared
from qgrun.errors import OptionError, QgError, quoted
from qgrun.generator import Generator, borrowed_pipeline
from qgrun.options import Changes, Options, check_number
from qgrun.quiz.drafts import Drafts, from_gaps, from_model, in_view_of
from qgrun.quiz.formats import format_named, write_quiz
from qgrun.quiz.furnishing import Furnisher
from qgrun.quiz.items import QuizItem, answer_places, arranged
from qgrun.quiz.phrases import Phrase, phrase_at
from qgrun.quiz.selection import best, select
from qgrun.quiz.sentences import Sentence, Sentences
from qgrun.records import parse_record
from qgrun.results import Failure, Result

Kind = Literal["choice", "short", "blank"]

DEFAULT_QUESTIONS = 15
MAX_QUESTIONS = 1000

_USUAL_BAR = 0.5  # of confidence; lower than decode's, since the choices must be good too
_TYPED_WORDS = 4  # a longer answer could not be marked by comparing texts
_NO_PROSE = ("no_answer_found", "no_question", "empty_context")  # a quiz just passes over these


@dataclass(frozen=True, slots=True)
class Quiz:
    """`errors` has an entry for each file or record that could not be read."""

    items: list[QuizItem]
    errors: list[Failure]

    def save(
        self, path: str | os.PathLike[str], *, to: str | None = None, title: str | None = None
    ) -> None:
        """The format follows from the extension, and the title from the name, unless given."""
        write_quiz(self.items, Path(path), to, title)


@dataclass(frozen=True, slots=True)
class Plan:
    count: int
    kind: Kind
    to: str | None

    def __post_init__(self) -> None:
        check_number("n", self.count, int, 1, MAX_QUESTIONS)
        if self.kind not in get_args(Kind):
            raise OptionError(f"kind is {quoted(self.kind)}; it must be choice, short or blank")
        if self.to and format_named(self.to).needs_choices and self.kind != "choice":
            raise OptionError(f"{self.to} takes only multiple choice, so kind must be choice")

    @property
    def weighed(self) -> int:
        """How many of the best candidates the quiz is chosen from."""
        return max(12 * self.count, 180)

    def allows(self, item: QuizItem) -> bool:
        return self.to is None or format_named(self.to).fault(item) is None


def make_quiz(
    generator: Generator,
    records: Iterable[Any],
    n: int = DEFAULT_QUESTIONS,
    *,
    kind: Kind = "choice",
    to: str | None = None,
    **options: Unpack[Changes],
) -> Quiz:
    """The best `n` questions about `records`, or fewer, with a warning, if there are not so many
    good ones. With `to`, every question keeps within that format's limits."""
    if isinstance(records, str | bytes | os.PathLike | Mapping):
        raise QgError('records must be a list of records, or read_documents("chapter.pdf")')
    plan = Plan(n, kind, to)
    with borrowed_pipeline(generator) as pipeline:
        return compose(pipeline, records, plan, options)


def drafted(pipeline: Pipeline, records: Iterable[object], plan: Plan, changes: Changes) -> Drafts:
    """The model's questions and the gaps."""
    options, drafts = _options(pipeline, changes), Drafts()
    for result, answer in _asked(pipeline, records, options, drafts.sentences, drafts.errors):
        drafts.rows[answer.sentence.context] = result.to_dict()
        if plan.kind != "blank" and (result.confidence or 0) >= options.min_confidence:
            drafts.all.extend(filter(None, [from_model(result, answer)]))
    if plan.kind != "short":
        drafts.all.extend(from_gaps(drafts.sentences, drafts.rows))
    return drafts


def compose(pipeline: Pipeline, records: Iterable[object], plan: Plan, changes: Changes) -> Quiz:
    drafts, seed = drafted(pipeline, records, plan, changes), changes.get("seed") or 0
    if plan.kind == "choice":
        furnisher = Furnisher(drafts, pipeline.bundle, seed, plan.allows)
        chosen = furnisher.chosen(plan.count, plan.weighed)
    else:
        typable = [x for x in in_view_of(drafts.sentences, drafts.all) if _is_typable(x.answer)]
        chosen = select(best(typable, plan.weighed), plan.count)
    least = _options(pipeline, changes).min_confidence / 3
    chosen = [x for x in chosen if x.merit >= least]
    if 0 < len(chosen) < plan.count:
        warnings.warn(
            f"found only {len(chosen)} good questions of the {plan.count} asked for; "
            "give more text, or lower --min-confidence",
            stacklevel=3,
        )
    items = [
        replace(x.item, choices=arranged(x.item.answer, x.item.choices[1:], place))
        for x, place in zip(chosen, answer_places(seed), strict=False)
    ]
    return Quiz(items, drafts.errors)


def _options(pipeline: Pipeline, changes: Changes) -> Options:
    bar = min(pipeline.options().min_confidence, _USUAL_BAR)
    given: dict[str, Any] = {name: x for name, x in changes.items() if x is not None}
    return pipeline.options(**{"max_answers": 10_000, "min_confidence": bar} | given)


def _asked(
    pipeline: Pipeline,
    records: Iterable[object],
    options: Options,
    sentences: Sentences,
    errors: list[Failure],
) -> Iterator[tuple[Result, Phrase]]:
    """Every question, with its answer's grammar. Fills `sentences` and `errors` on the way."""
    unfiltered, annotating = options.changed(min_confidence=0), options.changed(max_answers=1)
    known: dict[str, list[Sentence]] = {}
    for chunk in chunks(records):
        for (_, raw), results in zip(chunk, pipeline(chunk, unfiltered), strict=True):
            if results and (error := results[0].error):
                if error.code not in _NO_PROSE:
                    errors.append(error)
                continue
            record = parse_record(raw)
            if record.context not in known:
                (item,) = pipeline.prepare([{"context": record.context}], annotating)
                if not isinstance(item, Prepared):
                    continue
                source, section = (str(record.extra.get(x) or "") for x in ("source", "section"))
                terms = record.hints.terms
                known[record.context] = sentences.add(item.passage, (source, section), terms)
            for result in results:
                if answer := _answer_among(known[record.context], result):
                    yield result, answer


def _answer_among(sentences: list[Sentence], result: Result) -> Phrase | None:
    start = result.answer_start or 0
    end = start + len(result.answer or "")
    place = bisect_right(sentences, start, key=lambda sentence: sentence.tokens.starts[0]) - 1
    sentence = sentences[max(place, 0)]
    span = sentence.tokens_at(start, end)
    return phrase_at(sentence, span) if span and end <= sentence.tokens.ends[-1] else None


def _is_typable(answer: Phrase) -> bool:
    is_exact = answer.form in ("name", "noun") or (answer.form == "number" and answer.is_measure)
    return is_exact and len(answer.span) <= _TYPED_WORDS
