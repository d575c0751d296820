"""A teacher's edits to a spreadsheet reach every format."""

import openpyxl
import pytest

from qgrun import Quiz
from tests.support import read_lines


def essence(row):
    return row["question"], row["answer"], sorted(row.get("choices", ())), row["feedback"]


@pytest.mark.parametrize("extension", ["xlsx", "csv", "jsonl"])
def test_an_unedited_quiz_comes_back_whole(cli, items, tmp_path, extension):
    Quiz(items, []).save(tmp_path / f"quiz.{extension}")
    assert (
        cli("qgrun", "quiz", tmp_path / f"quiz.{extension}", "-o", tmp_path / "o.jsonl").status == 0
    )
    rows = read_lines(tmp_path / "o.jsonl")
    assert list(map(essence, rows)) == [essence(item.to_dict()) for item in items]
    assert rows[0]["section"] == "+Mills"


def test_edits_in_a_workbook_are_kept(cli, items, tmp_path):
    Quiz(items, []).save(path := tmp_path / "quiz.xlsx")
    book = openpyxl.load_workbook(path)
    sheet = book.active
    sheet.delete_rows(2)
    sheet["A2"], sheet["B2"], sheet["E2"] = "When was the mill built? ", 1855, None
    sheet["A3"] = sheet["B3"] = None
    sheet.append(["Which list is sorted?", "[1, 2]", "[2, 1]"])
    sheet["A1"], sheet["C1"] = "Question", "Wrong 1"
    book.save(path)
    assert cli("qgrun", "quiz", path, "-o", tmp_path / "out.jsonl").status == 0
    assert list(map(essence, read_lines(tmp_path / "out.jsonl"))) == [
        ("When was the mill built?", "1855", ["1839", "1855", "1861"], "In 1854."),
        ("Which list is sorted?", "[1, 2]", ["[1, 2]", "[2, 1]"], ""),
    ]


def test_a_bad_row_is_named_and_the_rest_are_converted(cli, tmp_path):
    rows = (
        "question;answer;wrong 1\r\nWho?;;Lund\r\nWhere?;Nîmes;Oslo\r\nWhen?;1854;1854\r\n;Rye;\r\n"
    )
    (tmp_path / "quiz.csv").write_bytes(rows.encode("cp1252"))
    done = cli("qgrun", "quiz", tmp_path / "quiz.csv", "-o", tmp_path / "out.jsonl")
    assert done.status == 1
    for cause in (
        "'Who?' has no answer",
        "'When?' has the same choice twice",
        "'Rye' has no question",
    ):
        assert cause in done.err
    assert [row["answer"] for row in read_lines(tmp_path / "out.jsonl")] == ["Nîmes"]


def test_an_edited_quiz_is_never_overwritten(cli, items, tmp_path):
    Quiz(items, []).save(path := tmp_path / "quiz.csv")
    before = path.read_bytes()
    assert cli("qgrun", "quiz", path, "-o", path).status == 2
    assert path.read_bytes() == before
