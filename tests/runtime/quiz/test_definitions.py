from types import SimpleNamespace

import pytest

from qgrun.quiz.choices.meanings import Meanings
from qgrun.quiz.choices.vectors import WordVectors
from qgrun.quiz.definitions import Definitions
from qgrun.quiz.drafts import from_definition

RIVERS = (
    "A *delta* is a fan of silt at the mouth of a river.",
    "A deep valley with steep walls of rock is called a *gorge*.",
    "The river forms a *meander*, a wide bend in a flat valley.",
    "A *levee* is a low bank that holds back floods.",
)


@pytest.fixture
def defined(read, pipeline, no_glossary):
    """With no glossary, so that the choices come from the texts alone."""
    vectors = WordVectors.of(pipeline.bundle)

    def made(*texts):
        found = Definitions(read(*texts)[0], vectors)
        return SimpleNamespace(all=found.all, choices=Meanings(found, vectors))

    return made


@pytest.mark.parametrize(
    "text",
    [
        "A *delta* is [a fan of silt at the mouth of a river].",
        "The term *delta* refers to [a fan of sand, silt and clay], and many are farmed.",
        "The river builds a *delta*, [a wide, flat fan of silt], where it meets the sea.",
        "A bar is a *shoal*, [a ridge of sand heaped by the tide].",
        "The *gradient* is [how steeply a river falls].",
        "The river builds a *delta*, which is [a fan of silt].",
        "The river builds a *delta* ([a fan of silt]) near the coast.",
        "The river ends in *distributaries*: [small channels that carry water to the sea].",
        "The river builds a *levee*, or dyke, [a low bank of silt].",
        "Geographers use the word *delta* for [a fan of silt].",
        "[A fan of silt at the mouth of a river] is known as a *delta*.",
        "[The point where a river begins] is its *source*.",
        "[A stream that joins a larger river] in this way is a *tributary*.",
        "The river builds [a wide fan of silt] called a *delta*.",
        "Geographers define a *delta* as [a fan of silt].",
        "Geographers call [the speed of the water] the *velocity*.",
        "[The depth of one river beside another] is its *rank*, and it often changes.",
        "[The loss of soil to floods], or *erosion*, has ruined many farms.",
        "Farmers welcome *silt*, [fine soil carried by running water].",
        "The river drops sand, leaving [long ridges] known as *bars*.",
        "Such [stranded boulders] are called *erratics*.",
        "The river builds a *delta*, [a wide fan of silt] beyond this point.",
        "A *delta* is [a fan of sand, silt, and clay].",
        "The river leaves [narrow ridges on the shore], known as *spits*.",
        "The river drops silt, [a fine soil that is carried by running water].",
    ],
)
def test_the_ways_to_define(defined, text):
    (found,) = defined(text.replace("[", "").replace("]", "")).all
    assert found.text.lower() == text[text.index("[") + 1 : text.index("]")].lower()


@pytest.mark.parametrize(
    "text",
    [
        "A *delta* is not a fan of silt at the mouth of a river.",
        "A *delta* is another result of this slow process.",
        "A *delta* grows slowly.",
        "The town built a *levee*. It collected a new tax from farmers.",
        "A *delta* takes its name from a Greek letter.",
        "In a *delta*, they split into many shallow channels.",
        "Floods drop silt on the *plain*, and farmers grow rice in the wet fields.",
        "The map shows a *delta*, a deep gorge and a wide lake.",
        "The point on the coast just beyond it is the *mouth*.",
        "She gave the oats to the horse, the hay to the cow and the corn to the hens.",
        "A bar is a long chain of small islands known as *cays*.",
        "Silt is a common example.",
        "Beside a broad river, the *levee* looks small.",
        "The result of heavy rain is a *flood*.",
        "This dangerous condition is called a *spate*.",
    ],
)
def test_what_is_no_definition(defined, text):
    assert defined(text).all == []


@pytest.mark.parametrize(
    ("text", "worded"),
    [
        (
            "A *spate* occurs when a river rises above its banks.",
            "a situation in which a river rises above its banks",
        ),
        (
            "Digging in a river bed for gravel is called *dredging*.",
            "the practice of digging in a river bed for gravel",
        ),
        (
            "Small stones scrape the bed of a river. Geographers call this process *abrasion*.",
            "a process in which small stones scrape the bed of a river",
        ),
        ("A *flood wall* protects low fields.", "a structure that protects low fields"),
        (
            "Farmers keep their fields damp by *mulching*, covering bare soil with straw.",
            "the practice of covering bare soil with straw",
        ),
        (
            "Farmers formed a *water company*, in which members share one canal.",
            "an arrangement in which members share one canal",
        ),
        (
            "Some held that floods shaped every valley, a view known as *diluvialism*.",
            "the view that floods shaped every valley",
        ),
        (
            "The town chose a *reeve*, who inspected the banks every spring.",
            "someone who inspected the banks every spring",
        ),
        (
            "A bank called a *levee* protects low fields from floods.",
            "a bank that protects low fields from floods",
        ),
        (
            "In *abrasion*, small stones scrape the bed of a river.",
            "a process in which small stones scrape the bed of a river",
        ),
        (
            "Farmers therefore lead water to dry fields, a practice known as *irrigation*.",
            "a practice in which farmers lead water to dry fields",
        ),
        (
            "When a river drops its load of silt, we speak of *deposition*.",
            "a process in which a river drops its load of silt",
        ),
        (
            "In dry years, farmers leave some fields bare. This method is called *fallowing*.",
            "a method in which farmers leave some fields bare",
        ),
        (
            "The town built a *levee*. This long bank protects low fields from floods.",
            "a long bank that protects low fields from floods",
        ),
        (
            "Such a bank is called a *levee*. It protects low fields from floods.",
            "a bank that protects low fields from floods",
        ),
        (
            "*Filtration* removes fine silt from river water.",
            "a process that removes fine silt from river water",
        ),
    ],
)
def test_a_statement_about_a_term_is_made_into_a_definition(defined, text, worded):
    (found,) = defined(text).all
    assert (found.text, found.is_quoted) == (worded, False)


@pytest.mark.parametrize(
    ("text", "question"),
    [
        ("A *levee* protects low fields from floods.", "What protects low fields from floods?"),
        (
            "The banks are called *levees* because they keep floods off the fields.",
            "Which of these keep floods off the fields?",
        ),
    ],
)
def test_a_description_of_no_kind_is_only_asked_for_its_term(defined, text, question):
    found = defined(text, *RIVERS[:3], "A *dune* is a ridge of sand heaped up by the wind.")
    kindless, delta, *_ = found.all
    assert kindless.term_question == question
    assert found.choices(kindless) is None
    assert not any(kindless.text in wrong for wrong in found.choices(delta).wrong)


def test_a_reworded_answer_has_no_offset_and_all_its_sentences_as_feedback(defined):
    text = "Farmers leave some fields bare for a year. This is called *fallowing*."
    (found,) = defined(text).all
    meaning, term = from_definition(found, {found.term.sentence.context: {"question_id": "1"}})
    assert (meaning.item.answer, meaning.item.extra["answer_start"]) == (found.text, None)
    assert meaning.item.feedback == term.item.feedback == text.replace("*", "")


@pytest.mark.parametrize(
    ("text", "other"),
    [
        (
            "A *levee* is a low bank that holds floods and protects its fields.",
            "low banks that hold floods and protect their fields",
        ),
        (
            "*Reeves* were officials who were paid to inspect the banks.",
            "an official who was paid to inspect the banks",
        ),
        (
            "Channels called *leats* carry water to dry fields.",
            "a channel that carries water to dry fields",
        ),
        ("A *reeve* was an official who believed that he ruled the river.", None),
        ("*Spates* are floods that drive farmers from their homes.", None),
        ("A *bar* is a ridge that grows when it traps sand.", None),
    ],
)
def test_a_definition_is_put_in_the_other_number(defined, text, other):
    (found,) = defined(text).all
    assert found.wording.forms(not found.is_plural)[-1:] == [other] * bool(other)


def test_a_plural_term_is_asked_in_the_singular_too(defined):
    found = defined("*Leats* are narrow channels that carry water to mills.", *RIVERS)
    one = found.all[0].singular
    assert one.meaning_question == 'What does the term "leat" refer to?'
    assert found.choices(one).answer == "a narrow channel that carries water to mills"


def test_other_paragraphs_phrases_stand_in_for_missing_definitions(defined):
    own = "The river passes a sandy beach. It leaves a long ridge known as a *bar*."
    found = defined(
        own, "We crossed a stone bridge.", "Sheep graze in a green field near a deep lake."
    )
    wrong = found.choices(found.all[0]).wrong
    assert sorted(wrong) == ["a deep lake", "a green field", "a stone bridge"]


def test_a_brief_definition_gets_others_cut_as_short(defined):
    found = defined("The river leaves a long ridge known as a *bar*.", *RIVERS[1:])
    assert sorted(found.choices(found.all[0]).wrong) == [
        "a deep valley",
        "a low bank",
        "a wide bend",
    ]


@pytest.mark.parametrize(
    ("text", "worded"),
    [
        (
            "Farmers fear a *spate*, a sudden flood that drives them from home.",
            "a sudden flood that drives farmers from home",
        ),
        (
            "The river forms a *meander*, a wide bend that moves as it grows.",
            "a wide bend that moves as it grows",
        ),
    ],
)
def test_a_pronoun_that_can_only_mean_the_subject_is_replaced_by_it(defined, text, worded):
    (found,) = defined(text).all
    assert found.text == worded


def test_a_case_of_a_process_is_no_wrong_choice_for_it(defined):
    text = (
        "In *erosion*, water wears solid rock away. In *abrasion*, stones scrape solid rock away."
    )
    found = defined(text, *RIVERS)
    erosion, abrasion, *_ = found.all
    assert abrasion.text not in found.choices(erosion).wrong
    assert erosion.text in found.choices(abrasion).wrong


def test_a_terms_wrong_choices_are_the_other_definitions(defined):
    found = defined(*RIVERS)
    delta, *others = found.all
    assert delta.meaning_question == 'What does the term "delta" refer to?'
    assert others[0].term_question == "What is the term for a deep valley with steep walls of rock?"
    assert sorted(found.choices(delta).wrong) == sorted(x.text.lower() for x in others)


def test_a_part_of_the_right_definition_is_no_wrong_choice(defined):
    found = defined(*RIVERS, "A *dyke* is a low bank of earth that holds back floods.")
    assert "a low bank that holds back floods" not in found.choices(found.all[-1]).wrong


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


@pytest.mark.parametrize(
    "text",
    [
        "The towns formed a *league*, agreeing that a flood in one would be a flood in all.",
        "The *toll* is the money that is taken from that amount.",
        "A *delta* has a *gradient*, the rate at which its height changes.",
    ],
)
def test_a_phrase_about_something_else_is_no_definition(defined, text):
    assert defined(text).all == []


def test_a_pronoun_that_means_the_terms_owner_is_replaced_by_it(defined):
    (found,) = defined("We measured a river's *discharge*, the volume of water it carries.").all
    assert found.text == "the volume of water a river carries"
