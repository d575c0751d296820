"""Data, commands and clocks shared by the benchmarks."""

import argparse
import json
import os
import platform
import random
import re
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from statistics import median
from typing import Any, TypeVar

from qgrun.files.readers import Source

Row = dict[str, Any]
T = TypeVar("T")


def parser(about: str | None) -> argparse.ArgumentParser:
    made = argparse.ArgumentParser(description=about)
    made.add_argument("--data", type=Path, required=True, help="SQuAD dev, or any records")
    made.add_argument("--model", default="pathqg_v")
    made.add_argument("--backend", default="cpu")
    made.add_argument("--threads", type=int, default=2)
    return made


def read_rows(path: Path) -> list[Row]:
    fields = "context", "answer", "answer_start", "question"
    records = (row for row in Source(path).records() if isinstance(row, dict))
    return [{name: row.get(name) for name in fields} for row in records]


def shuffled_rows(path: Path, count: int | None = None) -> list[Row]:
    rows = read_rows(path)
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


def in_turns(works: Mapping[T, Callable[[], object]], rounds: int) -> dict[T, float]:
    """The median seconds of each. They take turns, so that a slow spell falls on all alike."""
    times = [{name: seconds(work) for name, work in works.items()} for _ in range(rounds)]
    return {name: median(found[name] for found in times) for name in works}


def processor() -> str:
    """Its name, and the kernels that we run on it."""
    from qgkernels.native import BEST

    name, listing = platform.machine(), Path("/proc/cpuinfo")
    if listing.exists() and (found := re.search(r"model name\s*: (.*)", listing.read_text())):
        name = found[1]
    return f"{name}, {BEST} kernels"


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


def peak_megabytes(command: list[str]) -> float:
    """The peak resident memory of a command plus that of each process it starts, on Linux."""
    peaks: dict[int, int] = {}
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as running:
        while running.poll() is None:
            time.sleep(0.02)
            waiting = [running.pid]
            while waiting:
                folder = Path("/proc", str(pid := waiting.pop()))
                with suppress(OSError):  # it has just ended
                    if found := re.search(r"VmHWM:\s*(\d+)", (folder / "status").read_text()):
                        peaks[pid] = int(found[1])
                    for children in folder.glob("task/*/children"):
                        waiting += map(int, children.read_text().split())
    if running.returncode:
        raise SystemExit(f"{' '.join(command)} failed")
    return sum(peaks.values()) * 1024 / 1e6


def resident_megabytes() -> float:
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 1e6


def show(results: object) -> None:
    print(
        json.dumps(
            json.loads(json.dumps(results), parse_float=lambda x: float(f"{float(x):.4g}")),
            indent=1,
        )
    )
