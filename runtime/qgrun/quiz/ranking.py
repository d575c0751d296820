"""How likely a multiple-choice item is to need no edit.

It is a logistic regression (ranking.json, made by `python -m benchmarks.quiz.ranking`) over
measures of the question, of its definition and of its choices. Each measure has one weight for all
items, and another for those of each style.
"""

import math
import re
from collections.abc import Iterator, Mapping
from functools import cache
from pathlib import Path

import msgspec

from qgrun.quiz.choices.glossary import Listing
from qgrun.quiz.choices.matching import Choices
from qgrun.quiz.choices.sorts import is_tangible, only_sort
from qgrun.quiz.choices.vectors import WordVectors
from qgrun.quiz.definitions import Definition
from qgrun.quiz.references import bare_definites, presuming
from qgrun.quiz.selection import Candidate
from qgrun.quiz.wording import (
    is_landmark,
    is_loose_date,
    is_passing_date,
    is_supposing,
    telling_stems,
)
from qgrun.quiz.words import hints_at, singular, stems_of, words_of

WEIGHTS_FILE = Path(__file__).with_name("ranking.json")

Measures = Mapping[str, float]

_PRONOUN = re.compile(r"\b(?:it|its|they|them|their|he|she|his|her|one|you|your)\b", re.I)


def chance_of(measures: Measures) -> float:
    weights = _weights()
    odds = sum(weights.get(name, 0) * value for name, value in measures.items())
    return 0.5 + 0.5 * math.tanh(odds / 2)


def measures_of(
    draft: Candidate,
    choices: Choices,
    definition: Definition | None,
    listing: Listing,
    vectors: WordVectors,
) -> Measures:
    """`definition` and `listing` are those of the answer's term."""
    found = {
        **dict(_of_answer(draft)),
        **dict(_of_telling(draft)),
        **dict(_of_guessing(draft, choices, vectors)),
        **choices.measures,
        "fit": choices.fit,
    }
    if (agreement := listing.agreement(_telling(draft), vectors)) is not None:
        found |= {"listed": 1, "agreement": 4 * (agreement - 0.6), "disagrees": agreement < 0.4}
    if definition and draft.style in ("meaning", "term"):
        found |= _of_definition(definition)
    elif definition:
        found["defined"] = definition.chance
    group = draft.style if draft.answer.is_term or draft.style != "gap" else "plain gap"
    return {name: float(x) for key, x in found.items() for name in (key, f"{group}: {key}")}


def _of_answer(draft: Candidate) -> Iterator[tuple[str, float]]:
    answer = draft.answer
    yield from (("any", 1), ("merit", draft.merit), (f"a {answer.form}", 1))
    yield from (("a term", answer.is_term), ("a year", answer.is_year))
    yield "a person", answer.entity == "PERSON" and not answer.is_term
    yield "a landmark", is_landmark(answer) and not answer.is_term
    yield "a year among years", answer.is_year and bool(re.search(r"\d{3}", draft.item.question))
    yield "a plain noun", answer.form == "noun" and not answer.is_term
    yield "a measure", answer.form == "number" and not answer.is_year
    yield "supposed", is_supposing(answer.sentence) and not answer.is_term
    yield "a detail of the present", "VBD" not in answer.sentence.labels.tag and not answer.is_term
    yield "a loose date", answer.is_year and (is_loose_date(answer) or is_passing_date(answer))
    yield from draft.measures.items()
    yield "confidence", 4 * (draft.item.extra.get("confidence", 0.75) - 0.75)
    yield "an adjective", answer.is_adjective
    yield "several words", len(answer.span) > 1
    yield "a noun of known sort", bool(only_sort(answer.head))
    yield "a tangible noun", is_tangible(answer.head)


def _telling(draft: Candidate) -> str:
    """The text that must be understood without the passage."""
    return draft.item.answer if draft.style == "meaning" else draft.item.question


def _of_telling(draft: Candidate) -> Iterator[tuple[str, float]]:
    text, sentence = _telling(draft), draft.answer.sentence
    yield "length", math.log(len(text.split())) - 2
    yield "says little", max(5 - len(telling_stems(text)), 0) / 2
    yield "presumes", 3 * presuming(text, sentence)
    definites = bare_definites(text, sentence)
    yield "bare definites", min(len(definites), 2)
    yield "a bare subject", any(is_subject for _, is_subject in definites)
    yield "a pronoun", bool(_PRONOUN.search(text))
    yield "commas", min(text.count(","), 3) / 2
    yield "sentences", len(re.findall(r"\. [A-Z_]", text))
    yield "names", bool(re.search(r" [A-Z][a-z]", text))
    yield "hints", hints_at(draft.answer.text, stems_of(text))


def _of_guessing(
    draft: Candidate, choices: Choices, vectors: WordVectors
) -> Iterator[tuple[str, float]]:
    """How far the right choice is the nearest to the question, for one who knows only the words."""
    asked = draft.answer.text if draft.style == "meaning" else draft.item.question
    question, right, *wrong = map(vectors.of_text, (asked, choices.answer, *choices.wrong))
    nearness = [float(x @ question) for x in wrong]
    yield "lead over the nearest", 4 * (float(right @ question) - max(nearness))
    yield "lead over the farthest", 4 * (float(right @ question) - min(nearness))
    yield "least likeness", 2 * min(float(x @ right) for x in wrong)
    heads = [singular(words_of(x)[-1]) for x in (choices.answer, *choices.wrong) if words_of(x)]
    yield "shared heads", (heads.count(heads[0]) - 1) / 2
    yield "one odd head", heads.count(heads[0]) == len(heads) - 1
    sizes = [len(x.split()) for x in choices.wrong]
    yield "odd in length", not min(sizes) <= len(choices.answer.split()) <= max(sizes)


def _of_definition(definition: Definition) -> Measures:
    wording = definition.wording
    return {
        "chance": definition.chance,
        "doubtful": definition.chance < 0.4,
        "certain": definition.chance > 0.97,
        "quoted": definition.is_quoted,
        "a statement": definition.is_statement,
        "an event": definition.is_event,
        "of no kind": definition.names_no_kind,
        "of a guessed kind": definition.is_guess,
        "from another sentence": wording.sentence is not definition.term.sentence,
        "in the past": "VBD" in wording.sentence.labels.tag[wording.span.start : wording.span.stop],
        "brief": definition.is_brief,
        "a rare term": definition.is_rare,
        "sure of its sort": float(definition.sort.max()),
    }


@cache
def _weights() -> dict[str, float]:
    return msgspec.json.decode(WEIGHTS_FILE.read_bytes(), type=dict[str, float])
