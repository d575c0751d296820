"""Time and peak memory of `qgrun decode` on awkward inputs, at a usual size and at ten times that.

Each run is a process of its own whose memory is capped, and must end with the expected exit
status. Linux only.
"""

import argparse
import gzip
import io
import random
import tempfile
import zipfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import openpyxl
import pyarrow as pa
import pyarrow.parquet

from benchmarks import common
from qgrun.files.whole import MAX_FILE

SENTENCE = "Ada built the mill in 1854."


@dataclass(frozen=True)
class Case:
    file: str
    write: Callable[[Path, int], object]  # the input, at this many times its usual size
    status: int = 0
    flags: Callable[[Path, int], tuple[object, ...]] = lambda path, times: ()


def one_sentence(path: Path, times: int) -> None:
    common.write_rows(path, [{"context": SENTENCE, "answer": "Ada"}] * times)


def repeating_answer(path: Path, times: int) -> None:
    common.write_rows(path, [{"context": "a " * 20_000 * times, "answer": "a " * 499 * times}])


def long_passage(path: Path, times: int) -> None:
    """Made-up names give every sentence questions of its own."""
    rng = random.Random(0)

    def name() -> str:
        return "".join(rng.choice("bdfklmnrst") + rng.choice("aeiou") for _ in range(3)).title()

    sentences = (
        f"{name()} {name()} built the {name()} Bridge in {rng.randrange(1500, 2000)}."
        for _ in range(400 * times)
    )
    common.write_rows(path, [{"context": " ".join(sentences)}])


def many_answers(path: Path, times: int) -> tuple[object, ...]:
    return "--max-answers", 500 * times, "--min-confidence", 0


def many_answers_to_squad(path: Path, times: int) -> tuple[object, ...]:
    return *many_answers(path, times), "-o", path.with_name("out.json")


def workbook(far_cells: int) -> bytes:
    book = openpyxl.Workbook()
    book.active.append(["context", "answer"])
    book.active.append([SENTENCE, "Ada"])
    for row in range(3, 3 + far_cells):
        book.active[f"XFD{row}"].number_format = "0.0"
    book.save(file := io.BytesIO())
    return file.getvalue()


def far_cells(path: Path, times: int) -> None:
    path.write_bytes(workbook(100 * times))


def far_row(path: Path, times: int) -> None:
    number = b'<row r="%d"' % (200_000_000 * times)
    with zipfile.ZipFile(io.BytesIO(workbook(0))) as old, zipfile.ZipFile(path, "w") as new:
        for part in old.namelist():
            new.writestr(part, old.read(part).replace(b'<row r="2"', number))


def open_quotes(path: Path, times: int) -> None:
    path.write_text("context,answer\n" + 'a","b\n' * 1000 * times)


def shared_cell(path: Path, times: int) -> None:
    note = pa.DictionaryArray.from_arrays([0] * 256, ["a" * 100_000 * times])
    table = pa.table({"context": [SENTENCE] * 256, "answer": ["Ada"] * 256, "note": note})
    pyarrow.parquet.write_table(table, path, compression="zstd", store_schema=False)


def gzip_past_the_limit(path: Path, times: int) -> None:
    member = gzip.compress(b"a" * (MAX_FILE // 100))
    path.write_bytes(member * 110 * times)


CASES = {
    "start-up": Case("a.jsonl", one_sentence),
    "repeating answer": Case("a.jsonl", repeating_answer, status=1),
    "many answers": Case("a.jsonl", long_passage, flags=many_answers),
    "many answers to SQuAD": Case("a.jsonl", long_passage, flags=many_answers_to_squad),
    "far cells": Case("a.xlsx", far_cells),
    "far row": Case("a.xlsx", far_row),
    "open quotes": Case("a.csv", open_quotes, status=1),
    "shared cell": Case("a.parquet", shared_cell),
    "gzip past the limit": Case("a.csv.gz", gzip_past_the_limit, status=2),
}


def measure(case: Case, times: int, cap: int) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, case.file)
        case.write(path, times)
        flags = "--backend", "cpu", "--threads", 1, *case.flags(path, times)
        capped = f'ulimit -d {cap * 1_000_000 // 1024}; "$@"; test $? = {case.status}'
        command = common.program("qgrun", "decode", path, *flags)
        elapsed, peak = common.measure(["sh", "-c", capped, "sh", *command])
    return {"seconds": elapsed, "peak MB": peak}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cap", type=int, default=600, help="MB that a run may allocate")
    parser.add_argument("--only", choices=CASES, nargs="+", default=CASES)
    given = parser.parse_args()
    common.show(
        {
            name: {f"x{times}": measure(CASES[name], times, given.cap) for times in (1, 10)}
            for name in given.only
        }
    )


if __name__ == "__main__":
    main()
