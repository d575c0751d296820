"""`qgtrain fit`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from qgrun.bundle.shipped import DEFAULT_MODEL
from qgrun.cli.program import say
from qgrun.errors import QgError
from qgtrain.cli.arguments import (
    Dev,
    Device,
    Threads,
    Titles,
    Train,
    Vectors,
    choose_device,
    input_file,
    set_up_torch,
)

_SUITED = "By default, to suit the number of rows."


def fit(
    model: Annotated[str, Option(help="A name from docs/training.md, such as ean or pathqg_v.")],
    train: Train,
    dev: Dev,
    out: Annotated[Path, Option(help="The checkpoint's folder.")],
    size: Annotated[str | None, Option(help="compact (the default), paper or tiny.")] = None,
    resume: Annotated[bool, Option("--resume", help="Continue the run in --out.")] = False,
    init_from: Annotated[str | None, Option(help="Fine-tune a shipped name or a folder.")] = None,
    further: Annotated[
        bool, Option("--further", help="Train --init-from for one more stage; do not fine-tune it.")
    ] = False,
    titles: Titles = None,
    taught: Annotated[Path | None, input_file("Questions from `qgtrain rules` or `teach`.")] = None,
    taught_share: Annotated[
        float | None, Option(min=0, max=100, help="Taught rows in an epoch, for each of --train.")
    ] = None,
    vectors: Vectors = None,
    annotator: Annotated[str, Option(help="Whose annotator to use.")] = DEFAULT_MODEL,
    copy: Annotated[str | None, Option(help="Change the copy head: sum, max or none.")] = None,
    coverage: Annotated[str | None, Option(help="Change it: word, position or none.")] = None,
    epochs: Annotated[float | None, Option(min=0.001, max=10_000, help=_SUITED)] = None,
    batch_size: Annotated[int | None, Option(min=1, help=_SUITED)] = None,
    rate: Annotated[float | None, Option(min=0, help="Peak learning rate.")] = None,
    dropout: Annotated[float | None, Option(min=0, max=0.9, help="Change the model's.")] = None,
    seed: Annotated[int, Option(min=0, max=2**31)] = 1,
    device: Device = "auto",
    threads: Threads = None,
) -> None:
    """Train a model, keeping the checkpoint that is best on dev."""
    from qgtrain import fit as fitting
    from qgtrain.models.config import configure
    from qgtrain.trainer import Schedule

    if init_from and (size or vectors or copy or coverage or annotator != DEFAULT_MODEL):
        raise QgError(
            "--init-from keeps the model's size, words, annotator and heads; drop those flags"
        )
    if further and not init_from:
        raise QgError("--further needs --init-from, the model whose training goes on")
    set_up_torch(threads)
    config = configure(model, size or "compact", copy, coverage)
    schedule = Schedule(epochs or 0, batch_size or 0, rate, seed, taught_share)
    sources = fitting.Sources(train, dev, titles, vectors, init_from, annotator, taught, further)
    fitting.fit(config, sources, schedule, out, resume, choose_device(device), dropout)
    say(f"done; next: qgexport build --model {model} --checkpoint {out}")
