import random

import pytest

from qgrun.quiz.choices.vectors import WordVectors
from qgrun.quiz.definitions import Definitions
from qgrun.quiz.sentences import Sentences
from tests.support import annotated

MEANINGS = {
    "delta": (
        "A **delta** is a fan of silt at the mouth of a river.",
        "a fan of silt at the mouth of a river",
    ),
    "gorge": (
        "A deep valley with steep walls of rock is called a **gorge**.",
        "A deep valley with steep walls of rock",
    ),
    "meander": (
        "The river forms a **meander**, a wide bend in a flat valley.",
        "a wide bend in a flat valley",
    ),
    "levee": (
        "A **levee** is a low bank that holds back floods.",
        "a low bank that holds back floods",
    ),
}


@pytest.fixture
def defined(pipeline):
    def read(*texts):
        sentences = Sentences()
        for text in texts:
            sentences.add(annotated(pipeline, text), ("", ""), ())
        return Definitions(sentences, WordVectors.of(pipeline.bundle))

    return read


def test_a_terms_wrong_choices_are_the_other_definitions(defined):
    found = defined(*(text for text, _ in MEANINGS.values()))
    assert {x.term.text: x.text for x in found.all} == {term: x[1] for term, x in MEANINGS.items()}
    assert found.all[0].question == 'What does the term "delta" refer to?'
    others = [meaning.lower() for _, meaning in list(MEANINGS.values())[1:]]
    assert sorted(found.wrong(0, random.Random(0))) == sorted(others)


def test_too_few_definitions_give_no_item(defined):
    assert defined(MEANINGS["delta"][0], MEANINGS["levee"][0]).wrong(0, random.Random(0)) is None


@pytest.mark.parametrize(
    "text",
    [
        "A **delta** is not a fan of silt at the mouth of a river.",
        "A **delta** is another result of this slow process.",
        "A **delta** grows at the mouth of a slow river.",
    ],
)
def test_what_is_no_definition(defined, text):
    assert defined(text).all == []
