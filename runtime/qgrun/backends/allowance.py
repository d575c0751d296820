"""How many CPUs this process may use, which in a container is fewer than the host has."""

import math
import os
from pathlib import Path


def cpu_allowance(root: Path = Path("/")) -> int:
    count = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    groups = root / "sys/fs/cgroup"
    own = [line[4:] for line in _words(root / "proc/self/cgroup") if line.startswith("0::/")]
    nested = [Path(*Path(path).parts[:n]) for path in own for n in range(len(Path(path).parts) + 1)]
    limits = [_words(groups / group / "cpu.max") for group in nested]
    limits.append(
        _words(groups / "cpu/cpu.cfs_quota_us") + _words(groups / "cpu/cpu.cfs_period_us")
    )
    quotas = [int(x[0]) / int(x[1]) for x in limits if len(x) == 2 and x[0].isdigit()]
    return max(1, math.ceil(min([count or 1, *quotas])))


def _words(path: Path) -> list[str]:
    try:
        return path.read_text().split()
    except OSError:
        return []
