"""`qgrun explain`."""

from pathlib import Path
from typing import Annotated, Unpack

from typer import Option

from qgrun.bundle.manifest import Bundle
from qgrun.bundle.shipped import DEFAULT_MODEL
from qgrun.cli.arguments import (
    Answer,
    AnswerStart,
    Backend,
    End,
    Model,
    PrecisionFlag,
    Text,
    with_options,
)
from qgrun.cli.program import say
from qgrun.generator import open_pipeline
from qgrun.options import Changes


@with_options(without=("n_best", "max_answers", "min_score", "min_confidence", "score_questions"))
def explain(
    text: Text,
    answer: Answer = None,
    answer_start: AnswerStart = None,
    end: End = None,
    output: Annotated[Path, Option("--output", "-o", help="The page.")] = Path("explanation.html"),
    model: Model = DEFAULT_MODEL,
    backend: Backend = "auto",
    precision: PrecisionFlag = "auto",
    **options: Unpack[Changes],
) -> None:
    """Write a page that shows how a question came about."""
    from qgrun.decoding.explain.page import render
    from qgrun.decoding.explain.trace import trace

    pipeline = open_pipeline(Bundle.open(model, precision), backend)
    record = {"context": text, "answer": answer, "answer_start": answer_start, "end": end}
    traced = trace(pipeline, record, pipeline.options(**options))
    output.write_text(render(traced), "utf-8", "replace")
    say(f"wrote {output}")
