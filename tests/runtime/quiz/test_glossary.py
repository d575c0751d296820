import random
import re

import pytest

from qgrun.quiz.choices.distractors import Distractors
from qgrun.quiz.choices.glossary import headwords_of, key_of, listing_of, sets
from qgrun.quiz.choices.meanings import Meanings
from qgrun.quiz.choices.vectors import WordVectors
from qgrun.quiz.definitions import Definitions

VEIN = (
    "Blood enters the heart by the *vena cava*, the largest vein in the body. Other vessels carry "
    "it to the organs, the head and the lungs."
)


@pytest.fixture(scope="module")
def vectors(pipeline):
    return WordVectors.of(pipeline.bundle)


def test_every_set_is_well_formed():
    for lines in sets():
        headwords = headwords_of(lines)
        assert len({x.member.text for x in headwords}) == len(headwords) >= 4, lines
        assert len({len(x.definitions) for x in headwords}) == 1, lines
        assert all(re.fullmatch(r"[^:|#]+(: [^|]+\|[ ,][^|]+)?", x) for x in lines.splitlines())


def test_a_term_is_found_in_either_number_and_with_its_abbreviation():
    assert key_of("Capillaries") == key_of("a capillary")
    assert key_of("gross domestic product (GDP)") == key_of("gross domestic product")


@pytest.mark.parametrize(
    ("text", "mate", "stranger"),
    [
        (
            "Blood is mostly *plasma*, a yellow liquid that carries red cells and salts.",
            "platelet",
            "gas",
        ),
        ("At very high temperatures, ions and free electrons form a *plasma*.", "gas", "platelet"),
    ],
)
def test_mates_are_of_the_inputs_sense(read, vectors, text, mate, stranger):
    sentences, find = read(text)
    mates = {x.member.text for x in listing_of(find("plasma"), sentences, vectors).mates}
    assert mate in mates and stranger not in mates


def test_a_term_in_a_sense_of_its_own_has_no_mates(read, vectors):
    sentences, find = read("The shop sells the *plasma*, a cheap kind of television.")
    assert listing_of(find("plasma"), sentences, vectors).mates == ()


def test_a_lone_term_gets_its_mates_and_their_meanings(read, vectors):
    sentences, find = read(VEIN)
    definitions = Definitions(sentences, vectors)
    (vein,) = definitions.all
    terms = Distractors(sentences, vectors, definitions)(
        find("vena cava"), vein.term_question, random.Random(0)
    )
    assert all(re.search("(artery|vein|aorta)$", x) for x in terms.wrong)
    meanings = Meanings(definitions, vectors)(vein)
    assert meanings.answer == "the largest vein in the body"
    assert set(meanings.wrong) <= {x for mate in vein.listing.mates for x in mate.definitions}


def test_the_inputs_own_terms_come_before_the_glossarys(read, vectors):
    other = "The *pulmonary artery* is the vessel that takes blood to the lungs."
    sentences, _ = read(VEIN, other)
    definitions = Definitions(sentences, vectors)
    wrong = Meanings(definitions, vectors)(definitions.all[0]).wrong
    assert "the vessel that takes blood to the lungs" in wrong
