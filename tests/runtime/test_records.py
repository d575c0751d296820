"""Hard records, on both shipped models."""

import math
import re
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from qgrun import Generator
from qgrun.bundle.shipped import SHIPPED
from qgrun.records import HINTS, MAX_CONTEXT, Hints, parse_record

MILL = "Edvard Lund built the mill in Aarhus in 1854."


@pytest.fixture(scope="module", params=SHIPPED)
def ask(request):
    with Generator.load(request.param, backend="cpu") as generator:
        yield lambda record, **options: generator.generate([record], **options)


def assert_readable(result):
    assert result.error is None
    assert result.question[0].isupper() and re.search(r"\S\?$", result.question)
    assert not re.search("<(pad|start|end|unknown)>", result.question) or "<" in result.context
    assert math.isfinite(result.score) and 0 <= result.uncertainty <= 1
    assert result.context.startswith(result.answer, result.answer_start)


@pytest.mark.parametrize(
    ("context", "answer", "start"),
    [
        (MILL, 1854, 40),
        (MILL, 1854.0, 40),
        (MILL, np.float32(1854), 40),
        (MILL, np.int16(1854), 40),
        (MILL, Decimal("1854.00"), 40),
        (MILL, " aarhus ", 30),
        (MILL, MILL, 0),
        ("Zeta™s lab is in Graz.", "Graz", 17),
        ("It fell. No one saw. It rose.", "fell. No one", 3),
        ("Oslo", "Oslo", 0),
        ("no no no", "no", 0),
        ("!!!", "!", 0),
        ("The marks <end> and <pad> date from 1999.", "1999", 36),
        pytest.param(
            "Rain fell all day. " * 2000 + MILL, "Aarhus", 38_030, id="far into a passage"
        ),
        pytest.param("x" * 1_000_000 + " " + MILL, "Aarhus", 1_000_031, id="one endless word"),
        pytest.param(
            "figs, plums, " * 1000 + "and kiwis", "kiwis", 13_004, id="one endless sentence"
        ),
    ],
)
def test_hard_records_get_a_readable_question(ask, context, answer, start):
    (result,) = ask({"context": context, "answer": answer})
    assert_readable(result)
    assert result.answer_start == start


@pytest.mark.parametrize(
    ("record", "code"),
    [
        ({"context": MILL, "answer": "Lisbon"}, "answer_not_found"),
        ({"context": " \n", "answer": "x"}, "empty_context"),
        ({"context": None}, "empty_context"),
        ({"context": "\u200b"}, "empty_context"),
        ({"context": ["a"], "answer": "a"}, "invalid_record"),
        ({"text": MILL}, "invalid_record"),
        (MILL, "invalid_record"),
        ({"context": MILL, "answer": True}, "invalid_record"),
        ({"context": MILL, "answer": 10**5000}, "invalid_record"),
        ({"context": MILL, "answer": [10**5000]}, "invalid_record"),
        ({"context": MILL, "answer": -1e308}, "invalid_record"),
        ({"context": MILL, "answer": math.inf}, "invalid_record"),
        ({"context": MILL, "answer": Fraction(10**400, 3)}, "invalid_record"),
        ({"context": MILL, "answer": Decimal("1e999999999")}, "invalid_record"),
        ({"context": MILL, "answer": "mill", "answer_start": 10**5000}, "invalid_record"),
        ({"context": MILL, "answer": "mill", "answer_start": 2.5}, "invalid_record"),
        ({"context": MILL, "answer_start": 3}, "invalid_record"),
        ({"context": MILL, "answer": "mill", "path": "/data/a.txt"}, "invalid_record"),
        ({"context": "a " * 200, "answer": "a " * 100}, "answer_too_long"),
        ({"context": "a" * (MAX_CONTEXT + 1)}, "context_too_long"),
        ({"context": "Go away!"}, "no_answer_found"),
    ],
)
def test_bad_records_get_a_code(ask, record, code):
    (result,) = ask(record)
    assert result.to_dict() == {"id": 1, "error": {"code": code, "message": result.error.message}}


@given(st.text(min_size=1, max_size=60), st.integers(0, 60), st.integers(0, 8))
def test_any_text_gives_a_question_or_an_error(generator, context, start, length):
    for result in generator.generate(
        [{"context": context, "answer": context[start : start + length]}], beam=2
    ):
        if result.error is None:
            assert_readable(result)
        else:
            assert result.error.code in ("empty_context", "invalid_record", "no_answer_found")


def test_unseen_names_are_copied_with_their_spelling(ask):
    (result,) = ask({"context": "Vrexley sold the eBrix to UNOPA in 1977.", "answer": "1977"})
    assert "Vrexley" in result.question and "eBrix" in result.question


def test_no_question_holds_its_answer_or_a_name_from_elsewhere(ask, rows):
    for row in rows[::2]:
        (result,) = ask(row)
        assert not re.search(rf"\b{re.escape(result.answer)}\b", result.question, re.IGNORECASE)
        assert all(
            name in row["context"] for name in re.findall(r"(?<= )[A-Z\d]\w+", result.question)
        )


@pytest.mark.parametrize(
    ("context", "answer", "warning"),
    [
        ("Oslo is large. Oslo is old.", "Oslo", "occurs 2 times"),
        ("Die Brücke wurde 1932 eröffnet und verbindet zwei Täler miteinander.", "1932", "English"),
        ("Мост был открыт в 1932 году.", "1932", "English"),
        ("figs, plums, " * 99 + "and kiwis", "kiwis", "sentence is very long"),
    ],
)
def test_warnings(ask, context, answer, warning):
    (result,) = ask({"context": context, "answer": answer})
    assert any(warning in text for text in result.warnings)


def test_ordinary_records_carry_no_warning(generator, rows):
    assert [result.warnings for result in generator.generate(rows)] == [()] * len(rows)


def test_other_fields_come_back_and_the_reference_is_not_read(ask):
    record = {"context": MILL, "answer": "1854", "answer_start": "40"}
    extra = {"id": 0, "question": "Why?", "score": 7, "input_score": 8, "tags": {"a": [1]}}
    plain, full = ask(record)[0].to_dict(), ask(record | extra)[0].to_dict()
    kept = {
        "id": 0,
        "reference": "Why?",
        "input_input_score": 7,
        "input_score": 8,
        "tags": {"a": [1]},
    }
    assert full == plain | kept


@pytest.mark.parametrize("choices", [["1854", "1855"], {"text": ["1854"]}, "a|b", [], None])
def test_a_records_own_source_and_choices_keep_their_names(generator, choices):
    own = {"page": "iv", "choices": choices, "source": None, "section": "Mills"}
    (result,) = generator.generate([{"context": MILL, "answer": "1854"} | own])
    assert result.extra == own and list(result.to_dict().items())[-4:] == list(own.items())
    assert (result.source, result.section, result.page) == (None, "Mills", "iv")
    assert result.choices == (("1854", "1855") if choices == ["1854", "1855"] else ())


@pytest.mark.parametrize(
    ("fields", "warned"),
    [
        ({"Correct answer": "1854"}, True),
        ({"qas": [{"text": "1854"}]}, True),
        ({"ans": 1854}, True),
        ({"Correct answer": "1854", "answer": "Aarhus"}, False),
        ({"answers": [], "gold_answer": math.nan, "answerable": True, "plans": "a", 3: "b"}, False),
    ],
)
def test_a_field_that_looks_like_an_answer_is_not_ignored_in_silence(generator, fields, warned):
    result, *_ = generator.generate([{"context": MILL} | fields], min_confidence=0)
    assert any("was not used" in warning for warning in result.warnings) == warned


def test_hints_reach_the_record_and_are_not_echoed():
    hints = Hints(terms=((0, 11),))
    record = parse_record({"context": MILL, HINTS: hints})
    assert record.hints == hints and record.extra == {}
    assert parse_record({"context": MILL, HINTS: "text"}).extra == {HINTS: "text"}


def test_answers_are_picked_when_there_is_none(ask, rows):
    record = {"context": rows[0]["context"], "answer": ""}
    results = ask(record, max_answers=4, min_confidence=0)
    assert [result.question_id for result in results] == ["1-1", "1-2", "1-3", "1-4"]
    assert {"1871", "Olav Brekke"} <= {result.answer for result in results}
    assert sorted(r.answer_start for r in results) == [r.answer_start for r in results]
    floor = sorted(result.score for result in results)[2]
    kept = ask(record, max_answers=4, min_score=floor, min_confidence=0)
    assert len(kept) >= 2 and min(result.score for result in kept) >= floor
    assert ask(record, min_score=9) == []


def test_near_duplicates_are_dropped(ask):
    context = " ".join(f"The mill was rebuilt in {year}." for year in range(1901, 1907))
    questions = [result.question for result in ask({"context": context})]
    assert len(set(questions)) == len(questions) < 5


def test_the_end_steers_pathqg(generator, rows):
    """It is a hint, so this counts: the next row's answer serves as each row's end."""
    records = [
        row | {"end": other["answer"]}
        for row, other in zip(rows, rows[1:] + rows[:1], strict=True)
        if row["context"] == other["context"]
    ]
    steered = generator.generate(records)
    free = generator.generate(record | {"end": None} for record in records)
    usable = [i for i, result in enumerate(steered) if not result.error]

    def mentions(results):
        return sum(records[i]["end"].split()[-1] in results[i].question for i in usable)

    assert mentions(steered) > mentions(free)
    assert all(steered[i].path[-1].text.lower() == records[i]["end"].lower() for i in usable)
    assert all(0 <= part.weight <= 1 for i in usable for part in steered[i].path)
