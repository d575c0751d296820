"""Picked answers and their questions, from the shipped models."""

import pytest

from qgrun import Generator
from qgrun.bundle.shipped import SHIPPED
from qgrun.text.analysis.candidates import answer_spans
from qgrun.text.analysis.picking import candidates, shipped_picker
from tests.support import annotated, tree_of


@pytest.fixture(scope="module", params=SHIPPED)
def shipped(request):
    with Generator.load(request.param, backend="cpu") as generator:
        yield generator


def spans(pipeline, sentence):
    tree = tree_of(pipeline, sentence)
    starts, ends = tree.tokens.starts, tree.tokens.ends
    return {sentence[starts[s[0]] : ends[s[-1]]]: kind for s, _, kind in answer_spans(tree)}


@pytest.mark.parametrize(
    ("sentence", "answer", "kind"),
    [
        ("Pipes burst because water expands.", "because water expands", "cause"),
        ("Sailors ate limes to prevent scurvy.", "to prevent scurvy", "purpose"),
        ("Bats find moths by listening for echoes.", "by listening for echoes", "manner"),
        ("The fan stops when the lid is opened.", "when the lid is opened", "condition"),
        ("To reset the clock, hold the red button.", "hold the red button", "action"),
        (
            "A delta is a fan of silt that a river builds.",
            "a fan of silt that a river builds",
            "full",
        ),
        ("The dose ranges from 5 to 20 mg.", "from 5 to 20 mg", "range"),
        ("A solution with no excess acid is neutral.", "neutral", "adjective"),
        ("Ships use the echo sounder (ES) at sea.", "the echo sounder (ES)", "abbreviated"),
    ],
)
def test_kinds_of_answer(pipeline, sentence, answer, kind):
    assert spans(pipeline, sentence)[answer] == kind


@pytest.mark.parametrize(
    ("context", "never"),
    [
        ("The Ness ferry began in 1903.[2] It carried sheep.[3][11]", ["2", "3", "11"]),
        ("1. Tin resists rust.\n2. Lead blocks radiation.", ["1", "2"]),
        ("The probe cooled to -80 °C and lost .2 grams.", ["80", "80 °C", "-80", "2 grams", "C"]),
        ("The museum charges a $12 fee.", ["12"]),
        ("A lynx weighs 18–30 kg and lives for 10 to 15 years.", ["18", "30 kg", "10", "15 years"]),
        ("The `pool_size` key in db.toml caps the connections.", ["db", "toml", "`pool_size"]),
        (
            "That day Mo fed the goats. In many cases he did it for a while.",
            ["That", "many cases", "a while"],
        ),
        ("Figure 7.1 shows the layers of the skin.", ["7.1", "Figure 7.1", "Figure"]),
        ("The <i>Vega</i> was built by Roy &amp; Co in 1899.", ["i", "The <i>Vega", "amp"]),
    ],
)
def test_what_is_never_picked(shipped, context, never):
    results = shipped.generate([{"context": context}], min_confidence=0, max_answers=50)
    assert all(not result.error and result.answer not in never for result in results)
    assert all(context.startswith(result.answer, result.answer_start) for result in results)
    assert not any(mark in result.question for result in results for mark in "[<`\n")


@pytest.mark.parametrize("context", ["Good morning, all!", "Section 4", "* * *", "Why is it so?"])
def test_text_with_no_fact_gives_no_question(shipped, context):
    (result,) = shipped.generate([{"context": context}])
    assert result.error.code == "no_answer_found"


def test_a_question_keeps_to_its_own_list_item(shipped):
    context = "Trees:\n- Oaks drop acorns\n- Pines bear cones\n- Willows need water"
    (result,) = shipped.generate([{"context": context, "answer": "cones"}])
    assert "pines" in result.question.lower()
    assert not {"oaks", "acorns", "willows"} & set(result.question.lower().rstrip("?").split())


def test_a_given_answer_inside_markup_still_gets_its_row(shipped):
    (result,) = shipped.generate([{"context": "The list is [14] in all.", "answer": "14"}])
    assert (result.answer, result.answer_start, result.error) == ("14", 13, None)


def test_a_marked_term_comes_first(pipeline):
    text = "In 1821 Ida Moe showed that rivers leave silt on the plain."
    passage, ranks = annotated(pipeline, text), pipeline.annotator.ranks
    silt = text.index("silt"), text.index("silt") + 4
    plain, marked = (shipped_picker()(passage, 1, ranks, terms)[0] for terms in ((), [silt]))
    assert plain.span != marked.span == passage.tokens_at(*silt)


def test_a_letter_that_reads_as_an_article_may_have_an_abbreviation(pipeline):
    text = "The nurse tested for A (HAV) today."
    passage = annotated(pipeline, text)
    passage.annotations[0].entity[4:6] = ["B-PRODUCT", "O"]
    passage.annotations[0].pos[4] = "PROPN"
    found = candidates(passage, pipeline.annotator.ranks)
    assert range(4, 8) in [candidate.span for candidate in found]
