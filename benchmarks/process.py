"""`qgrun decode` as a whole process, at default options: rate, cold start and peak memory.

With `--against`, another checkout's `.venv/bin/qgrun` takes turns with ours on the same files.
"""

import subprocess
import sys
import tempfile
from collections.abc import Mapping
from functools import partial
from pathlib import Path

from benchmarks import common

Commands = Mapping[str, list[str]]


def median_seconds(commands: Commands, rounds: int) -> dict[str, float]:
    quiet = partial(subprocess.run, check=True, capture_output=True)
    return common.in_turns({name: partial(quiet, x) for name, x in commands.items()}, rounds)


def main() -> None:
    parser = common.parser(__doc__)
    parser.add_argument("--against", type=Path, help="another checkout, with its .venv")
    parser.add_argument("--every", type=int, default=4, help="time every such row of the data")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--memory-rows", type=int, default=4000)
    given = parser.parse_args()
    programs = {"ours": Path(sys.executable).with_name("qgrun")}
    if given.against:
        programs["other"] = given.against / ".venv/bin/qgrun"
    rows = common.read_rows(given.data)
    timed = rows[:: given.every]

    with tempfile.TemporaryDirectory() as scratch:

        def commands(records: list[common.Row]) -> Commands:
            source = common.write_rows(Path(scratch, f"{len(records)}.jsonl"), records)
            arguments = ["decode", source, "-o", Path(scratch, "out.jsonl"), "--model", given.model]
            arguments += ["--backend", given.backend, "--threads", given.threads]
            return {name: list(map(str, [path, *arguments])) for name, path in programs.items()}

        cold = median_seconds(commands(rows[:1]), 2 * given.rounds + 1)
        elapsed = median_seconds(commands(timed), given.rounds)
        long_job = commands(common.shuffled_rows(given.data, given.memory_rows))
        peak = common.peak_megabytes(long_job["ours"])

    results = {
        "model": given.model,
        "processor": common.processor(),
        "rows": len(timed),
        "questions/s": {name: len(timed) / total for name, total in elapsed.items()},
        "first question, s": cold,
        f"peak MB of {given.memory_rows} rows": peak,
    }
    if given.against:
        results["times the other"] = elapsed["other"] / elapsed["ours"]
    common.show(results)


if __name__ == "__main__":
    main()
