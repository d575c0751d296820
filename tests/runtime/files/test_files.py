"""The same records in every format, saved in every way, and every output read back."""

import csv
import gzip
import io
import json

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from qgrun.errors import RecordError
from qgrun.files.formulas import guarded, unguarded
from qgrun.files.readers import Source
from tests.support import read_lines, run, write_lines

CAFE = "René’s café, “Le Cygne”; it opened in 1954 and served 14,000 guests."
MILL = "The mill makes 60% of the town’s flour.\nIt was built by Åsa Lund."
RECORDS = [
    {"context": CAFE, "answer": "1954", "answer_start": 38},
    {"context": CAFE, "answer": "14,000", "answer_start": 54},
    {"context": MILL, "answer": "60%", "answer_start": 15},
    {"context": MILL, "answer": "Åsa Lund", "answer_start": 56},
]
HEADER = list(RECORDS[0])
CELLS = [list(record.values()) for record in RECORDS]
LINES = "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in RECORDS)
UNTIDY = [
    ["Quiz passages"],
    [],
    [" Context", "ANSWER ", "Answer Start", ""],
    CELLS[0],
    ["", ""],
    *CELLS[1:],
    [],
]


def table(rows=(HEADER, *CELLS), delimiter=",", encoding="utf-8"):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows(rows)
    return text.getvalue().encode(encoding)


def workbook(*sheets, percent=None):
    book = openpyxl.Workbook()
    for number, rows in enumerate(sheets):
        sheet = book.create_sheet(f"s{number}")
        for row in rows:
            sheet.append(row)
    if percent:
        sheet[percent].number_format = "0%"
    book.save(file := io.BytesIO())
    return file.getvalue()


def parquet(rows):
    pq.write_table(pa.Table.from_pylist(rows), file := io.BytesIO())
    return file.getvalue()


def squad():
    qas = [{"answers": [{"text": r["answer"], "answer_start": r["answer_start"]}]} for r in RECORDS]
    paragraphs = [{"context": CAFE, "qas": qas[:2]}, {"context": MILL, "qas": qas[2:]}]
    return json.dumps({"data": [{"title": "t", "paragraphs": paragraphs}]}).encode()


HUGGING_FACE = [{"context": c, "answers": {"text": [a], "answer_start": [s]}} for c, a, s in CELLS]
NUMBERS = [HEADER, [CAFE, 1954, 38.0], [CAFE, 14000, 54], [MILL, 0.6, "15"], CELLS[3]]
FILES = {
    "a.jsonl.gz": gzip.compress(LINES.encode()),
    "bom.JSONL": LINES.replace("\n", "\r\n\r\n").encode("utf-8-sig"),
    "wide.jsonl": LINES.encode("utf-16"),
    "keys.jsonl": LINES.replace('"context"', '"Context "').encode(),
    "hub.jsonl": "\n".join(map(json.dumps, HUGGING_FACE)).encode(),
    "array.json": json.dumps(RECORDS, indent=1).encode("utf-8-sig"),
    "squad.json": squad(),
    "squad.json.gz": gzip.compress(squad()),
    "a.csv": table(),
    "a.tsv": table(delimiter="\t"),
    "bom.csv": table(encoding="utf-8-sig"),
    "wide.csv": table(delimiter="\t", encoding="utf-16"),
    "windows.csv": table(delimiter=";", encoding="cp1252"),
    "untidy.csv": table(UNTIDY, ";"),
    "numbers.csv": table([*NUMBERS[:3], *CELLS[2:]]),
    "a.xlsx": workbook([HEADER, *CELLS]),
    "untidy.xlsx": workbook([["notes"]], UNTIDY),
    "numbers.xlsx": workbook(NUMBERS, percent="B4"),
    "a.parquet": parquet(RECORDS),
    "hub.parquet": parquet(HUGGING_FACE),
}


def essentials(results):
    return [
        (r.id, r.question, r.context, r.answer, r.answer_start, r.warnings, r.error)
        for r in results
    ]


def read(tmp_path, name, data, **settings):
    (tmp_path / name).write_bytes(data)
    return list(Source(tmp_path / name, **settings).records())


@pytest.mark.parametrize("name", FILES)
def test_every_form_gives_the_clean_files_questions(generator, tmp_path, name):
    wanted = essentials(generator.generate(RECORDS))
    assert [row[2:] for row in wanted] == [(*cells, (), None) for cells in CELLS]
    assert essentials(generator.generate(read(tmp_path, name, FILES[name]))) == wanted


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_plain_text_has_a_passage_for_each_paragraph(tmp_path, encoding):
    text = f"\n{CAFE}\n \n\n{MILL}\n".replace("\n", "\r\n")
    assert read(tmp_path, "a.txt", text.encode(encoding)) == [{"context": CAFE}, {"context": MILL}]


@given(st.text("abc éü’“€ñÅ£", max_size=12), st.sampled_from(["utf-8", "cp1252", "utf-16"]))
def test_short_files_are_not_misread(tmp_path_factory, text, encoding):
    passage = f"The {text} ran."
    found = read(
        tmp_path_factory.getbasetemp(), "short.csv", f"context\n{passage}".encode(encoding)
    )
    assert found == [{"context": passage}]


def test_standard_input():
    done = run("qgrun", "decode", "-", input=LINES, encoding="utf-8")
    assert [json.loads(line)["answer"] for line in done.stdout.splitlines()] == [
        c[1] for c in CELLS
    ]
    assert done.returncode == 0 and "4 questions from 4 records" in done.stderr


def test_columns_can_be_mapped(tmp_path):
    data = b"Passage,Key Term,context,end\nOslo is old.,Oslo,history,9\n"
    found = read(tmp_path, "a.csv", data, columns=("context=passage", "answer=key term", "end="))
    assert found == [
        {"context": "Oslo is old.", "answer": "Oslo", "input_context": "history", "input_end": "9"}
    ]


def test_a_sheet_can_be_chosen(tmp_path):
    data = workbook([HEADER, CELLS[0]], [HEADER, CELLS[3]])
    assert read(tmp_path, "a.xlsx", data, sheet="s1") == [RECORDS[3]]


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("a.csv", b"text,answer\na,b\n", "--column context=NAME"),
        ("a.csv", b"\ncontext,Context\na,b\n", "line 2: the columns 'context' and 'Context'"),
        ("a.csv", bytes(range(256)), "is not UTF-8, UTF-16 or Windows-1252"),
        ("a.json", LINES.encode(), "line 2: not valid JSON: Extra data; for a record on each line"),
        ("a.json", b"[" * 100_000, "nested too deeply"),
        ("a.json", b'{"data": [{"paragraphs": 3}]}', "is not SQuAD JSON"),
        ("a.jsonl.gz", FILES["a.jsonl.gz"][:-20], "cannot read"),
        ("a.xlsx", b"context\na\n", "not a readable xlsx"),
        ("a.xlsx", workbook([HEADER], [HEADER]), "pick one with --sheet"),
        ("a.parquet", b"PAR1", "not a readable Parquet"),
        ("a.parquet", parquet([{"text": "a"}]), "--column context=NAME"),
        ("a.pdf", b"%PDF", "cannot read the format 'pdf'"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_exits_2_with_its_cause(cli, tmp_path, name, data, message):
    (tmp_path / name).write_bytes(data)
    done = cli("qgrun", "decode", tmp_path / name, "-o", tmp_path / "out.jsonl")
    assert done.status == 2 and message in done.err
    assert [path.name for path in tmp_path.iterdir()] == [name]


@pytest.mark.parametrize(
    ("name", "bad", "message"),
    [
        ("a.jsonl", b'{"context": ', "line 2: Input data was truncated"),
        ("a.jsonl", b'{"context": "caf\xe9"}', "line 2 is not UTF-8"),
        ("a.jsonl", b'{"context": "\\ud800"}', "line 2"),
        ("a.jsonl", b"[1]", "line 2 is not an object"),
        ("a.jsonl", b'{"a": ' + b"[" * 64 + b"]" * 64 + b"}", "line 2 is nested over 64"),
        ("a.jsonl", b"[" * 9000, "line 2 is nested over 64"),
        ("a.jsonl", b"x" * 25_000, "line 2 is over 10,000 characters"),
        ("a.csv", b"one, two", "line 3 has more cells"),
        ("a.csv", b'"never closed', "line 3: a quote"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_line_costs_only_its_own_row(tmp_path, monkeypatch, name, bad, message):
    monkeypatch.setattr("qgrun.files.readers.json_formats.MAX_LINE", 10_000)
    header, good = (b"context\n", b"a") if name == "a.csv" else (b"", b'{"context": "a"}')
    before, fault, after = read(tmp_path, name, header + b"\n".join([good, bad, good]))
    assert before == after == {"context": "a"}
    assert isinstance(fault, RecordError) and message in str(fault)


def test_a_file_too_large_to_read_whole_is_refused(cli, tmp_path):
    with (tmp_path / "a.csv").open("wb") as file:
        file.truncate(2**30 + 1)
    assert "is over 1024 MiB" in cli("qgrun", "decode", tmp_path / "a.csv").err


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
