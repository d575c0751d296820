"""Time and peak memory of `qgrun decode` on 10,000 and on 100,000 rows."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks import common
from benchmarks.common import Row


def repeated(rows: list[Row], times: int) -> Iterator[Row]:
    """Trailing spaces make each copy's passages new to the cache."""
    return (row | {"context": row["context"] + " " * n} for n in range(times) for row in rows)


def main() -> None:
    parser = common.parser(__doc__)
    parser.add_argument("--rows", type=int, default=10_000)
    parser.add_argument("--beam", type=int, default=4)
    given = parser.parse_args()
    rows = sorted(common.shuffled_rows(given.data, given.rows), key=lambda row: row["context"])
    flags = "--model", given.model, "--backend", given.backend, "--threads", given.threads
    results = {}
    with tempfile.TemporaryDirectory() as scratch:
        for times in (1, 10):
            source = common.write_rows(Path(scratch, "in.jsonl"), repeated(rows, times))
            arguments = source, "-o", f"{scratch}/out.jsonl", "--beam", given.beam, *flags
            elapsed, peak = common.measure(common.program("qgrun", "decode", *arguments))
            results[f"{times * len(rows)} rows"] = {"seconds": elapsed, "peak MB": peak}
    common.show(results)


if __name__ == "__main__":
    main()
