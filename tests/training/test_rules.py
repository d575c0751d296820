import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from qgrun.text.analysis.annotator import Annotation
from qgrun.text.analysis.passage import Passage
from qgtrain.rules.rows import rule_questions, rule_rows
from tests.support import annotated


def asked(pipeline, text):
    rows = rule_rows(annotated(pipeline, text), pipeline.bundle.vocabulary.index)
    return {row["answer"]: row["question"] for row in rows}


@pytest.mark.parametrize(
    ("text", "answer", "question"),
    [
        ("Ida Moe sold the farm in 1904.", "1904", "In what year did Ida Moe sell the farm?"),
        ("Ida Moe sold the farm in 1904.", "Ida Moe", "Who sold the farm in 1904?"),
        ("Roots absorb water from the soil.", "Roots", "What absorbs water from the soil?"),
        ("The hall was designed by Ida Moe.", "Ida Moe", "Who designed the hall?"),
        ("The hall has four doors.", "four", "How many doors does the hall have?"),
        (
            "However, pipes leak because water expands.",
            "because water expands",
            "Why do pipes leak?",
        ),
        ("Bricks are made from clay.", "clay", "What are bricks made from?"),
        (
            "To reset the clock, hold the red button.",
            "hold the red button",
            "How do you reset the clock?",
        ),
        (
            "Ida Moe was a baker. She moved to Oslo in 1904.",
            "Oslo",
            "Where did Ida Moe move in 1904?",
        ),
    ],
)
def test_a_rule(pipeline, text, answer, question):
    assert asked(pipeline, text)[answer] == question


@pytest.mark.parametrize(
    ("text", "answer"),
    [
        ("They sold the farm in 1904.", "1904"),
        ("This process releases oxygen.", "oxygen"),
        ("The farm grows oats and barley.", "barley"),
        ("If the king sold the farm in 1904, nobody knew.", "1904"),
    ],
)
def test_no_question_that_cannot_stand_alone_or_is_not_asserted(pipeline, text, answer):
    assert answer not in asked(pipeline, text)


@settings(derandomize=True, deadline=None, database=None, max_examples=60)
@given(st.data())
def test_any_tree_even_with_cycles_gives_rows_or_none(pipeline, data):
    passage = Passage("Ida sold , to 4 of the farms that he was called when it rained .", 2)
    size, labels = len(passage.tokens), pipeline.bundle.annotator.labels

    def column(values):
        return data.draw(st.lists(st.sampled_from(values), min_size=size, max_size=size))

    relations = [
        "conj",
        "nsubj",
        "dobj",
        "pobj",
        "prep",
        "advcl",
        "relcl",
        "appos",
        "nummod",
        "aux",
    ]
    passage.annotations[0] = Annotation(
        column(["NOUN", "VERB"]), column(["VBD", "VB", "NN", "CD"]), column(labels["entity"]),
        ["inside"] * size, column(relations), column(range(size)),
    )  # fmt: skip
    assert all(0 <= span.start < span.stop <= size for span, _ in rule_questions(passage))
