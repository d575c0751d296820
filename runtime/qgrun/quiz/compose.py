"""Making a quiz: ask about everything, word and furnish each question, and keep the best."""

import os
import random
import re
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
from qgrun.quiz.choices.matching import Choices
from qgrun.quiz.choices.vectors import WordVectors
from qgrun.quiz.definitions import Definitions
from qgrun.quiz.drafts import Rows, from_definition, from_gaps, from_model, in_view_of
from qgrun.quiz.formats import format_named, write_quiz
from qgrun.quiz.items import BLANK, QuizItem, answer_places, arranged
from qgrun.quiz.phrases import Phrase, phrase_at
from qgrun.quiz.selection import Candidate, select
from qgrun.quiz.sentences import Sentence, Sentences
from qgrun.quiz.words import indefinite
from qgrun.records import parse_record
from qgrun.results import Failure, Result

Kind = Literal["choice", "short", "blank"]

DEFAULT_QUESTIONS = 15
MAX_QUESTIONS = 1000

_USUAL_BAR = 0.5  # of confidence; lower than decode's, since the choices must be good too
_TYPED_WORDS = 4  # a longer answer could not be marked by comparing texts
_FIT_WORTH = 0.9  # of wrong choices, beside the confidence in the question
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
        return max(12 * self.count, 240)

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
    drafts, rows = list[Candidate](), {}
    for result, answer in _asked(pipeline, records, options, sentences, errors):
        rows[answer.sentence.context] = result.to_dict()
        if plan.kind != "blank" and (result.confidence or 0) >= options.min_confidence:
            drafts += filter(None, [from_model(result, answer)])
    if plan.kind != "short":
        drafts += from_gaps(sentences, rows)

    seed = changes.get("seed") or 0
    if plan.kind == "choice":
        vectors = WordVectors.of(pipeline.bundle)
        chosen = _chosen_with_choices(drafts, sentences, rows, vectors, plan, seed)
    else:
        typable = [draft for draft in in_view_of(sentences, drafts) if _is_typable(draft.answer)]
        chosen = select(_best(typable, plan.weighed), plan.count)
    chosen = [x for x in chosen if x.merit >= options.min_confidence / 3]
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


def _is_typable(answer: Phrase) -> bool:
    is_exact = answer.form in ("name", "noun") or (answer.form == "number" and answer.is_measure)
    return is_exact and len(answer.span) <= _TYPED_WORDS


def _best(candidates: Iterable[Candidate], count: int) -> list[Candidate]:
    return sorted(candidates, key=lambda candidate: -candidate.merit)[:count]


def _chosen_with_choices(
    drafts: list[Candidate],
    sentences: Sentences,
    rows: Rows,
    vectors: WordVectors,
    plan: Plan,
    seed: int,
) -> list[Candidate]:
    """The chosen questions get their choices a second time, each in view of those before it."""
    definitions = Definitions(sentences, vectors)
    distractors = Distractors(sentences, vectors, definitions)
    asked = [x for x in definitions.all if x.term.sentence.context in rows]
    asked += filter(None, [x.singular for x in asked])
    defined = {(x.term, x.text): x for x in asked}
    drafts = [*drafts, *(draft for x in asked for draft in from_definition(x, rows))]
    drafts = list(in_view_of(sentences, drafts))

    def furnished(draft: Candidate) -> Candidate | None:
        chance = random.Random(f"{seed} {draft.item.question}")
        if draft.style == "meaning":
            choices = definitions.choices(defined[draft.answer, draft.item.answer])
        else:
            choices = distractors(draft.answer, draft.item.question, chance)
        if choices is None:
            return None
        item = _with_choices(draft, choices, chance)
        merit = draft.merit - _FIT_WORTH * (1 - choices.fit)
        return replace(draft, item=item, merit=merit) if plan.allows(item) else None

    tried = ((furnished(draft), draft) for draft in _best(drafts, 3 * plan.weighed))
    draft_of = dict(islice(((x, draft) for x, draft in tried if x), plan.weighed))
    chosen = []
    for candidate in select(list(draft_of), plan.count):
        chosen.append(furnished(draft_of[candidate]) or candidate)
        user = definitions if candidate.style == "meaning" else distractors
        user.note_use(chosen[-1].item.choices[1:])
    return chosen


def _with_choices(draft: Candidate, choices: Choices, chance: random.Random) -> QuizItem:
    """The right choice comes first. It may have more or fewer opening words than the draft's."""
    item, question = draft.item, draft.item.question
    if draft.style != "meaning":
        item = replace(
            item, extra=item.extra | {"answer_start": draft.answer.end - len(choices.answer)}
        )
    texts = choices.answer, *chance.sample(choices.wrong, len(choices.wrong))
    if len(set(map(indefinite, texts))) > 1:
        question = re.sub(rf"\b([Aa])n? {BLANK}", rf"\1(n) {BLANK}", question)
    return replace(item, question=question, answer=choices.answer, choices=texts)
