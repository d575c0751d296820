"""The critic, the choice of rows by it, and the warnings about steering."""

import pytest

from qgrun import Generator
from tests.support import TINY

MILL = "The water mill at Orla was built by Edvard Lund in 1854."
LOAN = "Ada Reyes founded Norlight in Bergen with a loan from Kestrel Bank."
TEXT = (
    "Glaciers carve deep valleys because the ice drags rocks along the ground. It took them a "
    "while. The Orla glacier retreated 300 metres between 1950 and 1990. They saw that there."
)


@pytest.mark.parametrize(
    "bad",
    [
        "Who the built mill water Orla at in?",
        "When was the water mill at Orla built?",
        "Who built it?",
        "What did Edvard Lund build in 1854?",
    ],
)
def test_a_good_question_has_more_confidence_than_a_bad_one(generator, bad):
    good = "Who built the water mill at Orla in 1854?"
    records = [{"context": MILL, "answer": "Edvard Lund", "question": q} for q in (good, bad)]
    first, second = generator.generate(records, score_questions=True)
    assert 0 <= second.confidence < first.confidence <= 1


def test_min_confidence_drops_picked_answers_only(generator):
    every = generator.generate([{"context": TEXT}], min_confidence=0, max_answers=50)
    bar = sorted(result.confidence for result in every)[len(every) // 2]
    kept = generator.generate([{"context": TEXT}], min_confidence=bar, max_answers=50)
    assert 0 < len(kept) < len(every) and all(result.confidence >= bar for result in kept)
    (given,) = generator.generate([{"context": TEXT, "answer": "there"}], min_confidence=1)
    assert given.question and given.confidence < 1


def test_beta_barely_moves_a_questions_confidence(generator):
    record = {"context": MILL, "answer": "1854", "question": "When was the water mill built?"}
    low, high = (generator.generate([record], score_questions=True, beta=b)[0] for b in (0, 0.6))
    assert abs(low.score - high.score) > 0.2
    assert low.confidence == pytest.approx(high.confidence, abs=0.1)


def test_reranking_never_lowers_confidence(generator, rows, monkeypatch):
    monkeypatch.setattr("qgrun.decoding.rating._ENOUGH_IF_GIVEN", 1)
    plain, ranked = (generator.generate(rows, rerank=n) for n in (1, 4))
    gains = [b.confidence - a.confidence for a, b in zip(plain, ranked, strict=True)]
    assert min(gains) >= 0 < max(gains)


def test_picked_answers_do_not_overlap(generator):
    results = generator.generate([{"context": TEXT}], min_confidence=0, max_answers=50)
    ends = [result.answer_start + len(result.answer) for result in results]
    assert all(end <= after.answer_start for end, after in zip(ends, results[1:], strict=False))


def test_an_old_bundle_rates_its_questions_and_drops_none():
    with Generator.load(TINY / "ean", backend="cpu") as old:
        results = old.generate([{"context": TEXT}])
    assert results and all(0 <= result.confidence <= 1 for result in results)


def test_the_end_is_named_or_there_is_a_warning(generator):
    record = {"context": LOAN, "answer": "Ada Reyes", "end": "Kestrel Bank"}
    (free,), (short,) = generator.generate([record]), generator.generate([record], max_length=3)
    assert "Kestrel Bank" in free.question and not free.warnings
    (forced,) = generator.generate([record], prefix="Who founded Norlight", max_length=3)
    assert any("does not name the path's end, 'Kestrel Bank'" in w for w in forced.warnings)
    assert ("Kestrel Bank" in short.question) != any("path's end" in w for w in short.warnings)


@pytest.mark.parametrize(
    ("path", "warning"),
    [
        (["Ada Reyes", "founded", "Norlight"], None),
        (["Reyes", "founded", "Norlight"], None),
        (["Bergen", "in", "Norlight"], "starts at 'Bergen', not at the answer"),
        (["Ada Reyes", "sold", "Norlight"], "not near the answer: ['sold']"),
    ],
)
def test_a_stray_path_gets_a_warning(generator, path, warning):
    (result,) = generator.generate([{"context": LOAN, "answer": "Ada Reyes", "path": path}])
    assert [warning in w for w in result.warnings] == [True] if warning else not result.warnings


def test_a_short_passage_keeps_its_best_unless_the_caller_sets_the_bar(generator):
    short, long = (
        {"context": "They sold the farm there."},
        {"context": "They sold the farm there. " * 9},
    )
    (kept,) = generator.generate([short, long])
    assert kept.id == 1 and "below min_confidence" in kept.warnings[0]
    assert generator.generate([short], min_confidence=0.65) == []


@pytest.mark.parametrize(
    ("context", "question"),
    [
        (
            "A stranger rode into Dry Creek on a grey mule.",
            "Who rode into Dry Creek on a grey mule?",
        ),
        (
            "In 1911, Ida Moe showed that rivers carry silt to the sea.",
            "In 1911, who showed that rivers carry silt to the sea?",
        ),
    ],
)
def test_questions_about_picked_answers_are_mended(generator, context, question):
    results = generator.generate([{"context": context}], min_confidence=0)
    assert question in [result.question for result in results]
