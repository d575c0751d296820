"""`qgrun decode`."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from qgrun.bundle.manifest import Bundle
from qgrun.bundle.shipped import DEFAULT_MODEL
from qgrun.cli.arguments import (
    Backend,
    BatchSize,
    Beam,
    Beta,
    Device,
    Hops,
    MaxAnswers,
    MinScore,
    Model,
    NBest,
    Threads,
    given_options,
    search_option,
)
from qgrun.cli.program import SOME_FAILED, say
from qgrun.errors import QgError
from qgrun.files.job import Report, decode_to_file, decode_to_stream
from qgrun.files.journal import Tally
from qgrun.files.readers import Source
from qgrun.generator import open_pipeline


def decode(
    context: typer.Context,
    file: Annotated[Path, Argument(metavar="INPUT", help="A file of records, or - for stdin.")],
    output: Annotated[
        Path | None,
        Option("--output", "-o", help="jsonl, json (SQuAD), csv, tsv, xlsx or parquet."),
    ] = None,
    model: Model = DEFAULT_MODEL,
    backend: Backend = "auto",
    device: Device = 0,
    threads: Threads = None,
    batch_size: BatchSize = None,
    resume: Annotated[bool, Option("--resume", help="Finish an interrupted run.")] = False,
    kind: Annotated[
        str | None, Option("--format", help="The input's, if not its extension.")
    ] = None,
    column: Annotated[list[str] | None, Option(help="FIELD=NAME, such as context=Passage.")] = None,
    sheet: Annotated[str | None, Option(help="Which sheet of a workbook.")] = None,
    beam: Beam = None,
    beta: Beta = None,
    n_best: NBest = None,
    patience: Annotated[
        float | None, search_option("Stop at patience x beam finished questions.")
    ] = None,
    min_length: Annotated[int | None, search_option("Fewest tokens in a question.")] = None,
    max_length: Annotated[int | None, search_option("Most tokens in a question.")] = None,
    no_repeat_ngram: Annotated[
        int | None, search_option("No run this long twice; 0 allows all.")
    ] = None,
    coverage_penalty: Annotated[
        float | None, search_option("For attending to a word again.")
    ] = None,
    hide_answer: Annotated[
        bool | None, search_option("Keep the answer out of the question.")
    ] = None,
    max_answers: MaxAnswers = None,
    min_score: MinScore = None,
    hops: Hops = None,
) -> None:
    """Ask a question for every record of a file."""
    if resume and output is None:
        raise QgError("--resume needs the -o FILE of the interrupted run")
    started = time.monotonic()
    source = Source(file, kind, tuple(column or ()), sheet)
    pipeline = open_pipeline(Bundle.open(model), backend, threads, batch_size, device)
    options = pipeline.options(**given_options(context))
    say(f"{pipeline.bundle.manifest.name} on {pipeline.backend.description}")
    try:
        with _progress(shown=output is not None or not sys.stdout.isatty()) as report:
            if output:
                tally = decode_to_file(pipeline, options, source, output, resume, report)
            else:
                tally = decode_to_stream(pipeline, options, source, sys.stdout.buffer, report)
    except KeyboardInterrupt:
        say("interrupted" + "; add --resume to finish" * bool(output))
        raise typer.Exit(130) from None
    if not tally.records:
        say("warning: the input holds no records")
    say(f"{_summary(tally)} in {time.monotonic() - started:.1f} s")
    raise typer.Exit(SOME_FAILED if tally.errors else 0)


@contextmanager
def _progress(shown: bool) -> Iterator[Report]:
    if not (shown and sys.stderr.isatty()):
        yield lambda _: None
        return
    from rich.console import Console
    from rich.progress import Progress, SpinnerColumn, TimeElapsedColumn

    columns = SpinnerColumn(), "{task.description}", TimeElapsedColumn()
    console = Console(stderr=True)
    with Progress(*columns, console=console, transient=True, redirect_stdout=False) as progress:
        task = progress.add_task("starting")
        yield lambda tally: progress.update(task, description=_summary(tally))


def _summary(tally: Tally) -> str:
    parts = [f"{tally.questions:,} questions from {tally.records:,} records"]
    if tally.errors:
        kinds = ", ".join(f"{count:,} {code}" for code, count in sorted(tally.errors.items()))
        parts.append(f"{sum(tally.errors.values()):,} failed ({kinds})")
    if tally.warned:
        parts.append(f"{tally.warned:,} with warnings")
    if tally.filtered:
        parts.append(f"{tally.filtered:,} with nothing above --min-score")
    return ", ".join(parts)
