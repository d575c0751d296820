"""`qgrun decode`."""

import time
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import Annotated, Unpack

import typer
from typer import Argument, Option

from qgrun.bundle.manifest import Bundle
from qgrun.bundle.shipped import DEFAULT_MODEL
from qgrun.cli.arguments import (
    Backend,
    BatchSize,
    Device,
    Model,
    PrecisionFlag,
    Threads,
    with_options,
)
from qgrun.cli.program import SOME_FAILED, say, standard_output
from qgrun.cli.progress import progress, summary
from qgrun.decoding.scheduler import collect_rarely, switch_quickly
from qgrun.errors import QgError, quoted
from qgrun.files.inputs import Inputs
from qgrun.files.job import Job
from qgrun.files.journal import Tally
from qgrun.files.writers import Output
from qgrun.generator import open_pipeline
from qgrun.options import Changes
from qgrun.results import Result

JudgeFlag = Annotated[
    str | None,
    Option(
        metavar="MODEL",
        help="Rerank with this Hugging Face model, such as google/flan-t5-base; slow.",
    ),
]

_WARNINGS_SHOWN = 10


@with_options()
def decode(
    paths: Annotated[
        list[Path],
        Argument(metavar="INPUT...", help="Files of records, documents, folders, or - for stdin."),
    ],
    output: Annotated[
        Path | None,
        Option("--output", "-o", help="jsonl, json (SQuAD), csv, tsv, xlsx or parquet."),
    ] = None,
    to: Annotated[
        str | None, Option(help="hf: Hugging Face's SQuAD columns. beir: a folder for retrieval.")
    ] = None,
    model: Model = DEFAULT_MODEL,
    backend: Backend = "auto",
    precision: PrecisionFlag = "auto",
    device: Device = 0,
    threads: Threads = None,
    batch_size: BatchSize = None,
    judge: JudgeFlag = None,
    resume: Annotated[bool, Option("--resume", help="Finish an interrupted run.")] = False,
    kind: Annotated[
        str | None, Option("--format", help="The input's, if not its extension.")
    ] = None,
    column: Annotated[list[str] | None, Option(help="FIELD=NAME, such as context=Passage.")] = None,
    sheet: Annotated[str | None, Option(help="Which sheet of a workbook.")] = None,
    **options: Unpack[Changes],
) -> None:
    """Ask questions about every record or passage of some files."""
    if resume and output is None:
        raise QgError("--resume needs the -o FILE of the interrupted run")
    started = time.monotonic()
    if output is None:
        standard_output()  # before another file can take its place
    inputs, destination = Inputs(paths, kind, tuple(column or ()), sheet), Output(output, to)
    bundle = Bundle.open(model, precision)
    collect_rarely()
    with closing(open_pipeline(bundle, backend, threads, batch_size, device, judge)) as pipeline:
        switch_quickly(between_steps=not pipeline.backend.uses_cores)
        job = Job(pipeline, pipeline.options(**options), inputs, destination)
        say(f"{bundle.manifest.name} on {pipeline.backend.description}")
        try:
            tally = _run(job, resume)
        except KeyboardInterrupt:
            say("interrupted; add --resume to finish" if output else "interrupted")
            raise typer.Exit(130) from None
    if not tally.records:
        say("warning: the input holds no records")
    say(f"{summary(tally)} in {time.monotonic() - started:.1f} s")
    raise typer.Exit(SOME_FAILED if tally.errors else 0)


def _run(job: Job, resume: bool) -> Tally:
    is_to_file = job.output.path is not None
    warned: set[str] = set()
    with progress(job.inputs, is_to_file or not standard_output().isatty()) as show:

        def report(tally: Tally, results: Sequence[Result]) -> None:
            show(tally)
            _say_what_is_left_out(job.output, results, warned)

        if is_to_file:
            return job.to_file(resume, report)
        return job.to_stream(standard_output().buffer, report)


def _say_what_is_left_out(output: Output, results: Sequence[Result], warned: set[str]) -> None:
    """The training formats have no place for warnings, and only SQuAD JSON has one for errors."""
    if not (output.to or output.groups_by_passage):
        return
    for result in results:
        if result.error and output.to:
            say(f"error: record {quoted(result.id)}: {result.error.message}")
        for warning in result.warnings:
            if warning not in warned and len(warned) < _WARNINGS_SHOWN:
                warned.add(warning)
                say(f"warning: record {quoted(result.id)}: {warning}")
