"""Questions that have no choices yet, each with a guess at how good it is."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from qgrun.quiz.definitions import Definition
from qgrun.quiz.gaps import as_blank, gap_answers
from qgrun.quiz.items import QuizItem
from qgrun.quiz.phrases import Phrase
from qgrun.quiz.selection import Candidate, Style
from qgrun.quiz.sentences import Sentences
from qgrun.quiz.wording import (
    GENERAL_NOUNS,
    as_question,
    is_landmark,
    is_loose_date,
    is_passing_date,
)
from qgrun.quiz.words import stems_of
from qgrun.results import Failure, Result

Rows = Mapping[str, dict[str, Any]]  # for each context, a row that says where it came from

# The merit of each style, when nothing speaks against it.
_SURENESS: dict[Style, float] = {"meaning": 0.9, "term": 0.9, "gap": 0.82, "model": 0.87}
_CONFIDENCE_WORTH = 0.5  # of the model's confidence in its own question
_PLAINLY_DEFINED = 0.25  # what a definition adds to the worth of an unmarked noun
_REWORDED = 0.04  # the doubt about a definition that was made from a statement
_NAME_GAP = 0.07  # the doubt about a gap for a name, whose sentence is often an anecdote
_IN_PASSING = 0.22
_CENTRAL = 0.04  # the worth of a person who is named again, or of a fact about a term
_HISTORY = 0.6  # the share of a history's sentences that have a past tense
# Each rules out some of the people who are offered.
_GENDERED = re.compile(r"\b(?:he|him|his|she|her)\b")
_NATIONALITY = re.compile(r"\w [A-Z][a-z]+(?:ish|ese|[aeiou]an|can|man|ch|ek|iss) [a-z]")
_OF_THE_MODELS_QUESTION = ("score", "uncertainty", "confidence", "path", "alternatives")


@dataclass(frozen=True, slots=True)
class Drafts:
    """With the input that they were made from, and what could not be read of it."""

    all: list[Candidate] = field(default_factory=list)
    sentences: Sentences = field(default_factory=Sentences)
    rows: dict[str, dict[str, Any]] = field(default_factory=dict)
    errors: list[Failure] = field(default_factory=list)


def from_model(result: Result, answer: Phrase) -> Candidate | None:
    """None if it is not good enough."""
    if result.warnings or (answer.head in GENERAL_NOUNS and len(answer.span) == 1):
        return None
    row = result.to_dict()
    if not (wording := as_question(row["question"], answer)):
        return None
    item = QuizItem(wording.text, row["answer"], (), answer.sentence.text, row)
    doubt = wording.doubt + _CONFIDENCE_WORTH * (1 - (result.confidence or 0))
    doubt += 0.08 * (answer.form == "noun")  # it often leaves out what the noun belongs to
    return Candidate(item, answer, _SURENESS["model"] + _worth(answer) - doubt)


def from_gaps(sentences: Sentences, rows: Rows) -> Iterator[Candidate]:
    for sentence in sentences.all:
        for answer in gap_answers(sentence) if sentence.context in rows else ():
            if wording := as_blank(answer, sentences):
                doubt = wording.doubt + _NAME_GAP * (answer.form == "name" and not answer.is_term)
                yield _written("gap", wording.text, answer, rows, doubt)


def from_definition(definition: Definition, rows: Rows) -> tuple[Candidate, Candidate]:
    """One asks for the meaning, and the other for the term."""
    term = definition.term
    doubt, worth = 0.1 * definition.is_vague, 0 if term.is_term else _PLAINLY_DEFINED
    if not definition.is_quoted:
        doubt += _REWORDED + _IN_PASSING * definition.is_in_passing
    as_clue = 0.15 * (definition.is_brief or definition.is_wide) + 0.1 * definition.is_vague
    as_answer = 0.08 * (definition.wording.noun == "situation")
    source = definition.wording.sentence
    first, last = sorted((source, term.sentence), key=lambda sentence: sentence.number)
    feedback = source.context[first.tokens.starts[0] : last.tokens.ends[-1]]
    meaning = _written(
        "meaning", definition.meaning_question, term, rows, doubt + as_answer - worth
    )
    naming = _written("term", definition.term_question, term, rows, doubt + as_clue - worth)
    start = source.tokens.starts[definition.wording.span.start]
    is_exact = source.context.startswith(definition.text, start)
    row = meaning.item.extra | {"answer_start": start if is_exact else None}
    return (
        replace(
            meaning,
            item=replace(meaning.item, answer=definition.text, feedback=feedback, extra=row),
        ),
        replace(naming, item=replace(naming.item, feedback=feedback)),
    )


def _written(style: Style, question: str, answer: Phrase, rows: Rows, doubt: float) -> Candidate:
    sentence, start = answer.sentence, answer.start
    row = {k: x for k, x in rows[sentence.context].items() if k not in _OF_THE_MODELS_QUESTION}
    row |= {"answer_start": start, "question_id": f"{row['question_id']}-{style}-{start}"}
    item = QuizItem(question, answer.text, (), sentence.text, row)
    return Candidate(item, answer, _SURENESS[style] + _worth(answer) - doubt, style)


def _worth(answer: Phrase) -> float:
    """How likely a teacher is to want it asked, and to find that only one choice answers."""
    if answer.is_term:
        return 0.15
    if answer.is_year:
        return -0.3 if is_passing_date(answer) else -0.14 - 0.1 * is_loose_date(answer)
    if answer.form == "number":
        is_past = "VBD" in answer.sentence.labels.tag  # so that it is a detail, and not a rule
        return -0.18 - 0.12 * (len(answer.span) == 1) - 0.1 * is_past
    if answer.entity == "PERSON":
        return 0.05 * (len(answer.span) > 1) + 0.08 * is_landmark(answer) - 0.11
    return -0.25


def in_view_of(sentences: Sentences, drafts: Iterable[Candidate]) -> Iterator[Candidate]:
    """With the merit that depends on the rest of the input. A year is worth learning in a history,
    but elsewhere it mostly dates an anecdote."""
    sizes = Counter(x.section[0] for x in sentences.all)
    past = Counter(x.section[0] for x in sentences.all if "VBD" in x.labels.tag)
    openings = {x.section[0]: x for x in reversed(sentences.all)}  # mostly anecdotes
    terms = {stems_of(x.text_of(span)) for x in sentences.all for span in x.term_spans}
    with_terms = set[int]().union(*map(sentences.holding, terms))
    for draft in drafts:
        answer, question, gain = draft.answer, draft.item.question, 0.0
        source = answer.sentence.section[0]
        is_history = past[source] >= _HISTORY * sizes[source]
        is_opening = not answer.is_term and answer.sentence.context is openings[source].context
        is_beside_term = not answer.is_term and answer.sentence.number in with_terms
        if answer.is_year and not is_history:
            gain -= 0.04 if is_landmark(answer) else 0.12
        if answer.entity == "PERSON":
            gain -= 0.15 * sum(bool(x.search(question)) for x in (_GENDERED, _NATIONALITY))
            gain += _CENTRAL * (len(sentences.holding(stems_of(answer.head))) > 1)
        gain += _CENTRAL * is_beside_term
        gain -= 2 * _CENTRAL * is_opening
        measures = {
            "a year in a history": answer.is_year and is_history,
            "in the opening": is_opening,
            "beside a term": is_beside_term,
        }
        yield replace(draft, merit=draft.merit + gain, measures=measures)
