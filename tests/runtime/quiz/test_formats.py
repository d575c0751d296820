"""Each format is read back as its importer reads it, and text comes back as the same text."""

import csv
import json
import re
import sqlite3
import zipfile
from contextlib import closing
from dataclasses import replace
from xml.etree import ElementTree

import lxml.html
import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from qgrun import QgError, Quiz, QuizItem
from tests.support import read_lines


def shown(html):
    """The text that a browser shows. Any element but a paragraph would be a fault."""
    root = lxml.html.fragment_fromstring(html, create_parent="p")
    assert {x.tag for x in root.iter()} <= {"p"}
    return root.text_content()


def read_moodle(path):
    for question in ElementTree.parse(path).getroot():
        is_choice = question.get("type") == "multichoice"
        answers = {
            shown(x.findtext("text")) if is_choice else x.findtext("text"): x.get("fraction")
            for x in question.findall("answer")
        }
        right = [text for text, fraction in answers.items() if fraction == "100"]
        texts = (question.findtext(f"{x}/text") for x in ("questiontext", "generalfeedback"))
        yield *map(shown, texts), [x.replace(r"\*", "*") for x in right], is_choice and [*answers]


def read_gift(path):
    """Moodle's steps: hide the escaped marks, split at those that remain, then restore them."""

    def restored(text):
        text = re.sub(r"^\[(html|plain)\]", "", text.strip())
        return re.sub("[\ue000-\ue07f]", lambda m: chr(ord(m[0]) - 0xE000), text)

    for block in path.read_text(encoding="utf-8").split("\n\n"):
        block = re.sub(r"\\([\\:#={}~])", lambda m: chr(0xE000 + ord(m[1])), block)
        question, body = re.fullmatch(r"::[^:]+::\[html\]([^{}]*)\{([^{}]*)\}\s*", block).groups()
        body, _, feedback = body.partition("####")
        answers = re.findall(r"([=~])([^=~]*)", body)
        assert "#" not in body and not any(text.startswith("%") for _, text in answers)
        texts = shown(restored(question)), shown(restored(feedback))
        if "~" in body:
            choices = [(mark, shown(restored(text))) for mark, text in answers]
            yield *texts, [x for mark, x in choices if mark == "="], [x for _, x in choices]
        else:
            assert "->" not in body
            typed = [restored(x).replace("-*>", "->").replace(r"\*", "*") for _, x in answers]
            yield *texts, typed, False


def read_qti(path):
    with zipfile.ZipFile(path) as package:
        (resource,) = ElementTree.fromstring(package.read("imsmanifest.xml")).findall(
            ".//{*}resource"
        )
        assert resource.get("type") == "imsqti_xmlv1p2"
        root = ElementTree.fromstring(package.read(resource.find("{*}file").get("href")))
    for item in root.findall("{*}assessment/{*}section/{*}item"):
        choices = {
            x.get("ident"): shown(x.findtext(".//{*}mattext"))
            for x in item.findall(".//{*}render_choice/{*}response_label")
        }
        (scoring,) = item.findall(".//{*}respcondition[{*}setvar='100']")
        right = [choices.get(x.text, x.text) for x in scoring.findall(".//{*}varequal")]
        kind = item.findtext(".//{*}fieldentry")
        assert kind == ("multiple_choice_question" if choices else "short_answer_question")
        question = item.findtext("{*}presentation/{*}material/{*}mattext")
        feedback = item.findtext("{*}itemfeedback[@ident='general_fb']//{*}mattext", "")
        yield shown(question), shown(feedback), right, [*choices.values()] or False


def read_anki(path):
    with zipfile.ZipFile(path) as package, closing(sqlite3.connect(":memory:")) as database:
        assert package.read("media") == b"{}"
        database.deserialize(package.read("collection.anki2"))
        query = "select flds from notes join cards on nid = notes.id order by due"
        for (fields,) in database.execute(query).fetchall():
            assert not re.search(r"[\[\\]", fields)
            question, listed, answer, feedback = fields.split("\x1f")
            choices = [shown(x) for x in re.findall("<li>(.*?)</li>", listed)]
            yield shown(question), shown(feedback), [shown(answer)], choices or False


def read_jsonl(path):
    for row in read_lines(path):
        yield row["question"], row["feedback"], [row["answer"]], row.get("choices", False)


READERS = dict(xml=read_moodle, gift=read_gift, zip=read_qti, apkg=read_anki, jsonl=read_jsonl)


def assert_comes_back(items, path):
    Quiz(items, []).save(path)
    read = [(q, f, right[0], choices) for q, f, right, choices in READERS[path.suffix[1:]](path)]
    assert read == [(x.question, x.feedback, x.answer, list(x.choices) or False) for x in items]


@pytest.mark.parametrize("extension", READERS)
def test_a_quiz_comes_back_whole(items, tmp_path, extension):
    assert_comes_back(items, tmp_path / f"quiz.{extension}")


TEXT = st.lists(
    st.sampled_from([*"{}=~#:<>&\"'\\%[]*/n", "->", "a b", "####"]), min_size=1, max_size=6
).map("".join)


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.lists(TEXT, min_size=4, max_size=4, unique=True), st.sampled_from(["xml", "gift", "zip"]))
def test_any_text_stays_text(tmp_path_factory, texts, extension):
    choice = QuizItem(texts[0], texts[1], tuple(texts), texts[2])
    typed = QuizItem(texts[3], texts[0].replace("*", "").replace("-", "") + "->x", (), texts[1])
    assert_comes_back([choice, typed], tmp_path_factory.getbasetemp() / f"any.{extension}")


@pytest.mark.parametrize("extension", ["xml", "gift", "zip"])
def test_a_typed_answer_is_right_without_its_article(items, tmp_path, extension):
    Quiz(items[2:], []).save(path := tmp_path / f"quiz.{extension}")
    ((*_, right, _),) = READERS[extension](path)
    assert right == ["the wheel = {a*b}", "wheel = {a*b}"]
    assert extension == "zip" or "a*b}" not in path.read_text().split("</name>")[-1]


@pytest.mark.parametrize("extension", ["xml", "zip"])
def test_control_characters_do_not_break_xml(tmp_path, extension):
    Quiz([QuizItem("Why\x01so?", "a\x0bb")], []).save(path := tmp_path / f"q.{extension}")
    assert [x[:3] for x in READERS[extension](path)] == [("Why so?", "", ["a b"])]


def test_spreadsheets_hold_no_formula(items, tmp_path):
    for name in ("quiz.xlsx", "quiz.csv"):
        Quiz(items, []).save(tmp_path / name)
    header, first, *_ = openpyxl.load_workbook(tmp_path / "quiz.xlsx").active.rows
    names = "question,answer,wrong 1,wrong 2,wrong 3,feedback,section,page"
    assert ",".join(cell.value for cell in header) == names
    assert (first[1].value, first[1].data_type) == ("=SUM(A1) <i>&amp;", "s")
    with (tmp_path / "quiz.csv").open(encoding="utf-8-sig", newline="") as file:
        cells = [cell for row in csv.reader(file) for cell in row]
    assert "'=SUM(A1) <i>&amp;" in cells and not any(x.startswith(tuple("=+-@")) for x in cells)


def test_kahoot_gets_its_template(items, tmp_path):
    Quiz(items[:2], []).save(tmp_path / "k.xlsx", to="kahoot")
    header, *rows = openpyxl.load_workbook(tmp_path / "k.xlsx").active.iter_rows(
        8, values_only=True
    )
    assert header[1].startswith("Question") and header[7].startswith("Correct answer(s)")
    assert rows == [
        (1, items[0].question, *items[0].choices, 30, 2),
        (2, items[1].question, *items[1].choices, 30, 3),
    ]


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        (dict(question="x" * 96), "96 characters, and Kahoot takes 95"),
        (dict(choices=("1854", "😀" * 31)), "62 characters, and Kahoot takes 60"),
        (dict(choices=()), "0 choices"),
    ],
)
def test_kahoot_never_cuts_a_text(items, tmp_path, changes, cause):
    (path := tmp_path / "k.xlsx").write_text("kept")
    with pytest.raises(QgError, match=cause):
        Quiz([replace(items[1], **changes)], []).save(path, to="kahoot")
    assert path.read_text() == "kept"


def test_a_row_keeps_its_other_fields(items, tmp_path):
    Quiz(items, []).save(tmp_path / "quiz.jsonl")
    row = json.loads((tmp_path / "quiz.jsonl").read_bytes().splitlines()[0])
    assert (row["section"], row["page"]) == ("+Mills", 3)
