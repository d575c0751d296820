"""The two commands: `label`, and then `student` for each model."""

from pathlib import Path
from typing import Annotated

import torch
from typer import Argument, Option

from qgrun.bundle.shipped import SHIPPED
from qgrun.cli.program import Program
from qgtrain.cli.arguments import Dev, Device, Titles, Train, choose_device, input_file
from qgtrain.data import Row, read_rows, read_texts
from qgtrain.distil import label as labelling
from qgtrain.distil.shards import Plan, Style
from qgtrain.distil.student import train_student
from qgtrain.trainer import Schedule

app = Program("Distil a pretrained teacher into the shipped models.", extra="qa,cpu")

Work = Annotated[Path, Option(help="The folder for the tuned teacher and the batches.")]


@app.command()
def label(
    teacher: Annotated[Path, Option(exists=True, file_okay=False, help="A BART model's folder.")],
    train: Train,
    taught: Annotated[Path, input_file("Questions in the style wanted for picked answers.")],
    text: Annotated[Path, input_file("The passages to ask about.")],
    work: Work,
    titles: Titles = None,
    student: Annotated[list[str] | None, Option(help="A bundle; by default, both shipped.")] = None,
    density: Annotated[float, Option(min=0.1, help="Answers in 100 words, for each style.")] = 11,
    batch_size: Annotated[int, Option(min=1, help="Of the students' batches.")] = 1024,
    workers: Annotated[int, Option(min=1, help="Processes for the work on text.")] = 1,
    device: Device = "auto",
) -> None:
    """Fine-tune the teacher, have it ask about the text, and make the students' batches."""
    plan = Plan(work, teacher, tuple(student or SHIPPED), density, batch_size)
    rows: dict[Style, list[Row]] = {"people": read_rows(train, titles), "taught": read_rows(taught)}
    labelling.label(plan, rows, read_texts(text), choose_device(device), workers)


@app.command()
def student(
    model: Annotated[str, Argument(help="A bundle that `label` was given.")],
    work: Work,
    dev: Dev,
    out: Annotated[Path, Option(help="The checkpoint's folder.")],
    epochs: Annotated[float, Option(min=0.001)] = 8,
    rate: Annotated[float, Option(min=0, help="Peak learning rate.")] = 0.004,
    dropout: Annotated[float, Option(min=0, max=0.9)] = 0.1,
    device: Device = "auto",
) -> None:
    """Train a model further on its batches."""
    torch.set_float32_matmul_precision("high")  # TF32 on a GPU
    schedule = Schedule(epochs, rate=rate)
    train_student(model, work, dev, schedule, dropout, out, choose_device(device))


if __name__ == "__main__":
    app()
