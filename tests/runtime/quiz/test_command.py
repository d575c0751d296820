"""From the example chapter to a quiz. Nothing here depends on which questions the model asks."""

import re
from collections import Counter

import pytest

from qgrun import QgError, make_quiz, read_documents
from tests.support import ROOT, read_lines

CHAPTER = ROOT / "examples/chapter.md"


@pytest.fixture(scope="module")
def quiz(generator):
    return make_quiz(generator, read_documents(CHAPTER))


@pytest.fixture(scope="module")
def section():
    return [x for x in read_documents(CHAPTER) if x["section"].startswith("Water from")]


def holds(text, phrase):
    return re.search(rf"\b{re.escape(phrase)}\b", text, re.I)


def test_a_chapter_gives_fifteen_sound_items(quiz):
    assert (len(quiz.items), quiz.errors) == (15, [])
    assert len({item.extra["section"] for item in quiz.items}) >= 4
    assert len({item.feedback for item in quiz.items}) == 15
    assert len({item.answer.lower() for item in quiz.items}) == 15
    for item in quiz.items:
        row = item.to_dict()
        if row["answer_start"] is not None:
            assert row["context"][row["answer_start"] :].startswith(item.answer)
            assert item.answer in item.feedback
        assert item.feedback in row["context"]
        assert len(set(item.choices)) == 4 and item.answer in item.choices
        assert not any(holds(item.feedback, x) for x in item.choices if x != item.answer)
        assert not any(holds(other.question, item.answer) for other in quiz.items)
    places = Counter(item.choices.index(item.answer) for item in quiz.items)
    assert sorted(places.values()) == [3, 4, 4, 4]


def test_the_command_gives_the_same_quiz_from_a_pdf(cli, quiz, tmp_path):
    pdf = ROOT / "tests/fixtures/documents/chapter.pdf"
    done = cli("qgrun", "quiz", pdf, "-n", 15, "-o", tmp_path / "q.jsonl", "--backend", "cpu")
    assert done.status == 0 and "15 questions" in done.err
    rows = read_lines(tmp_path / "q.jsonl")
    assert [(x["question"], tuple(x["choices"])) for x in rows] == [
        (item.question, item.choices) for item in quiz.items
    ]
    assert {row["page"] for row in rows} <= {1, 2, 3}


def test_another_seed_gives_another_order(generator, section):
    one, other = (make_quiz(generator, section, 3, seed=seed).items for seed in (1, 2))
    assert [x.question for x in one] == [x.question for x in other]
    assert [x.choices for x in one] != [x.choices for x in other]


def test_typed_answers_and_blanks(generator, section):
    short, blank = (make_quiz(generator, section, 4, kind=x).items for x in ("short", "blank"))
    assert [(x.question[-1], x.choices) for x in short] == [("?", ())] * 4
    assert all(x.question.count("_____") == 1 and x.answer in x.feedback for x in blank)
    assert len(blank) == 4


def test_kahoot_is_made_within_its_limits(generator, section, monkeypatch):
    monkeypatch.setattr("qgrun.quiz.formats.sheets._KAHOOT_QUESTION", 60)
    items = make_quiz(generator, section, 2, to="kahoot").items
    assert [len(item.question) <= 60 for item in items] == [True, True]


def test_too_little_text_and_a_bad_file_are_both_reported(cli, section, tmp_path):
    (tmp_path / "a.md").write_text(section[0]["context"])
    (tmp_path / "b.pdf").write_text("not a PDF")
    done = cli("qgrun", "quiz", tmp_path, "--kind", "blank")
    assert done.status == 1
    assert "b.pdf is damaged" in done.err
    assert f"only {len(done.out.splitlines())} good questions of the 15" in done.err


def test_with_no_good_question_nothing_is_written(cli, tmp_path):
    (tmp_path / "a.md").write_text("It is what it is.")
    done = cli("qgrun", "quiz", tmp_path / "a.md", "-o", tmp_path / "q.html")
    assert done.status == 2 and "no good question" in done.err
    assert not (tmp_path / "q.html").exists()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("-o q.pdf", "end its name in .html"),
        ("-o missing/q.html", "a folder that exists"),
        ("-o q.csv --to kahoot", "must end in .xlsx"),
        ("-o q.xlsx --to kahoot --kind short", "only multiple choice"),
        ("-o q.xml --to canvas", "choose from html"),
        ("--to gift", "add -o FILE"),
        ("-n 0", "from 1 to 1000"),
        ("--kind essay", "choice, short or blank"),
    ],
)
def test_a_bad_request_is_refused_before_any_work(cli, tmp_path, monkeypatch, arguments, cause):
    monkeypatch.chdir(tmp_path)
    done = cli("qgrun", "quiz", CHAPTER, "--model", "none", *arguments.split())
    assert done.status == 2 and cause in done.err


def test_a_path_is_not_taken_for_records(generator):
    with pytest.raises(QgError, match="read_documents"):
        make_quiz(generator, "chapter.md")
