import pytest

from qgrun.quiz.gaps import as_blank, gap_answers
from qgrun.quiz.references import presuming
from qgrun.quiz.wording import is_loose_date, is_passing_date


@pytest.mark.parametrize(
    ("text", "answer", "worded"),
    [
        (
            "However, Lund built a mill for the town in 1854, but he soon sold it.",
            "1854",
            "Lund built a mill for the town in _____.",
        ),
        (
            "It then turns the *runner*, which grinds dry grain into fine flour.",
            "runner",
            "The _____ grinds dry grain into fine flour.",
        ),
        (
            "Millers cut fresh grooves in worn stones. This is called *dressing*.",
            "dressing",
            "Millers cut fresh grooves in worn stones. This is called _____.",
        ),
        (
            "This changed in 1854, when Lund built a mill for the town.",
            "1854",
            "In _____, Lund built a mill for the town.",
        ),
        (
            "Karl Lund was rich. He built a mill for the town in 1854.",
            "1854",
            "Karl Lund built a mill for the town in _____.",
        ),
        (
            "Millers grind corn with stones. They cut grooves in them. This is called *dressing*.",
            "dressing",
            "Millers grind corn with stones. They cut grooves in them. This is called _____.",
        ),
        (
            "By joining a *guild*, however, millers could raise the price of flour.",
            "guild",
            "By joining a _____, millers could raise the price of flour.",
        ),
        (
            "One remedy is *dredging*. Boats scoop mud from the bed of the river.",
            "dredging",
            "One remedy is _____. Boats scoop mud from the bed of the river.",
        ),
        ("Karl Lund came to town. They robbed him. He built a mill in 1854.", "1854", None),
        (
            "Instead of paying rent, tenants built a mill in 1854.",
            "1854",
            "Instead of paying rent, tenants built a mill in _____.",
        ),
        ("That was wise. He sold oats to the town in 1854.", "1854", None),
        ("Lund was rich. The mill was built in 1854 by one of the first.", "1854", None),
        ("Two farmers from Bergen bought it in 1854.", "1854", None),
        ("The *runner* is heavy, since a light runner would not grind.", "runner", None),
    ],
)
def test_a_gap_needs_a_statement_that_stands_alone(read, text, answer, worded):
    sentences, find = read(text)
    phrase = find(answer)
    wording = as_blank(phrase, sentences)
    assert (wording and wording.text) == worded


@pytest.mark.parametrize(
    ("text", "answers"),
    [
        ("The first *aqueduct* ran for 16 kilometres in 312 BC.", "aqueduct|16 kilometres|312 BC"),
        ("The mill was sold to Anna Lund on 14 July 1854.", "Anna Lund|14 July 1854"),
        ("Tulips grow in countries such as Spain.", ""),
        ("The wheel (see Figure 3) turns slowly.", ""),
        ("Tulips grow in Spain and France.", ""),
        ("The town had more than 40 mills.", ""),
        ("A miller might be named Anna Lund.", ""),
        ("A large sack holds roughly 3 million.", ""),
        ("The wheel turns 20 to 30 times.", ""),
        ("A mill has three parts: a wheel, a shaft and a stone.", ""),
    ],
)
def test_only_what_nothing_else_could_replace_is_left_out(read, text, answers):
    (sentence,) = read(text)[0].all
    assert "|".join(x.text for x in gap_answers(sentence)) == answers


@pytest.mark.parametrize(
    ("text", "is_passing"),
    [
        ("After a long delay, the mill was built in 1854.", False),
        ("The mill, built in 1854, ground oats for the town.", True),
        ("A mill grinds twice as fast as a mill of 1854.", True),
    ],
)
def test_the_date_of_an_aside_is_told_from_that_of_an_event(read, text, is_passing):
    assert is_passing_date(read(text)[1]("1854")) == is_passing


def test_what_presumes_its_passage_is_doubted(read):
    texts = "Haiti became free.", "The colony became free.", "The colony also became free."
    doubts = [presuming(sentence.text, sentence) for sentence in read(*texts)[0].all]
    assert 0 == doubts[0] < doubts[1] < doubts[2]


@pytest.mark.parametrize(
    ("text", "is_loose"),
    [
        ("The mill was built in 1854.", False),
        ("In 1854, the town was small.", True),
        ("Around 1854, Lund built a mill.", True),
    ],
)
def test_a_date_that_other_years_could_replace_is_told_apart(read, text, is_loose):
    assert is_loose_date(read(text)[1]("1854")) == is_loose
