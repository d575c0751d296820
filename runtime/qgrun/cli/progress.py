"""What `qgrun decode` says about a job, while it runs and when it ends."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta

from qgrun.files.inputs import Inputs
from qgrun.files.journal import Tally


def summary(tally: Tally) -> str:
    parts = [f"{tally.questions:,} questions from {tally.records:,} records"]
    if tally.errors:
        kinds = ", ".join(f"{count:,} {code}" for code, count in sorted(tally.errors.items()))
        parts.append(f"{sum(tally.errors.values()):,} failed ({kinds})")
    if tally.warned:
        parts.append(f"{tally.warned:,} with warnings")
    if tally.filtered:
        parts.append(f"{tally.filtered:,} with nothing above --min-score and --min-confidence")
    return ", ".join(parts)


@contextmanager
def progress(inputs: Inputs, is_wanted: bool) -> Iterator[Callable[[Tally], None]]:
    """A line on a terminal. Files of records are counted first; documents give an estimate."""
    if not (is_wanted and sys.stderr is not None and sys.stderr.isatty()):
        yield lambda _: None
        return
    from rich import progress as bars
    from rich.console import Console

    columns = (
        bars.SpinnerColumn(),
        "{task.description}",
        bars.BarColumn(),
        bars.TimeElapsedColumn(),
        "{task.fields[left]}",
    )
    console = Console(stderr=True)
    with bars.Progress(*columns, console=console, transient=True, redirect_stdout=False) as shown:
        task = shown.add_task("reading", total=None, left="")
        count = None
        if inputs.can_be_counted:
            for count, _ in enumerate(inputs.records(), 1):
                if count % 1000 == 0:
                    shown.update(task, description=f"reading: {count:,} records")
        first: tuple[float, int] | None = None  # the speed is measured from here, also on resuming

        def show(tally: Tally) -> None:
            nonlocal first
            total = count or inputs.expected
            done = f"{tally.records:,}"
            if total:
                total = max(total, tally.records)
                done += f" of {total:,}" if count else f" of about {total:,}"
            description = f"{tally.questions:,} questions from {done} records"
            shown.update(task, total=total, completed=tally.records, description=description)
            now = time.monotonic()
            then, before = first = first or (now, tally.records)
            if total and tally.records > before:
                seconds = (total - tally.records) * (now - then) / (tally.records - before)
                shown.update(task, left=f"{timedelta(seconds=round(seconds))} left")

        yield show
