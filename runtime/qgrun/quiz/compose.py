"""Making a quiz: ask about everything, word and furnish each question, and keep the best."""

import os
import random
import warnings
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Any, Literal, Unpack, get_args

from qgrun.decoding.pipeline import Pipeline, chunks
from qgrun.decoding.prepare import Prepared
from qgrun.errors import OptionError, QgError, quoted
from qgrun.generator import Generator, borrowed_pipeline
from qgrun.options import Changes, Options, check_number
from qgrun.quiz.choices.distractors import Distractors
from qgrun.quiz.choices.kinds import kinds_of
from qgrun.quiz.choices.vectors import WordVectors
from qgrun.quiz.definitions import Definitions
from qgrun.quiz.formats import format_named, write_quiz
from qgrun.quiz.items import QuizItem, answer_places, arranged
from qgrun.quiz.phrases import Phrase, phrase_at
from qgrun.quiz.selection import Candidate, select
from qgrun.quiz.sentences import Sentence, Sentences
from qgrun.quiz.wording import GENERAL_NOUNS, as_blank, as_question
from qgrun.records import parse_record
from qgrun.results import Failure, Result

Kind = Literal["choice", "short", "blank"]

DEFAULT_QUESTIONS = 15
MAX_QUESTIONS = 1000

_USUAL_BAR = 0.5  # of confidence; lower than decode's, since the choices must be good too
_TYPED_WORDS = 4  # a longer answer could not be marked by comparing texts
# What is added to a question's confidence for its answer, and for the fit of its wrong choices.
_TERM_WORTH, _NAME_WORTH, _NOUN_WORTH = 0.25, 0.05, -0.25
_FIT_WORTH = 0.9
_DEFINITION_MERIT = 1.05  # a term's own question beats this only with sure wording and good choices
_OF_THE_MODELS_QUESTION = ("score", "uncertainty", "confidence", "path", "alternatives")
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
        return max(12 * self.count, 400)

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


def compose(pipeline: Pipeline, records: Iterable[object], plan: Plan, changes: Changes) -> Quiz:
    bar = min(pipeline.options().min_confidence, _USUAL_BAR)
    options = pipeline.options(**{"max_answers": 10_000, "min_confidence": bar} | _given(changes))
    sentences, errors = Sentences(), list[Failure]()
    drafts, rows = [], {}
    for result, answer in _asked(pipeline, records, options, sentences, errors):
        rows[answer.sentence.context] = result.to_dict()
        if draft := _drafted(result, answer, plan.kind, options.min_confidence):
            drafts.append(draft)
    drafts.sort(key=lambda draft: -draft.merit)

    seed = changes.get("seed") or 0
    if plan.kind == "choice":
        vectors = WordVectors.of(pipeline.bundle)
        defined = _definition_items(rows, Definitions(sentences, vectors), seed)
        chosen = _chosen_with_choices(drafts, defined, Distractors(sentences, vectors), plan, seed)
    else:
        chosen = select(drafts[: plan.weighed], plan.count)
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
    return Quiz(items, errors)


def _given(changes: Changes) -> dict[str, Any]:
    return {name: value for name, value in changes.items() if value is not None}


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


def _drafted(result: Result, answer: Phrase, kind: Kind, bar: float) -> Candidate | None:
    """A question with no choices yet. None if it is not good enough."""
    if result.warnings or (answer.head in GENERAL_NOUNS and len(answer.span) == 1):
        return None
    is_typable = answer.form in ("name", "noun") or (answer.form == "number" and answer.is_measure)
    if kind != "choice" and not (is_typable and len(answer.span) <= _TYPED_WORDS):
        return None
    row, confidence = result.to_dict(), result.confidence or 0
    if kind == "blank":
        wording = as_blank(answer)
        row = _without_models_fields(row)
        confidence /= 4  # the gap is not the model's question, so this only hints at its worth
    else:
        wording = as_question(row["question"], answer) if confidence >= bar else None
    if wording is None:
        return None
    item = QuizItem(wording.text, row["answer"], (), answer.sentence.text, row)
    if kind == "blank":
        item = _answering(item, answer.text, answer)
    return Candidate(item, answer, confidence + _worth(answer) - wording.doubt)


def _worth(answer: Phrase) -> float:
    """An everyday noun makes a weak question, which more than one choice tends to answer."""
    if answer.is_term:
        return _TERM_WORTH
    if answer.form == "name" or kinds_of(answer.text):
        return _NAME_WORTH
    return _NOUN_WORTH if answer.form in ("noun", "description") else 0


def _answering(item: QuizItem, text: str, answer: Phrase) -> QuizItem:
    """`text` is the answer with more or fewer of its opening words."""
    start = answer.start + len(answer.text) - len(text)
    return replace(item, answer=text, extra=item.extra | {"answer_start": start})


def _definition_items(
    rows: dict[str, dict[str, Any]], definitions: Definitions, seed: int
) -> list[Candidate]:
    """`rows` has a row that was decoded from each context, which says where that came from."""
    items = []
    for number, definition in enumerate(definitions.all):
        sentence = definition.term.sentence
        wrong = definitions.wrong(number, random.Random(f"{seed} {definition.text}"))
        if wrong and sentence.context in rows:
            row = _without_models_fields(rows[sentence.context]) | {
                "answer_start": definition.start
            }
            row["question_id"] = f"{row['question_id']}-{number + 1}"
            choices = definition.text, *wrong
            item = QuizItem(definition.question, definition.text, choices, sentence.text, row)
            items.append(Candidate(item, definition.term, _DEFINITION_MERIT))
    return items


def _without_models_fields(row: dict[str, Any]) -> dict[str, Any]:
    return {name: x for name, x in row.items() if name not in _OF_THE_MODELS_QUESTION}


def _chosen_with_choices(
    drafts: list[Candidate], ready: list[Candidate], distractors: Distractors, plan: Plan, seed: int
) -> list[Candidate]:
    """The chosen questions get their choices a second time, each in view of those before it."""

    def furnished(draft: Candidate) -> Candidate | None:
        chance = random.Random(f"{seed} {draft.item.question}")
        choices = distractors(draft.answer, draft.item.question, chance)
        if choices is None:
            return None
        wrong = chance.sample(choices.wrong, len(choices.wrong))
        item = _answering(draft.item, choices.answer, draft.answer)
        item = replace(item, choices=(choices.answer, *wrong))
        merit = draft.merit - _FIT_WORTH * (1 - choices.fit)
        return Candidate(item, draft.answer, merit) if plan.allows(item) else None

    candidates = islice(filter(None, map(furnished, drafts)), plan.weighed)
    chosen = []
    allowed = [candidate for candidate in ready if plan.allows(candidate.item)][: plan.weighed]
    for candidate in select([*candidates, *allowed], plan.count):
        chosen.append(candidate if candidate in allowed else furnished(candidate) or candidate)
        distractors.note_use(chosen[-1].item.choices[1:])
    return chosen
