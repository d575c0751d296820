import pytest

from qgrun.quiz.choices.vectors import WordVectors
from qgrun.quiz.definitions import Definitions

RIVERS = (
    "A *delta* is a fan of silt at the mouth of a river.",
    "A deep valley with steep walls of rock is called a *gorge*.",
    "The river forms a *meander*, a wide bend in a flat valley.",
    "A *levee* is a low bank that holds back floods.",
)


@pytest.fixture
def defined(read, pipeline):
    return lambda *texts: Definitions(read(*texts)[0], WordVectors.of(pipeline.bundle))


@pytest.mark.parametrize(
    "text",
    [
        "A *delta* is [a fan of silt at the mouth of a river].",
        "The term *delta* refers to [a fan of sand, silt and clay], and many are farmed.",
        "The river builds a *delta*, [a wide, flat fan of silt], where it meets the sea.",
        "The river builds a *delta*, which is [a fan of silt].",
        "The river builds a *delta* ([a fan of silt]) near the coast.",
        "The river ends in *distributaries*: [small channels that carry water to the sea].",
        "The river builds a *levee*, or dyke, [a low bank of silt].",
        "Geographers use the word *delta* for [a fan of silt].",
        "[A fan of silt at the mouth of a river] is known as a *delta*.",
        "[The point where a river begins] is its *source*.",
        "[A stream that joins a larger river] in this way is a *tributary*.",
        "The river builds [a wide fan of silt] called a *delta*.",
        "The river drops silt, [a fine soil that is carried by running water].",
    ],
)
def test_the_ways_to_define(defined, text):
    (found,) = defined(text.replace("[", "").replace("]", "")).all
    assert found.text == text[text.index("[") + 1 : text.index("]")]


@pytest.mark.parametrize(
    "text",
    [
        "A *delta* is not a fan of silt at the mouth of a river.",
        "A *delta* is another result of this slow process.",
        "A *delta* grows at the mouth of a slow river.",
        "In a *delta*, the river splits into many channels.",
        "The map shows a *delta*, a deep gorge and a wide lake.",
        "The point on the coast just beyond it is the *mouth*.",
        "She gave the oats to the horse, the hay to the cow and the corn to the hens.",
        "A bar is a long chain of small islands known as *cays*.",
        "Silt is a common example.",
    ],
)
def test_what_is_no_definition(defined, text):
    assert defined(text).all == []


def test_a_terms_wrong_choices_are_the_other_definitions(defined):
    found = defined(*RIVERS)
    delta, *others = found.all
    assert delta.meaning_question == 'What does the term "delta" refer to?'
    assert others[0].term_question == "What is the term for a deep valley with steep walls of rock?"
    assert sorted(found.choices(delta).wrong) == sorted(x.text.lower() for x in others)


def test_a_possessive_is_no_part_of_a_term(defined):
    (found,) = defined("The silt that a river carries is called *its load*.").all
    assert found.term.text == "load"


def test_a_plural_gets_plurals(defined):
    found = defined("*Rapids* are stretches of fast and broken water.", *RIVERS[1:])
    assert sorted(found.choices(found.all[0]).wrong) == [
        "deep valleys with steep walls of rock",
        "low banks that hold back floods",
        "wide bends in a flat valley",
    ]


@pytest.mark.parametrize(
    "texts",
    [RIVERS[:3], ("A *salt marsh* is a stretch of grass that salt water covers.", *RIVERS)],
    ids=["too few", "only the right one echoes the term"],
)
def test_no_choices_are_better_than_poor_ones(defined, texts):
    found = defined(*texts)
    assert found.choices(found.all[0]) is None
