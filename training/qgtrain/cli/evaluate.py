"""`qgtrain evaluate`."""

import json
from pathlib import Path
from typing import Annotated

from typer import Option

from qgrun.bundle.shipped import DEFAULT_MODEL
from qgrun.errors import QgError, quoted
from qgtrain.cli.arguments import (
    Threads,
    input_file,
    set_up_torch,
)


def evaluate(
    data: Annotated[Path, input_file("Records with reference questions.")],
    model: Annotated[str | None, Option(help="A shipped name or a bundle to decode with.")] = None,
    predictions: Annotated[Path | None, input_file("Or: questions from any system.")] = None,
    against: Annotated[
        Path | None, input_file("A rival's questions, for a paired bootstrap.")
    ] = None,
    paths: Annotated[str, Option(help="automatic, or reference as in the paper.")] = "automatic",
    beam: int | None = None,
    beta: float | None = None,
    meteor: Annotated[bool, Option(help="METEOR needs Java.")] = True,
    qa: Annotated[int, Option(min=0, help="Measure answerability on this many rows.")] = 0,
    save: Annotated[Path | None, Option(help="Write the questions to this .txt file.")] = None,
    threads: Threads = None,
) -> None:
    """Score a model or a file of predictions, and print the scores as JSON."""
    from qgrun.bundle.manifest import Bundle
    from qgrun.generator import open_pipeline
    from qgtrain.data import read_rows
    from qgtrain.evaluation.answerability import answerability
    from qgtrain.evaluation.predictions import predict, read_predictions, reference_paths
    from qgtrain.evaluation.report import report

    if (model is None) == (predictions is None):
        raise QgError("pass either --model or --predictions")
    if paths not in ("automatic", "reference"):
        raise QgError(f"--paths is {quoted(paths)}; it must be automatic or reference")
    if save and save.suffix != ".txt":
        raise QgError(f"--save writes a question on each line; name a .txt file, not {save}")
    set_up_torch(threads)
    rows = read_rows(data)
    rival = read_predictions(against, rows) if against else None
    pipeline = open_pipeline(Bundle.open(model or DEFAULT_MODEL), threads=threads)
    known = reference_paths(pipeline, rows)
    if predictions:
        questions = read_predictions(predictions, rows)
    else:
        options = pipeline.options(beam=beam, beta=beta)
        questions = predict(pipeline, rows, options, known if paths == "reference" else None)
    if save:
        save.write_text("".join(f"{question}\n" for question in questions), "utf-8")
    scores = report(rows, questions, known, pipeline.annotator, meteor, rival)
    if model and pipeline.bundle.manifest.features.paths:
        scores = {"paths": paths} | scores
    if qa:
        scores["answerability"] = answerability(rows, questions, qa)
    print(json.dumps(scores, indent=2))
