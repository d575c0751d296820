"""Wrong numbers look like the right one, and their order does not betray it."""

import random
import re
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from qgrun.quiz.choices.numbers import wrong_numbers


@pytest.mark.parametrize(
    ("text", "form"),
    [
        ("1854", r"18\d\d"),
        ("1850", r"1[89]\d0"),
        ("2021", r"19\d\d|20[01]\d|202[0-5]"),
        ("the 1960s", r"the (19|20)\d0s"),
        ("312 BC", r"\d{3} BC"),
        ("AD 79", r"AD \d{1,3}"),
        ("14 July 1789", r"14 July 17[89]\d"),
        ("14 July", r"(1?\d|2[0-8]) July"),
        ("from 1914 to 1918", r"from (18|19)\d\d to (18|19)\d\d"),
        ("the nineteenth century", r"the \w+th century"),
        ("the 21st century", r"the (1[89]th|2[04]th|22nd|23rd) century"),
        ("Four", r"[A-Z][a-z]+"),
        ("three chambers", r"(?!one)[a-z]+ chambers"),
        ("about 97 percent", r"about \d\d percent"),
        ("4.6 billion years", r"\d+\.\d billion years"),
        ("2,900 km", r"(\d+,)?\d00 km"),
        ("1500 metres", r"\d+00 metres"),
        ("$1,250.50", r"\$(\d,)?\d{3}\.\d0"),
        ("5 to 10 days", r"\d+ to \d+ days"),
    ],
)
def test_neighbours_keep_the_unit_and_the_form(text, form):
    for seed in range(20):
        wrong = wrong_numbers(text, random.Random(seed))
        assert len({text, *wrong}) == 4
        assert all(re.fullmatch(form, x) for x in wrong), wrong


@pytest.mark.parametrize("text", ["many years", "one day", "two thirds", "3/4", "5 feet 3 inches"])
def test_a_number_with_no_safe_neighbours_gets_none(text):
    assert wrong_numbers(text, random.Random(0)) == []


@pytest.mark.parametrize("number", [1854, 91, 12000])
def test_the_right_number_is_as_often_at_an_end_as_in_the_middle(number):
    chance = random.Random(0)
    wrong = (wrong_numbers(str(number), chance) for _ in range(400))
    ranks = Counter(sum(int(x) < number for x in three) for three in wrong)
    assert all(75 <= ranks[rank] <= 125 for rank in range(4))


@settings(max_examples=200, derandomize=True, deadline=None)
@given(
    st.text("0129,.", min_size=1, max_size=8),
    st.sampled_from(["{}", "${}", "{}th", "{}s", "{}%", "{} BC", "{} to 90", "{} May"]),
)
def test_any_number_gets_three_other_numbers_or_none(number, form):
    text = form.format(number)
    wrong = wrong_numbers(text, random.Random(0))
    assert wrong == [] or len({text, *wrong}) == 4
