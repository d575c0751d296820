"""`qgrun ask`."""

import os
from collections.abc import Iterator
from contextlib import suppress
from itertools import zip_longest
from pathlib import Path
from typing import Annotated, Any, Unpack

import typer
from typer import Argument, Option

from qgrun.bundle.shipped import DEFAULT_MODEL
from qgrun.cli.arguments import Backend, Device, End, Model, PrecisionFlag, with_options
from qgrun.cli.decode import JudgeFlag
from qgrun.cli.program import SOME_FAILED, say, standard_output
from qgrun.errors import QgError, RecordError, quoted
from qgrun.files.readers import FORMATS, Source, extension
from qgrun.generator import Generator
from qgrun.options import Changes
from qgrun.results import Result
from qgrun.text.analysis.answer import is_whole_word, locate


@with_options(without=("score_questions",))
def ask(
    text: Annotated[str, Argument(help="The passage, a file, or - for stdin.")],
    answer: Annotated[
        list[str] | None, Option(help="An answer; repeat it for more. With none, they are picked.")
    ] = None,
    answer_start: Annotated[
        list[int] | None, Option(help="The answer's offset, if it occurs twice; one for each.")
    ] = None,
    end: End = None,
    model: Model = DEFAULT_MODEL,
    backend: Backend = "auto",
    precision: PrecisionFlag = "auto",
    device: Device = 0,
    judge: JudgeFlag = None,
    **options: Unpack[Changes],
) -> None:
    """Ask about a passage or a file. Unless you gave just one answer, it follows after a tab."""
    out, answers, starts = standard_output(), answer or [], answer_start or []
    if starts and len(starts) != len(answers):
        raise QgError("give one --answer-start for each --answer, or none")
    records = _passages(text)
    if answers:
        records = [_about(records, *given) for given in zip_longest(answers, starts)]
    if end is not None:
        records = [x | {"end": end} if isinstance(x, dict) else x for x in records]
    with Generator.load(
        model, backend=backend, precision=precision, device=device, judge=judge
    ) as generator:
        results = generator.generate(records, **options)
    for warning in dict.fromkeys(warning for result in results for warning in result.warnings):
        say(f"warning: {warning}")
    for result in results:
        if result.error:
            say(f"error: {result.error.message}")
        else:
            for line in _lines(result, shows_answer=len(answers) != 1):
                print(line.encode(out.encoding, "replace").decode(out.encoding), file=out)
    out.flush()
    if not results:
        say("no question was good enough; lower --min-score or --min-confidence to see some")
    if any(result.error for result in results):
        raise typer.Exit(SOME_FAILED)


def _passages(text: str) -> list[Any]:
    """The text itself, or the records of the file that it names."""
    path = Path(text)
    if os.path.isdir(text) and "/" in text:  # noqa: PTH112 (pathlib raises if the text is long)
        raise QgError(f"{text} is a folder; qgrun decode and qgrun quiz read folders")
    is_file_name = extension(path) in FORMATS and len(text.split()) == 1
    if not (text == "-" or is_file_name or os.path.isfile(text)):  # noqa: PTH113
        return [{"context": text}]
    source = Source(path, None if extension(path) else "txt")
    records = list(source.records())
    if not records:
        raise QgError(f"{source.name} holds no text")
    return records


def _about(records: list[Any], answer: str, start: int | None) -> object:
    """The first passage that holds the answer, if possible as a whole word."""
    given = {"answer": answer, "answer_start": start}
    if len(records) == 1 and isinstance(records[0], dict):
        return {"context": records[0].get("context")} | given
    holders = _holders(records, answer)
    best = max(holders, key=lambda holder: holder[1], default=None)
    if best is None:
        return RecordError("answer_not_found", f"no passage holds the answer {quoted(answer)}")
    return {"context": best[0]} | given


def _holders(records: list[Any], answer: str) -> Iterator[tuple[str, bool]]:
    for record in records:
        if isinstance(record, dict) and isinstance(context := record.get("context"), str):
            with suppress(RecordError):
                place = locate(context, answer)
                yield context, is_whole_word(context, place.start, place.end)


def _lines(result: Result, shows_answer: bool) -> Iterator[str]:
    ending = "\t" + " ".join(str(result.answer).split()) if shows_answer else ""
    for question in (result.question, *(other.question for other in result.alternatives)):
        yield f"{question}{ending}"
