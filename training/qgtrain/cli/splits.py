"""`qgtrain splits`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from qgrun.cli.program import say
from qgtrain.cli.arguments import input_file


def splits(
    train: Annotated[Path, input_file("SQuAD's train-v1.1.json.")],
    dev: Annotated[Path, input_file("SQuAD's dev-v1.1.json.")],
    out: Annotated[Path, Option(help="The folder to write to.")],
) -> None:
    """Cut the papers' dev and test sets from SQuAD 1.1."""
    from qgtrain.splits import make_splits

    for name, count in make_splits(train, dev, out).items():
        say(f"{out / name}: {count:,} lines")
