"""The same few records, saved in every format and in the ways that programs save them."""

import csv
import gzip
import io
import json

import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq

from qgrun.files.readers import Source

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


def lines(*rows):
    return "".join(json.dumps(row) + "\n" for row in rows).encode()


def workbook(*sheets, formats=None, change=None):
    book = openpyxl.Workbook()
    for number, rows in enumerate(sheets):
        sheet = book.create_sheet(f"s{number}")
        for row in rows:
            sheet.append(row)
    for cell, number_format in (formats or {}).items():
        sheet[cell].number_format = number_format
    if change:
        change(sheet)
    book.save(file := io.BytesIO())
    return file.getvalue()


def parquet(rows):
    arrow = pa.table(rows) if isinstance(rows, dict) else pa.Table.from_pylist(rows)
    pq.write_table(arrow, file := io.BytesIO())
    return file.getvalue()


def paragraphs(qas):
    return [{"context": CAFE, "qas": qas[:2]}, {"context": MILL, "qas": qas[2:]}]


def answers_as(spell):
    return table([["context", "Answers"], *([c, spell(a, s)] for c, a, s in CELLS)])


HUGGING_FACE = [{"context": c, "answers": {"text": [a], "answer_start": [s]}} for c, a, s in CELLS]
SQUAD = paragraphs([{"answers": [{"text": a, "answer_start": s}]} for _, a, s in CELLS])
ARTICLE = {"title": "t", "paragraphs": SQUAD}
MRQA = paragraphs(
    [
        {"answers": ["other"], "detected_answers": [{"text": a, "char_spans": [[s, s + 3]]}]}
        for _, a, s in CELLS
    ]
)
NUMBERS = [HEADER, [CAFE, 1954, 38.0], [CAFE, 14000, 54], [MILL, 0.6, "15"], CELLS[3]]
FILES = {
    "a.jsonl.gz": gzip.compress(LINES.encode()),
    "bom.JSONL": LINES.replace("\n", "\r\n\r\n").encode("utf-8-sig"),
    "wide.jsonl": LINES.encode("utf-16"),
    "keys.jsonl": LINES.replace('"context"', '"Context "').encode(),
    "hub.jsonl": "\n".join(map(json.dumps, HUGGING_FACE)).encode(),
    "array.json": json.dumps(RECORDS, indent=1).encode("utf-8-sig"),
    "squad.json": lines({"data": [ARTICLE]}),
    "squad.json.gz": gzip.compress(lines({"data": [ARTICLE]})),
    "a.csv": table(),
    "a.tsv": table(delimiter="\t"),
    "bom.csv": table(encoding="utf-8-sig"),
    "wide.csv": table(delimiter="\t", encoding="utf-16"),
    "windows.csv": table(delimiter=";", encoding="cp1252"),
    "untidy.csv": table(UNTIDY, ";"),
    "numbers.csv": table([*NUMBERS[:3], *CELLS[2:]]),
    "a.xlsx": workbook([HEADER, *CELLS]),
    "untidy.xlsx": workbook([["notes"]], UNTIDY),
    "numbers.xlsx": workbook(NUMBERS, formats={"B4": "0%"}),
    "a.parquet": parquet(RECORDS),
    "hub.parquet": parquet(HUGGING_FACE),
    "a.parquet.gz": gzip.compress(parquet(RECORDS)),
    "nested.parquet": parquet(SQUAD),
    "articles.jsonl": lines(ARTICLE),
    "one-line.jsonl": lines({"data": [ARTICLE]}),
    "paragraphs.json": lines(SQUAD),
    "mrqa.jsonl": lines({"header": {"split": "dev"}}, *MRQA),
    "null.jsonl": lines(*(row | {"answer": None, "x": float("nan")} for row in HUGGING_FACE)),
    "json.csv": answers_as(lambda a, s: json.dumps({"text": [a], "answer_start": [s]})),
    "python.csv": answers_as(lambda a, s: repr([{"text": a, "answer_start": s}])),
    "numpy.csv": answers_as(
        lambda a, s: repr({"text": np.array([a, "x"], object), "answer_start": np.array([s, 0])})
    ),
    "array.csv": answers_as(lambda a, _: str(np.array([a, "x"]))),
    "plain.csv": answers_as(lambda a, _: a),
    "flat.csv": table(
        [["context", "answers.text", "answers.answer_start"], *([c, [a], [s]] for c, a, s in CELLS)]
    ),
    "joined.csv": table([HEADER, *CELLS[:2], HEADER, *CELLS[2:]]),
    "titled.csv": table([["Context", "Term 2"], *[[]] * 30, HEADER, *CELLS]),
    "excel.txt": table(delimiter="\t", encoding="utf-16"),
}


def read(tmp_path, name, data, **settings):
    (tmp_path / name).write_bytes(data)
    return list(Source(tmp_path / name, **settings).records())
