"""Whatever is written reads back the same, and a damaged file never raises anything but QgError."""

import io
import json
import random
import zipfile
from contextlib import suppress

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from qgrun.errors import QgError
from qgrun.files.json_text import dumps, well_formed
from qgrun.files.readers import Source
from qgrun.files.writers import Output
from qgrun.records import parse_record
from tests.runtime.files.samples import FILES, read

AWKWARD = [
    *"\"',;|\t\r\n \0\x0b\x85\u2028\ufeff\uffff=+-@<&[{é😀\ud83d",
    "_x000B_",
    "_x005F_",
    "#N/A",
]
TEXT = st.lists(st.sampled_from(AWKWARD) | st.characters(codec="utf-8"), max_size=12).map("".join)
FILLED = TEXT.filter(str.strip)  # in a table, a cell of white space is an empty cell
TRIALS = 20
LONG = "x" * 32_764 + "\x0b" + " " * 40_000
OUTPUTS = [
    *((f"a.{x}", None) for x in ("jsonl", "jsonl.gz", "json", "csv", "tsv", "xlsx", "parquet")),
    *((f"a.{x}", "hf") for x in ("jsonl", "parquet")),
]


@pytest.mark.parametrize(("name", "to"), OUTPUTS)
@settings(max_examples=25)
@given(st.lists(st.tuples(TEXT, FILLED, FILLED, FILLED), min_size=1, max_size=4))
@example([(LONG, "a", "b", "c"), ("😀" * 20_000, "a", "b", "c")])
def test_rows_read_back_the_same(tmp_path_factory, name, to, texts):
    rows = [
        {
            "id": f"r{number}",
            "question_id": f"r{number}",
            "context": before + answer,
            "question": question,
            "answer": answer,
            "answer_start": len(before),
            "title": title,
        }
        for number, (before, answer, question, title) in enumerate(texts)
    ]
    path = tmp_path_factory.getbasetemp() / name
    Output(path, to).write(lambda: iter(rows))
    records = list(Source(path).records())
    found = [
        (raw["id"], x.context, x.reference, x.answer, x.answer_start, x.extra["title"])
        for raw, x in zip(records, map(parse_record, records), strict=True)
    ]
    keeps_surrogates = "jsonl" in name and not to
    wanted = rows if keeps_surrogates else well_formed(rows)
    assert found == [(row["id"], *list(row.values())[2:]) for row in wanted]


VALUES = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats(allow_nan=False, allow_infinity=False)
    | TEXT,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXT, inner, max_size=3),
    max_leaves=6,
)


@pytest.mark.parametrize("extension", ["jsonl", "csv", "xlsx", "parquet"])
@settings(max_examples=25)
@given(st.lists(VALUES, min_size=1, max_size=4))
@example([0.5, 2**60])
def test_any_value_of_a_users_own_can_be_written(tmp_path_factory, extension, values):
    path = tmp_path_factory.getbasetemp() / f"own.{extension}"
    Output(path).write(lambda: ({"context": "a", "own": value} for value in values))
    found = [record["own"] for record in Source(path).records()]
    assert len(found) == len(values)
    if extension == "jsonl":
        assert json.dumps(found) == json.dumps(values)


def mutated(data, rng):
    at, length = rng.randrange(len(data)), rng.randrange(1, 12)
    insert = rng.choice(
        [b"", rng.randbytes(length), data[at - length : at], rng.choice(b'"[{,\n-9<').to_bytes()]
    )
    return data[:at] + insert + data[at + rng.choice([0, len(insert), length, len(data)]) :]


def with_a_part_mutated(data, rng):
    """A workbook's checksums would catch damage to its bytes before its XML is read."""
    with zipfile.ZipFile(io.BytesIO(data)) as old, zipfile.ZipFile(out := io.BytesIO(), "w") as new:
        damaged = rng.choice([x for x in old.namelist() if "sheet" in x or "styles" in x])
        for name in old.namelist():
            new.writestr(name, mutated(old.read(name), rng) if name == damaged else old.read(name))
    return out.getvalue()


@pytest.mark.parametrize("name", FILES)
def test_a_damaged_file_gives_rows_or_a_qgerror(tmp_path, name):
    rng = random.Random(name)
    for trial in range(TRIALS):
        damage = with_a_part_mutated if name.endswith(".xlsx") and trial % 3 else mutated
        with suppress(QgError):
            for record in read(tmp_path, name, damage(FILES[name], rng)):
                assert dumps(record)
                with suppress(QgError):
                    parse_record(record)
