"""`qgtrain definer`."""

import json
from pathlib import Path
from typing import Annotated

from typer import Option

from qgrun.bundle.shipped import DEFAULT_MODEL
from qgrun.errors import QgError
from qgtrain.cli.arguments import Threads, input_file, set_up_torch


def definer(
    train: Annotated[Path, input_file("Paragraphs with their terms' definitions marked.")],
    dev: Annotated[Path, input_file("More of them, to score on.")],
    out: Annotated[Path, Option(help="Where the weights go.")] = Path("weights.npz"),
    epochs: Annotated[int, Option(min=1, help="Passes over the paragraphs.")] = 16,
    threads: Threads = None,
) -> None:
    """Train the definer, which finds a quiz's definitions, and print its agreement with `dev`."""
    import numpy as np

    from qgrun.bundle.manifest import Bundle
    from qgrun.generator import open_pipeline
    from qgrun.quiz.definer.network import Definer
    from qgtrain.definer.fit import fit_definer
    from qgtrain.definer.marks import agreement, read_examples

    set_up_torch(threads)
    pipeline = open_pipeline(Bundle.open(DEFAULT_MODEL), threads=threads)
    examples, held_out = (list(read_examples(x, pipeline, x is train)) for x in (train, dev))
    for path, found in ((train, examples), (dev, held_out)):
        if not any(x.definition for x in found):
            raise QgError(f"{path} marks no definitions")
    out.touch()  # a path that cannot be written fails now
    weights = fit_definer(examples, epochs).arrays()
    with out.open("wb") as file:
        np.savez_compressed(file, allow_pickle=False, **weights)
    print(json.dumps(agreement(Definer(weights), held_out), indent=2))
