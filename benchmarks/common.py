"""Data, commands and clocks shared by the benchmarks."""

import argparse
import json
import os
import random
import subprocess
import sys
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from qgrun.files.readers import Source

Row = dict[str, Any]


def parser(about: str | None) -> argparse.ArgumentParser:
    made = argparse.ArgumentParser(description=about)
    made.add_argument("--data", type=Path, required=True, help="SQuAD dev, or any records")
    made.add_argument("--model", default="pathqg_v")
    made.add_argument("--backend", default="cpu")
    made.add_argument("--threads", type=int, default=2)
    return made


def shuffled_rows(path: Path, count: int | None = None) -> list[Row]:
    fields = "context", "answer", "answer_start", "question"
    rows = [
        {k: row.get(k) for k in fields} for row in Source(path).records() if isinstance(row, dict)
    ]
    random.Random(0).shuffle(rows)
    return rows[:count]


def write_rows(path: Path, rows: Iterable[Row]) -> Path:
    with path.open("w") as file:
        file.writelines(json.dumps(row) + "\n" for row in rows)
    return path


def seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def program(name: str, *arguments: object) -> list[str]:
    return [str(Path(sys.executable).with_name(name)), *map(str, arguments)]


# A child's peak memory starts from its parent's, so a small process stands between us and it.
_MEASURE = """
import resource, subprocess, sys, time
started = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def measure(command: list[str]) -> tuple[float, float]:
    """A command's wall seconds and peak resident MB, on Linux."""
    done = subprocess.run(
        [sys.executable, "-S", "-c", _MEASURE, *command], capture_output=True, text=True
    )
    if done.returncode:
        raise SystemExit(done.stderr)
    elapsed, kibibytes = map(float, done.stdout.split())
    return elapsed, kibibytes * 1024 / 1e6


def resident_megabytes() -> float:
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 1e6


def show(results: object) -> None:
    print(
        json.dumps(
            json.loads(json.dumps(results), parse_float=lambda x: float(f"{float(x):.4g}")),
            indent=1,
        )
    )
