"""How many CPUs this process may use, which in a container is fewer than the host has."""

import math
import os
from collections.abc import Iterator
from pathlib import Path


def cpu_allowance(root: Path = Path("/")) -> int:
    count = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    allowed: float = count or 1
    for limit in _limits(root):
        if len(limit) == 2 and limit[0].isdigit():  # no limit is written as max or -1
            quota, period = map(int, limit)
            allowed = min(allowed, quota / period)
    return max(1, math.ceil(allowed))


def _limits(root: Path) -> Iterator[list[str]]:
    """The quota and period of cgroup v1, then of our v2 group and of each group above it."""
    groups = root / "sys/fs/cgroup"
    yield _words(groups / "cpu/cpu.cfs_quota_us") + _words(groups / "cpu/cpu.cfs_period_us")
    for line in _words(root / "proc/self/cgroup"):
        if line.startswith("0::/"):
            own = Path(line.removeprefix("0::/"))
            for group in (own, *own.parents):
                yield _words(groups / group / "cpu.max")


def _words(path: Path) -> list[str]:
    try:
        return path.read_text().split()
    except OSError:
        return []
