"""`qgtrain teach`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from qgrun.bundle.shipped import DEFAULT_MODEL
from qgrun.cli.program import say
from qgrun.decoding.seq2seq import PROMPT
from qgtrain.cli.arguments import Device, Threads, choose_device, set_up_torch


def teach(
    files: Annotated[list[Path], Argument(metavar="INPUT...", help="Files or folders of text.")],
    teacher: Annotated[str, Option(help="A Hugging Face sequence-to-sequence model, or a folder.")],
    out: Annotated[Path, Option(help="The training file to write, such as taught.jsonl.")],
    prompt: Annotated[
        str, Option(help="May use {context}, {answer}, {before} and {after}.")
    ] = PROMPT,
    model: Annotated[
        str, Option(help="The student, which picks answers and cuts the text around them.")
    ] = DEFAULT_MODEL,
    max_answers: Annotated[int, Option(min=1, help="Most answers picked for one passage.")] = 10,
    beam: Annotated[int, Option(min=1, max=32, help="The teacher's beam.")] = 4,
    column: Annotated[list[str] | None, Option(help="FIELD=NAME, such as context=Passage.")] = None,
    resume: Annotated[bool, Option("--resume", help="Finish an interrupted run.")] = False,
    batch_size: Annotated[int, Option(min=1, help="Questions written together.")] = 16,
    device: Device = "auto",
    threads: Threads = None,
) -> None:
    """Have a larger model write questions about your text, as a file that `fit` reads."""
    from qgrun.bundle.manifest import Bundle
    from qgrun.files.inputs import Inputs
    from qgrun.generator import open_pipeline
    from qgtrain import teach as teaching

    lesson = teaching.Lesson(teacher, prompt, beam, max_answers)
    inputs = Inputs(files, columns=tuple(column or ()))
    set_up_torch(threads)
    student = open_pipeline(Bundle.open(model), "cpu", threads)
    try:
        tally = teaching.teach(
            student, lesson, inputs, out, resume, batch_size, choose_device(device)
        )
    except KeyboardInterrupt:
        say("interrupted; add --resume to finish")
        raise typer.Exit(130) from None
    finally:
        student.close()
    say(f"wrote {tally.questions:,} rows to {out}; left out: {teaching.described(tally)}")
