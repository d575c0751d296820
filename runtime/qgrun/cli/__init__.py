"""The `qgrun` command."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from qgrun.bundle.manifest import Bundle
from qgrun.bundle.shipped import DEFAULT_MODEL
from qgrun.cli.program import NOTHING_DONE, SOME_FAILED, Program, say
from qgrun.errors import QgError, missing_extra
from qgrun.files.job import Report, decode_to_file, decode_to_stream
from qgrun.files.journal import Tally
from qgrun.files.readers import Source
from qgrun.generator import Generator, open_pipeline
from qgrun.options import Options

app = Program("Generate questions from English text.", extra="cpu")


def _search(about: str) -> Any:
    return Option(help=about, rich_help_panel="Search (defaults come from the model)")


Model = Annotated[str, Option(help="pathqg_v, ean, or a bundle's folder.")]
Backend = Annotated[str, Option(help="auto, cpu, cuda or tensorrt.")]
Device = Annotated[int, Option(help="Which GPU.")]
Threads = Annotated[int | None, Option(help="CPU threads; by default all that we may use.")]
BatchSize = Annotated[int | None, Option(help="Questions decoded together.")]
Text = Annotated[str, Argument(help="The passage.")]
Answer = Annotated[str | None, Option(help="The answer; without one, answers are picked.")]
AnswerStart = Annotated[int | None, Option(help="The answer's offset, if it occurs twice.")]
End = Annotated[str | None, Option(help="PathQG: the entity where the path ends.")]
Beam = Annotated[int | None, _search("Hypotheses kept at each step.")]
Beta = Annotated[float | None, _search("Weight of uncertainty; 0 is ordinary beam search.")]
NBest = Annotated[int | None, _search("Questions returned for each answer.")]
MaxAnswers = Annotated[int | None, _search("Picked answers for each passage, at most.")]
MinScore = Annotated[float | None, _search("Drop picked answers whose question scores lower.")]
Hops = Annotated[int | None, _search("PathQG: how many facts the path holds.")]


def _given(context: typer.Context) -> dict[str, Any]:
    """The command's arguments that are decoding options."""
    return {name: x for name, x in context.params.items() if name in Options.__struct_fields__}


@app.command()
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
        float | None, _search("Stop at patience x beam finished questions.")
    ] = None,
    min_length: Annotated[int | None, _search("Fewest tokens in a question.")] = None,
    max_length: Annotated[int | None, _search("Most tokens in a question.")] = None,
    no_repeat_ngram: Annotated[int | None, _search("No run this long twice; 0 allows all.")] = None,
    coverage_penalty: Annotated[float | None, _search("For attending to a word again.")] = None,
    hide_answer: Annotated[bool | None, _search("Keep the answer out of the question.")] = None,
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
    options = pipeline.options(**_given(context))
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


@app.command()
def ask(
    context: typer.Context,
    text: Text,
    answer: Answer = None,
    answer_start: AnswerStart = None,
    end: End = None,
    model: Model = DEFAULT_MODEL,
    backend: Backend = "auto",
    device: Device = 0,
    beam: Beam = None,
    beta: Beta = None,
    n_best: NBest = None,
    max_answers: MaxAnswers = None,
    min_score: MinScore = None,
    hops: Hops = None,
) -> None:
    """Ask about one passage. A picked answer follows its question, after a tab."""
    record = {"context": text, "answer": answer, "answer_start": answer_start, "end": end}
    with Generator.load(model, backend=backend, device=device) as generator:
        results = generator.generate([record], **_given(context))
    for warning in dict.fromkeys(warning for result in results for warning in result.warnings):
        say(f"warning: {warning}")
    for result in results:
        if result.error:
            say(f"error: {result.error.message}")
            raise typer.Exit(SOME_FAILED)
        picked = "" if answer else "\t" + " ".join(str(result.answer).split())
        for question in (result.question, *(other.question for other in result.alternatives)):
            print(f"{question}{picked}")


@app.command()
def explain(
    context: typer.Context,
    text: Text,
    answer: Answer = None,
    answer_start: AnswerStart = None,
    end: End = None,
    output: Annotated[Path, Option("--output", "-o", help="The page.")] = Path("explanation.html"),
    model: Model = DEFAULT_MODEL,
    backend: Backend = "auto",
    beam: Beam = None,
    beta: Beta = None,
    hops: Hops = None,
) -> None:
    """Write a page that shows how a question came about."""
    from qgrun.decoding.explain.page import render
    from qgrun.decoding.explain.trace import trace

    pipeline = open_pipeline(Bundle.open(model), backend)
    record = {"context": text, "answer": answer, "answer_start": answer_start, "end": end}
    traced = trace(pipeline, record, pipeline.options(**_given(context)))
    output.write_text(render(traced), "utf-8", "replace")
    say(f"wrote {output}")


@app.command()
def serve(
    model: Model = DEFAULT_MODEL,
    backend: Backend = "auto",
    device: Device = 0,
    threads: Threads = None,
    batch_size: BatchSize = None,
    host: Annotated[str, Option(help="There is no authentication: use a proxy.")] = "127.0.0.1",
    port: Annotated[int, Option(min=0, max=65535)] = 8000,
    max_request_bytes: Annotated[int, Option(min=1, help="Larger requests get 413.")] = 8 << 20,
    max_queue: Annotated[int, Option(min=1, help="Records held at once; then 503.")] = 2048,
) -> None:
    """Serve questions over HTTP."""
    try:
        from qgrun.server import app as server
    except ImportError as error:
        raise missing_extra(error, "serve") from error
    with Generator.load(
        model, backend=backend, threads=threads, batch_size=batch_size, device=device
    ) as generator:
        server.run(server.create_app(generator, max_request_bytes, max_queue, say), host, port, say)


@app.command()
def doctor(
    verify: Annotated[bool, Option("--verify", help="Check each backend's results.")] = False,
    model: Model = DEFAULT_MODEL,
    device: Device = 0,
) -> None:
    """Report what is installed and which backends work."""
    from qgrun.cli.doctor import examine

    if not examine(Bundle.open(model), device, verify, print):
        raise typer.Exit(NOTHING_DONE)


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
