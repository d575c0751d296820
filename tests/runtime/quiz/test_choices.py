"""Wrong choices and wording, for questions that are given here and not generated."""

import random

import pytest

from qgrun.quiz.choices.distractors import Distractors
from qgrun.quiz.choices.kinds import all_kinds, name_key
from qgrun.quiz.choices.vectors import WordVectors
from qgrun.quiz.definitions import Definitions
from qgrun.quiz.items import QuizItem
from qgrun.quiz.selection import Candidate, select
from qgrun.quiz.wording import as_question

TERMS = (
    "The stirring of the mash is called *agitation*. The last stage is known as *distillation*. "
    "The removal of solids is called *clarification*."
)


@pytest.fixture
def choices(read, pipeline, no_glossary):
    def made(question, answer, *paragraphs):
        sentences, find = read(*paragraphs)
        vectors = WordVectors.of(pipeline.bundle)
        distractors = Distractors(sentences, vectors, Definitions(sentences, vectors))
        return distractors(find(answer), question, random.Random(0))

    return made


def test_a_term_gets_the_documents_other_terms_in_its_own_case(choices):
    text = "*Fortification* adds spirit to the wine."
    found = choices("What adds spirit to the wine?", "Fortification", text, TERMS)
    assert sorted(found.wrong) == ["Agitation", "Clarification", "Distillation"]


@pytest.mark.parametrize(
    "text",
    [
        "*Fortification* and *maturation* add strength to the wine.",
        "*Fortification* adds strength to the wine. It is also helped by *maturation*.",
        "*Fortification* adds strength to the wine. It is slow. *Maturation* adds strength too.",
        "*Fortification* adds strength to the wine. It is slow. *Maturation* is fortification.",
    ],
)
def test_what_the_document_makes_right_too_is_never_offered(choices, text):
    found = choices("What adds strength to the wine?", "Fortification", text, TERMS)
    assert sorted(found.wrong) == ["Agitation", "Clarification", "Distillation"]


def test_a_part_or_a_spelling_of_the_answer_is_never_offered(choices):
    text = "The miller relies on *cold pulverisation* for his finest flour."
    others = "Bakers speak of *pulverisation*. In America it is spelled *cold pulverization*."
    found = choices("What gives the finest flour?", "cold pulverisation", text, others, TERMS)
    assert sorted(found.wrong) == ["agitation", "clarification", "distillation"]


def test_a_listed_thing_gets_its_like_but_not_its_other_name(choices):
    text = "The finest tulips were grown in Holland."
    others = "Ships sailed to the Netherlands.", "The wool was sold in Spain."
    found = choices("In which country were the finest tulips grown?", "Holland", text, *others)
    (europe,) = (kind for kind in all_kinds() if kind.members[0].text == "France")
    assert set(found.wrong) <= {member.text for member in europe.members} - {"Netherlands"}
    assert "Spain" in found.wrong


def test_people_are_named_as_the_answer_is(choices):
    text = "The first telescope in the town was built by Kepler."
    found = choices("Who built the first telescope in the town?", "Kepler", text)
    assert all(name.istitle() and " " not in name for name in found.wrong)


def test_a_surname_is_not_offered_beside_its_first_name(choices):
    texts = "Johannes Kepler studied the planets.", "The telescope was built by Johannes in 1611."
    found = choices("Who built the telescope?", "Johannes", *reversed(texts))
    assert "Kepler" not in found.wrong


def test_common_words_are_alike_only_if_their_meanings_are(pipeline):
    vectors = WordVectors.of(pipeline.bundle)
    prevent, gain, dog, cat = (vectors.mean([word]) for word in ("prevent", "gain", "dog", "cat"))
    assert prevent @ gain < 0.6 < dog @ cat


def test_a_list_serves_in_the_plural_too(choices):
    text = "Food is broken down inside *lysosomes*. Proteins are built by a ribosome."
    found = choices("Food is broken down inside _____.", "lysosomes", text)
    assert set(found.wrong) <= {"mitochondria", "chloroplasts", "ribosomes", "vacuoles"}


def test_a_list_is_used_only_in_the_sense_that_the_document_has(choices):
    question, text = "A _____ is where soldiers sleep.", "A *base* is where soldiers sleep."
    assert choices(question, "base", text) is None
    question, text = "A _____ turns litmus blue.", "A *base* turns litmus blue."
    assert choices(question, "base", text, "An acid is sour.")


def test_the_subject_of_the_whole_document_is_too_easy_an_answer(choices):
    question, text = "Which country grew the finest tulips?", "France grew the finest tulips."
    assert choices(question, "France", text)
    assert choices(question, "France", text, *["France was rich."] * 4) is None


def test_a_place_is_not_offered_as_a_person(choices):
    texts = "The mill was built by Anna Lund.", "Karl Berg sold oats. Ships docked at Santa Rosa."
    found = choices("Who built the mill?", "Anna Lund", *texts)
    assert "Karl Berg" in found.wrong and "Santa Rosa" not in found.wrong


def test_a_purpose_gets_other_purposes(choices):
    texts = (
        "Sailors ate limes to prevent scurvy.",
        "They scrubbed the decks to remove salt.",
        "The captain raised more sail to gain speed.",
        "The surgeon burned tar to fight fever.",
        "The mate tied the barrels to secure cargo.",
        "The cook boiled the meat to kill germs.",
    )
    found = choices("Why did sailors eat limes?", "to prevent scurvy", *texts)
    assert all(x.startswith("to ") and f" {x}." in " ".join(texts[1:]) for x in found.wrong)


def test_an_early_year_gets_years(choices):
    found = choices("In what year did the army land?", "865", "In 865, a great army landed.")
    assert all(abs(int(year) - 865) < 120 for year in found.wrong)


def test_a_bound_is_dropped_since_it_would_make_other_numbers_right(choices):
    text = "The town had more than 40 mills."
    found = choices("How many mills did the town have?", "more than 40", text)
    assert found.answer == "40" and all(x.isdigit() for x in found.wrong)


@pytest.mark.parametrize(
    ("question", "answer", "text"),
    [
        ("What did the miller grind?", "acorns", "The miller ground acorns in bad years."),
        ("What turns the stones?", "The two wheels", "The two wheels turn the stones."),
        ("Which city grew the tulips?", "Spain", "The tulips were grown in Spain."),
    ],
)
def test_no_choices_are_better_than_poor_ones(choices, question, answer, text):
    assert choices(question, answer, text) is None


def test_a_term_gets_terms_of_its_own_sort_first(choices):
    texts = (
        "A *reeve* is an official who inspects the banks.",
        "A *bailiff* is an officer who collects rents. Clerks called *scriveners* wrote deeds.",
        "A *leat* is a channel that feeds a mill. A *quern* is a tool that grinds corn.",
        "A *hayward* is a servant who guards the hedges.",
    )
    found = choices("What is the term for an official who inspects the banks?", "reeve", *texts)
    assert not {"leat", "quern"} & set(found.wrong)


def test_the_class_that_holds_the_answer_is_never_offered(choices):
    texts = (
        "*Centrifugation* is a separation that spins the liquid very fast.",
        "Much of the work is *separation*.",
        TERMS,
    )
    found = choices("What spins the liquid very fast?", "Centrifugation", *texts)
    assert "Separation" not in found.wrong


def test_a_question_that_swaps_the_doer_and_the_done_is_doubted(read):
    _, find = read("The flood of spring revealed ancient *querns* under the river bank.")
    swapped, sound = (
        as_question(f"What {words} under the river bank?", find("querns"))
        for words in ("revealed the flood of spring", "did the flood of spring reveal")
    )
    assert swapped.doubt > sound.doubt + 0.2


def test_no_list_holds_one_thing_twice():
    for kind in all_kinds():
        names = [name for member in kind.members for name in member.names]
        assert len(names) == len(set(names)) >= 4
        assert all(name_key(member.text) in member.names for member in kind.members)


@pytest.mark.parametrize(
    ("question", "worded"),
    [
        (
            "What did the miller of Lund grind in winter?",
            "What did the miller of Lund grind in winter?",
        ),
        ("What did the miller grind?", "Old mills: What did the miller grind?"),
        ("What did he grind in winter?", None),
        ("What did this miller grind in winter?", None),
        ("What rye did the miller of Lund grind?", None),
        ("What did the miller of Lund not grind?", None),
    ],
)
def test_a_question_must_stand_alone(read, question, worded):
    _, find = read("In winter the miller of Lund would grind rye.", sections=["2.1 Old mills"])
    wording = as_question(question, find("rye"))
    assert (wording and wording.text) == worded


def test_a_question_must_ask_for_its_answers_sort(read):
    _, find = read("The Swedish miller Karl Lund built the first steam mill in 1854.")
    assert as_question("How many did Karl Lund build the first steam mill?", find("1854")) is None
    who, which = (
        as_question(f"{opening} built the first steam mill in 1854?", find("Karl Lund"))
        for opening in ("Who", "Which Swedish miller")
    )
    assert who.doubt < which.doubt


def test_selection_spreads_and_never_repeats_or_gives_away(read):
    first = "Lund built the mill in 1854. Berg bought the mill. The wheel was oak. Oak is hard."
    _, find = read(first, "The dam burst in 1901.", sections=["Mills", "Dams"])
    offered = [
        ("Who built the mill?", "Lund", 1.0),
        ("When was the mill finished?", "1854", 0.8),  # the same sentence
        ("Who bought the mill from Lund?", "Berg", 0.8),  # gives the first answer away
        ("What was the wheel made of?", "oak", 0.9),
        ("Which wood is hard?", "Oak", 0.89),  # the same answer
        ("When did the dam burst?", "1901", 0.88),
    ]
    candidates = [Candidate(QuizItem(q, a), find(a), merit) for q, a, merit in offered]
    assert [x.item.answer for x in select(candidates, 6)] == ["Lund", "oak", "1901"]
    assert [x.item.answer for x in select(candidates, 2)] == ["Lund", "1901"]


def test_an_answer_that_would_bar_many_questions_is_passed_over(read):
    _, find = read("Lund built a mill. Lund sold oats. Lund died in 1901. Lund wed Berg.")
    offered = [
        ("Who built a mill?", "Lund", 1.0),
        ("What did Lund sell?", "oats", 0.95),
        ("When did Lund die?", "1901", 0.95),
        ("Whom did Lund wed?", "Berg", 0.95),
    ]
    candidates = [Candidate(QuizItem(q, a), find(a), merit) for q, a, merit in offered]
    assert [x.item.answer for x in select(candidates, 3)] == ["oats", "1901", "Berg"]
