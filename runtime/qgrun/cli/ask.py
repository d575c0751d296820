"""`qgrun ask`."""

import typer

from qgrun.bundle.shipped import DEFAULT_MODEL
from qgrun.cli.arguments import (
    Answer,
    AnswerStart,
    Backend,
    Beam,
    Beta,
    Device,
    End,
    Hops,
    MaxAnswers,
    MinScore,
    Model,
    NBest,
    Text,
    given_options,
)
from qgrun.cli.program import SOME_FAILED, say
from qgrun.generator import Generator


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
        results = generator.generate([record], **given_options(context))
    for warning in dict.fromkeys(warning for result in results for warning in result.warnings):
        say(f"warning: {warning}")
    for result in results:
        if result.error:
            say(f"error: {result.error.message}")
            raise typer.Exit(SOME_FAILED)
        picked = "" if answer else "\t" + " ".join(str(result.answer).split())
        for question in (result.question, *(other.question for other in result.alternatives)):
            print(f"{question}{picked}")
