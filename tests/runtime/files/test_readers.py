"""However a file was saved, it gives the records that its author meant, or says why not."""

import csv
import gzip
import io
import json
import subprocess
import tracemalloc
import zipfile
from datetime import date, datetime, time

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from qgrun.errors import QgError, RecordError
from qgrun.files.readers import Source
from tests.runtime.files.samples import (
    CAFE,
    CELLS,
    FILES,
    HEADER,
    LINES,
    MILL,
    RECORDS,
    lines,
    parquet,
    read,
    table,
    workbook,
)
from tests.support import command, run


def essentials(results):
    return [
        (r.id, r.question, r.context, r.answer, r.answer_start, r.warnings, r.error)
        for r in results
    ]


@pytest.mark.parametrize("name", FILES)
def test_every_form_gives_the_clean_files_questions(generator, tmp_path, name):
    wanted = essentials(generator.generate(RECORDS))
    assert [row[2:] for row in wanted] == [(*cells, (), None) for cells in CELLS]
    assert essentials(generator.generate(read(tmp_path, name, FILES[name]))) == wanted


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_plain_text_has_a_passage_for_each_paragraph(tmp_path, encoding):
    text = f"\n{CAFE}\n \n\n{MILL}\n".replace("\n", "\r\n")
    assert read(tmp_path, "a.txt", text.encode(encoding)) == [{"context": CAFE}, {"context": MILL}]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@given(text=st.text(st.sampled_from("€−™→≤αé ") | st.characters(min_codepoint=160, codec="utf-8")))
def test_unicode_is_never_misread(tmp_path_factory, text, encoding):
    passage = f"It cost {text}40."
    found = read(tmp_path_factory.getbasetemp(), "short.txt", passage.encode(encoding))
    assert found == [{"context": passage}]


@given(st.text("abc éü’“€ñÅ£", max_size=12))
def test_windows_text_is_read(tmp_path_factory, text):
    passage = f"The café {text} ran."
    found = read(tmp_path_factory.getbasetemp(), "short.txt", passage.encode("cp1252"))
    assert found == [{"context": passage}]


@pytest.mark.parametrize("data", [b"", b"\xef\xbb\xbf", b"\r\n"])
def test_an_empty_file_has_no_records(tmp_path, caplog, data):
    assert read(tmp_path, "a.csv", data) == read(tmp_path, "a.txt", data) == caplog.records == []


def test_prose_that_starts_like_a_header_is_prose(tmp_path):
    text = "Context, in short, matters."
    assert read(tmp_path, "a.txt", text.encode()) == [{"context": text}]


def test_one_nul_costs_nothing(tmp_path):
    assert read(tmp_path, "a.csv", b"context\nA\0B") == [{"context": "A\0B"}]


@pytest.mark.parametrize("name", ["a.jsonl", "a.json"])
def test_a_lone_surrogate_gives_the_row_that_the_api_gives(cli, generator, tmp_path, name):
    record = {"id": "mine", "context": "Bo \ud83e dug the well in 1790.", "answer": "1790"}
    (tmp_path / name).write_bytes(lines(record))
    done = cli("qgrun", "decode", tmp_path / name, "--backend", "cpu")
    assert json.loads(done.out) == generator.generate([record])[0].to_dict() and done.status == 0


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
        ("a.csv", table([["context", *range(2000)]]), "2,001 columns, and the limit is 2,000"),
        ("a.txt", "Passage\tAnswer\na\tb".encode("utf-16"), "--column context=NAME"),
        ("a.txt", "No mark.".encode("utf-16-le"), "is not UTF-8, UTF-16 or Windows-1252"),
        ("a.jsonl.gz", FILES["a.jsonl.gz"][:-20], "cannot read"),
        ("a.xlsx", b"context\na\n", "not a readable xlsx"),
        ("a.xlsx", workbook([HEADER], [HEADER]), "pick one with --sheet"),
        ("a.parquet", b"PAR1", "not a readable Parquet"),
        ("a.parquet", parquet([{"text": "a"}]), "--column context=NAME"),
        ("a.odt", b"PK", "cannot read the format 'odt'"),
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
        ("a.jsonl", b'{"context": ', "line 2, column 12"),
        ("a.jsonl", b'{"context": "caf\xe9"}', "line 2 is not UTF-8"),
        ("a.jsonl", b'{"answer": ' + b"9" * 5000 + b"}", "line 2 holds a number"),
        ("a.jsonl", b"[", "pass --format json"),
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


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("a.jsonl", b'{"id": "k", "context": "caf\xe9"}', "not UTF-8"),
        ("a.jsonl", lines({"ID": "k", "context": "a", "Context": "b"}), "rename one"),
        ("a.jsonl", lines({"id": "k", "context": "a", "answers": {"value": "a"}}), "has no text"),
        ("a.jsonl", lines({"id": "k", "question": "Who?", "answers": {"text": []}}), "no answer"),
        (
            "a.json",
            lines({"context": "a", "qas": [{"id": "k", "is_impossible": True}]}),
            "no answer",
        ),
        ("a.csv", b"id,context\nk,one, two", "more cells"),
        ("a.xlsx", workbook([["id", *HEADER], ["k", "In 7.", "=3+4"]]), "C2 has no saved value"),
        ("a.xlsx", workbook([["id", *HEADER], ["k", "#REF!"]]), "B2 holds the error '#REF!'"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_refused_row_keeps_its_id(generator, tmp_path, name, data, message):
    (result,) = generator.generate(read(tmp_path, name, data))
    assert result.id == "k" and message in result.error.message


def test_an_answer_that_looks_like_a_list_is_kept_if_the_passage_holds_it(tmp_path):
    found = read(tmp_path, "a.csv", table([HEADER[:2], ["It gives [1, 2] back.", "[1, 2]"]]))
    assert found[0]["answer"] == "[1, 2]"


def test_other_fields_that_look_like_answers_get_a_warning(generator, tmp_path):
    records = read(tmp_path, "a.csv", table([["context", "Correct Answer"], CELLS[0][:2]]))
    results = generator.generate(records, min_confidence=0)
    assert "--column answer=" in " ".join(results[0].warnings)


@pytest.mark.parametrize(
    ("name", "rows"),
    [
        ("a.tsv", ['"Emma" came out in 1815.', "Bo ran."]),
        ("a.tsv", ['"Emma came out in 1815.', "Bo ran."]),
        ("a.tsv", ['"Emma came out in 1815.', 'Bo cut it to 3"']),
        ("a.tsv", ['"Emma came out in 1815.', "Bo ran.", 'Bo cut it to 3"', 'He said "no".']),
        ("a.csv", ['"Emma" came out in 1815.', "Bo ran."]),
    ],
)
@pytest.mark.parametrize("layout", ["{0}|{1}", "{1}|{0}", "{1}|{0}|z"])
def test_plain_quotes_never_merge_rows(tmp_path, name, rows, layout):
    text = "\n".join([layout.format("context", "id"), *map(layout.format, rows, "1234")])
    found = read(tmp_path, name, text.replace("|", "\t" if name == "a.tsv" else ",").encode())
    assert [record["context"] for record in found] == rows


def test_a_stray_quote_in_a_csv_costs_one_row(tmp_path):
    first, *rest = read(tmp_path, "a.csv", b'id,context\n1,"Emma ran.\n2,Bo ran.\n3,It is 3"\n')
    assert "line 2: a quote" in str(first) and [record["id"] for record in rest] == ["2", "3"]


@pytest.mark.parametrize("delimiter", ",\t")
@pytest.mark.parametrize(
    "text", ["One, two\nthree, four\nfive", "One\n\tTwo", "It cost 1,000\nin all"]
)
def test_a_quoted_cell_may_hold_lines_and_delimiters(tmp_path, delimiter, text):
    for rows in ([["context", "id"], [text, "1"]], [["id", "context"], ["1", text]]):
        assert read(tmp_path, "a.csv", table(rows, delimiter)) == [{"id": "1", "context": text}]


def test_quotes_that_never_close_are_not_followed_again_and_again(tmp_path, monkeypatch):
    seen, reader = [], csv.reader
    counted = lambda lines: (seen.append(line) or line for line in lines)  # noqa: E731
    monkeypatch.setattr(csv, "reader", lambda lines, **style: reader(counted(lines), **style))
    assert len(read(tmp_path, "a.csv", b"context,answer\n" + b'a","b\n' * 500)) == 500
    assert len(seen) < 3 * 500


@pytest.mark.parametrize(
    ("value", "number_format", "written"),
    [
        (datetime(1911, 12, 14), "d mmmm yyyy", "14 December 1911"),
        (datetime(1911, 12, 14), "mm-dd-yy", "Dec. 14th, 1911"),
        (datetime(1911, 12, 14), "yyyy-mm-dd", "14/12/1911"),
        (datetime(1911, 12, 1), "mmm-yy", "December 1911"),
        (datetime(2031, 7, 4), "d-mmm", "4th of July"),
        (datetime(2031, 3, 4), "d-mmm", "3/4"),
        (datetime(1911, 12, 14, 15), "m/d/yy h:mm", "14 December 1911 at 3 p.m."),
        (time(7, 45), "h:mm", "7:45"),
        (time(19, 45), "h:mm AM/PM", "7:45 pm"),
        (0.125, "0.00%", "12.50%"),
        (0.6, "0%", "60 percent"),
        (2.75, "# ?/?", "2 3/4"),
        (4500, '"£"#,##0', "£4,500"),
        (False, "General", "false"),
    ],
)
def test_a_typed_cell_is_found_as_the_passage_spells_it(tmp_path, value, number_format, written):
    rows = [HEADER[:2], [f"Not 17:45 or 160%, but {written} it was.", value]]
    found = read(tmp_path, "a.xlsx", workbook(rows, formats={"B2": number_format}))
    assert found[0]["answer"] == written


def test_another_date_is_not_taken_for_the_answer(tmp_path):
    rows = [HEADER[:2], ["On 1 May 1946, or in May 1945.", datetime(1945, 5, 1)]]
    found = read(tmp_path, "a.xlsx", workbook(rows, formats={"B2": "d mmm yyyy"}))
    assert found[0]["answer"] == "1945-05-01"


def test_merged_cells_and_side_notes(tmp_path):
    rows = [HEADER[:2], [CAFE, "1954", "check", "=1+1"], [None, "René"], [None, "Åsa"]]
    found = read(tmp_path, "a.xlsx", workbook(rows, change=lambda s: s.merge_cells("A2:A3")))
    assert found == [
        {"context": CAFE, "answer": "1954", "column_3": "check", "column_4": "=1+1"},
        {"context": CAFE, "answer": "René"},
        {"context": None, "answer": "Åsa"},
    ]


def test_far_cells_and_rows_cost_nothing(tmp_path):
    data = workbook([HEADER, *CELLS], formats={"XFD5": "0.0"})
    with zipfile.ZipFile(io.BytesIO(data)) as old, zipfile.ZipFile(far := io.BytesIO(), "w") as new:
        for name in old.namelist():
            new.writestr(name, old.read(name).replace(b'<row r="5"', b'<row r="2000000000"'))
    assert read(tmp_path, "a.xlsx", far.getvalue()) == RECORDS


def test_a_chart_sheet_is_passed_over(tmp_path):
    from openpyxl.chart import BarChart

    def add_chart(sheet):
        sheet.parent.create_chartsheet("chart", 0).add_chart(BarChart())

    data = workbook([HEADER, *CELLS], change=add_chart)
    assert read(tmp_path, "a.xlsx", data) == RECORDS
    with pytest.raises(QgError, match="no sheet of cells named 'chart'"):
        read(tmp_path, "a.xlsx", data, sheet="chart")


def test_times_that_python_cannot_hold_become_text(tmp_path):
    fine = pa.timestamp("ns")
    columns = {
        "context": ["It began on 2 January 1970."],
        "answer": [date(1970, 1, 2)],
        "whole": pa.array([10**9], fine),
        "fine": pa.array([1], fine),
        "nested": pa.array([[{"at": 1}]], pa.list_(pa.struct({"at": fine}))),
        "far": pa.array([2**60], pa.timestamp("us")),
    }
    (found,) = read(tmp_path, "a.parquet", parquet(columns))
    assert (found["answer"], found["whole"]) == ("2 January 1970", datetime(1970, 1, 1, 0, 0, 1))
    assert found["fine"] == found["nested"][0]["at"] == "1970-01-01 00:00:00.000000001"
    assert str(2**60) in found["far"]


def peak_bytes(work):
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def test_a_value_that_parquet_stores_once_is_not_unpacked_for_every_row_at_once(tmp_path):
    shared = pa.DictionaryArray.from_arrays([0] * 256, ["a" * 500_000])
    (tmp_path / "a.parquet").write_bytes(parquet({"context": shared}))
    records = Source(tmp_path / "a.parquet").records()
    assert peak_bytes(lambda: sum(1 for _ in records)) < 40e6


def test_a_parquet_row_has_a_limit(tmp_path, monkeypatch):
    monkeypatch.setattr("qgrun.files.readers.parquet.MAX_ROW", 10_000)
    for cell in ([0] * 5000, ["a" * 1000] * 100):
        with pytest.raises(QgError, match="a row of over 10,000 bytes"):
            read(tmp_path, "a.parquet", parquet([{"context": "a", "note": cell}]))


def test_a_gzip_past_the_limit_is_refused_without_being_held(tmp_path, monkeypatch):
    monkeypatch.setattr("qgrun.files.whole.MAX_FILE", 8 << 20)
    data = gzip.compress(bytes(9 << 20))

    def refuse():
        with pytest.raises(QgError, match="is over 8 MiB"):
            read(tmp_path, "a.csv.gz", data)

    read(tmp_path, "a.txt", b"")  # its imports are not what is measured
    assert peak_bytes(refuse) < 2e6


def test_a_pipe_may_hold_a_format_that_needs_seeking():
    done = subprocess.run(
        command("qgrun", "decode", "-", "--format", "xlsx"),
        input=FILES["a.xlsx"],
        capture_output=True,
    )
    assert done.returncode == 0 and len(done.stdout.splitlines()) == 4
