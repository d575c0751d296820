"""Questions that have no choices yet, each with a guess at how good it is."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from qgrun.quiz.definitions import Definition
from qgrun.quiz.gaps import as_blank, gap_answers
from qgrun.quiz.items import QuizItem
from qgrun.quiz.phrases import Phrase
from qgrun.quiz.selection import Candidate, Style
from qgrun.quiz.sentences import Sentences
from qgrun.quiz.wording import GENERAL_NOUNS, as_question, is_passing_date
from qgrun.results import Result

Rows = Mapping[str, dict[str, Any]]  # for each context, a row that says where it came from

# What stands for the model's confidence, in a question that the model did not write.
_SURENESS: dict[Style, float] = {"meaning": 0.9, "term": 0.9, "gap": 0.8}
_ASKING_WORTH = 0.1  # a question reads better than a gap, and leaves out what is beside the point
_ASKING_NOUN_WORTH = -0.05  # but about a noun, it often leaves out what the noun belongs to
_PLAINLY_DEFINED = 0.2  # what a definition adds to the worth of an unmarked noun
_REWORDED = 0.04  # the doubt about a definition that was made from a statement
_NO_KIND = 0.25  # and about "something that ..." as an answer, though it will do in a question
_OF_THE_MODELS_QUESTION = ("score", "uncertainty", "confidence", "path", "alternatives")


def from_model(result: Result, answer: Phrase) -> Candidate | None:
    """None if it is not good enough."""
    if result.warnings or (answer.head in GENERAL_NOUNS and len(answer.span) == 1):
        return None
    row = result.to_dict()
    if not (wording := as_question(row["question"], answer)):
        return None
    item = QuizItem(wording.text, row["answer"], (), answer.sentence.text, row)
    worth = _worth(answer) + (_ASKING_NOUN_WORTH if answer.form == "noun" else _ASKING_WORTH)
    return Candidate(item, answer, (result.confidence or 0) + worth - wording.doubt)


def from_gaps(sentences: Sentences, rows: Rows) -> Iterator[Candidate]:
    for sentence in sentences.all:
        for answer in gap_answers(sentence) if sentence.context in rows else ():
            if wording := as_blank(answer, sentences.before(sentence)):
                yield _written("gap", wording.text, answer, rows, wording.doubt)


def from_definition(definition: Definition, rows: Rows) -> tuple[Candidate, Candidate]:
    """One asks for the meaning, and the other for the term."""
    term = definition.term
    doubt, worth = 0.15 * definition.is_vague, 0 if term.is_term else _PLAINLY_DEFINED
    if not definition.is_quoted:
        doubt += _REWORDED
    source = definition.wording.sentence
    first, last = sorted((source, term.sentence), key=lambda sentence: sentence.number)
    feedback = source.context[first.tokens.starts[0] : last.tokens.ends[-1]]
    as_answer = doubt + _NO_KIND if definition.names_no_kind else doubt
    meaning = _written("meaning", definition.meaning_question, term, rows, as_answer - worth)
    naming = _written("term", definition.term_question, term, rows, 2 * doubt - worth)
    start = source.tokens.starts[definition.wording.span.start] if definition.is_quoted else None
    row = meaning.item.extra | {"answer_start": start}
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
        return -0.15 if is_passing_date(answer) else 0.1
    if answer.form == "number":
        return -0.05 if len(answer.span) > 1 else -0.1
    if answer.entity == "PERSON":
        return 0.1 if len(answer.span) > 1 else 0
    return -0.12 if answer.form == "name" else -0.2 if answer.form == "noun" else -0.25
