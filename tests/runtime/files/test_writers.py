"""Every output, opened by a reader that is not ours."""

import csv
import gzip
import json

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from qgrun.errors import QgError
from qgrun.files.formulas import guarded, unguarded
from qgrun.files.readers import Source
from qgrun.files.writers import Output
from tests.runtime.files.samples import RECORDS
from tests.support import read_lines, write_lines


@pytest.fixture
def written(cli, tmp_path):
    """Decodes awkward records to a format; gives that file, and the same rows from JSON Lines."""
    records = [
        RECORDS[0] | {"id": 7, "=note": "=1+1", "tags": [1, "a"]},
        {"id": "b", "context": "-2 is the \x0bvalue of Oslo. " + "More. " * 6000, "answer": "-2"},
        {"context": "a", "answer": "b"},
    ]
    source = write_lines(tmp_path / "in.jsonl", records)

    def decode(name):
        for out in ("rows.jsonl", name):
            assert cli("qgrun", "decode", source, "-o", tmp_path / out).status == 1
        assert {path.name for path in tmp_path.iterdir()} == {"in.jsonl", "rows.jsonl", name}
        return tmp_path / name, read_lines(tmp_path / "rows.jsonl")

    return decode


@pytest.mark.parametrize(("name", "delimiter"), [("out.csv", ","), ("out.tsv", "\t")])
def test_delimited_output(written, name, delimiter):
    path, rows = written(name)
    with path.open(encoding="utf-8-sig", newline="") as file:
        found = list(csv.DictReader(file, delimiter=delimiter))
    assert [row["question"] for row in found] == [row.get("question", "") for row in rows]
    assert (found[0]["'=note"], found[1]["answer"]) == ("'=1+1", "'-2")
    assert (float(found[0]["score"]), json.loads(found[0]["path"])) == (
        rows[0]["score"],
        rows[0]["path"],
    )
    assert json.loads(found[2]["error"]) == rows[2]["error"]
    assert list(Source(path).records())[1]["context"] == rows[1]["context"]


@given(st.text("'=+-@\t\r a"))
def test_guarded_text_is_never_a_formula_and_reads_back(text):
    assert (
        not guarded(text).lstrip(" ").startswith(tuple("=+-@")) and unguarded(guarded(text)) == text
    )


def test_xlsx_output(written):
    path, rows = written("out.xlsx")
    header, *cells = openpyxl.load_workbook(path).active.rows
    assert "f" not in {cell.data_type for row in (header, *cells) for cell in row}
    found = [
        {name.value: cell.value for name, cell in zip(header, row, strict=True)} for row in cells
    ]
    assert [row["question"] for row in found] == [row.get("question") for row in rows]
    assert (found[0]["=note"], found[0]["score"]) == ("=1+1", rows[0]["score"])
    whole = found[1]["context"] + found[1]["context (2)"]
    assert openpyxl.utils.escape.unescape(whole) == rows[1]["context"]
    assert list(Source(path).records())[1]["context"] == rows[1]["context"]


def test_parquet_output(written):
    path, rows = written("out.parquet")
    found = [
        {k: v for k, v in row.items() if v is not None} for row in pq.read_table(path).to_pylist()
    ]
    rows[0]["tags"] = '[1,"a"]'  # columns of mixed types become text
    assert found == [row | {"id": str(row["id"])} for row in rows]


def test_squad_output(written):
    path, rows = written("out.json")
    document = json.loads(path.read_text())
    paragraphs = [paragraph for article in document["data"] for paragraph in article["paragraphs"]]
    assert document["errors"] == rows[2:]
    for paragraph, row in zip(paragraphs, rows[:2], strict=True):
        answers = [{"text": row["answer"], "answer_start": row["answer_start"]}]
        qas = [{"id": row["question_id"], "question": row["question"], "answers": answers}]
        assert paragraph == {"context": row["context"], "qas": qas}


def test_gzipped_output(written):
    path, rows = written("out.jsonl.gz")
    assert list(map(json.loads, gzip.decompress(path.read_bytes()).splitlines())) == rows


def test_a_table_has_a_limit_on_columns(tmp_path):
    with pytest.raises(QgError, match="a table may have 2,000"):
        Output(tmp_path / "a.csv").write(lambda: ({f"k{i}": 1} for i in range(3000)))
    assert not list(tmp_path.iterdir())


@pytest.fixture
def with_alternatives(cli, tmp_path):
    """Decodes to a training format; gives the run, and each question with its plain row."""
    records = [row | {"title": "Town"} for row in (*RECORDS, RECORDS[0])]
    source = write_lines(tmp_path / "in.jsonl", [*records, {"id": "bad", "context": ""}])
    arguments = "qgrun", "decode", source, "--n-best", "3"
    rows = list(map(json.loads, cli(*arguments).out.splitlines()))[:-1]
    asked = [(x["question"], row) for row in rows for x in (row, *row.get("alternatives", ()))]
    assert len(asked) > len(rows)
    return lambda *more: (cli(*arguments, *more), asked)


def test_squad_keeps_alternatives(with_alternatives, tmp_path):
    _, asked = with_alternatives("-o", tmp_path / "out.json")
    found = list(Source(tmp_path / "out.json").records())
    assert [(x["question"], x["context"], x["answer"]) for x in found] == [
        (question, row["context"], row["answer"]) for question, row in asked
    ]
    assert len({x["id"] for x in found}) == len(found)


@pytest.mark.parametrize("name", ["out.jsonl", "out.parquet", None])
def test_hugging_face_output(with_alternatives, tmp_path, name):
    done, asked = with_alternatives("--to", "hf", *(("-o", tmp_path / name) if name else ()))
    if name == "out.parquet":
        table = pq.read_table(tmp_path / name)
        assert table.schema.field("answers").type["answer_start"].type.value_type == pa.int32()
        found = table.to_pylist()
    else:
        text = (tmp_path / name).read_text() if name else done.out
        found = list(map(json.loads, text.splitlines()))
    assert len({row.pop("id") for row in found}) == len(asked)
    assert found == [
        {
            "title": "Town",
            "context": row["context"],
            "question": question,
            "answers": {"text": [row["answer"]], "answer_start": [row["answer_start"]]},
        }
        for question, row in asked
    ]
    assert done.status == 1 and "error: record 'bad': the context is empty" in done.err


def test_beir_output(with_alternatives, tmp_path):
    folder = tmp_path / "beir"
    _, asked = with_alternatives("--to", "beir", "-o", folder)
    corpus, queries = read_lines(folder / "corpus.jsonl"), read_lines(folder / "queries.jsonl")
    assert [passage["title"] for passage in corpus] == ["Town", "Town"]
    texts = {row["_id"]: row["text"] for row in corpus + queries}
    header, *pairs = (x.split("\t") for x in (folder / "qrels/train.tsv").read_text().splitlines())
    assert header == ["query-id", "corpus-id", "score"] and len(texts) == len(asked) + 2
    assert [(texts[query], texts[passage], score) for query, passage, score in pairs] == [
        (question, row["context"], "1") for question, row in asked
    ]
    assert sorted(path.name for path in tmp_path.iterdir()) == ["beir", "in.jsonl"]
