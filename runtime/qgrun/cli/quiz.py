"""`qgrun quiz`."""

import time
from contextlib import closing
from pathlib import Path
from typing import Annotated, Any, Unpack

import typer
from typer import Argument, Option

from qgrun.bundle.manifest import Bundle
from qgrun.bundle.shipped import DEFAULT_MODEL
from qgrun.cli.arguments import Backend, Device, Model, PrecisionFlag, Threads, with_options
from qgrun.cli.program import SOME_FAILED, say, standard_output
from qgrun.errors import QgError
from qgrun.files.inputs import Inputs
from qgrun.generator import open_pipeline
from qgrun.options import Changes

_OUTPUT = "html, xlsx, csv, jsonl, xml (Moodle), gift, zip (QTI, for Canvas) or apkg (Anki)."
_KIND = "choice: four choices. short: a typed answer. blank: a sentence with a gap."


@with_options(without=("score_questions", "n_best"))
def quiz(
    paths: Annotated[
        list[Path],
        Argument(metavar="INPUT...", help="Documents or folders; or an edited quiz, to convert."),
    ],
    output: Annotated[Path | None, Option("--output", "-o", help=_OUTPUT)] = None,
    count: Annotated[
        int | None, Option("--questions", "-n", help="How many questions; 15 by default.")
    ] = None,
    kind: Annotated[str | None, Option(help=_KIND)] = None,
    to: Annotated[str | None, Option(help="kahoot, or a format's name: see docs/quiz.md.")] = None,
    title: Annotated[str | None, Option(help="By default, the output's name.")] = None,
    input_format: Annotated[
        str | None, Option("--format", help="The input's, if not its extension.")
    ] = None,
    model: Model = DEFAULT_MODEL,
    backend: Backend = "auto",
    precision: PrecisionFlag = "auto",
    device: Device = 0,
    threads: Threads = None,
    **options: Unpack[Changes],
) -> None:
    """Make a quiz from documents, or convert one that you have edited."""
    from qgrun.quiz.compose import DEFAULT_QUESTIONS, Plan, Quiz, compose
    from qgrun.quiz.formats import format_for
    from qgrun.quiz.formats.sheets import json_lines
    from qgrun.quiz.review import is_quiz, read_quizzes

    started = time.monotonic()
    inputs = Inputs(paths, input_format)
    if output:
        inputs.check_not_overwritten(output)
        format_for(output, to)
    elif to:
        raise QgError("--to needs a file to write; add -o FILE")
    edited = [source for source in inputs.sources if is_quiz(source)]
    if len(edited) == len(inputs.sources):
        if count is not None or kind is not None:
            say("warning: every row of a quiz is converted as it stands; -n and --kind are ignored")
        made = Quiz(*read_quizzes(edited, options.get("seed") or 0))
    else:
        for source in edited:
            say(f"warning: {source.name} is a quiz already, so it is left out; convert it alone")
            inputs.sources.remove(source)
        chosen: Any = kind or "choice"
        plan = Plan(DEFAULT_QUESTIONS if count is None else count, chosen, to)
        bundle = Bundle.open(model, precision)
        with closing(open_pipeline(bundle, backend, threads, None, device)) as pipeline:
            made = compose(pipeline, inputs.records(), plan, options)
    for error in made.errors:
        say(f"error: {error.message}")
    if not made.items:
        raise QgError("found no good question; a quiz needs a few paragraphs of English prose")
    if output:
        made.save(output, to=to, title=title)
    else:
        standard_output().buffer.write(json_lines(made.items))
    say(f"{len(made.items):,} questions in {time.monotonic() - started:.1f} s")
    raise typer.Exit(SOME_FAILED if made.errors else 0)
