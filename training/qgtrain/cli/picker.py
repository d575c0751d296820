"""`qgtrain picker`."""

import json
from pathlib import Path
from typing import Annotated

from typer import Option

from qgrun.bundle.shipped import DEFAULT_MODEL
from qgtrain.cli.arguments import (
    Dev,
    Titles,
    input_file,
)


def picker(
    dev: Dev,
    train: Annotated[Path | None, input_file("Fit new weights on these records.")] = None,
    titles: Titles = None,
    out: Annotated[Path, Option(help="Where new weights go.")] = Path("picking.json"),
    passages: Annotated[int, Option(min=1, help="Training passages, at most.")] = 4000,
) -> None:
    """Print how often picked answers are people's answers on dev."""
    from qgrun.bundle.manifest import Bundle
    from qgrun.bundle.storage import write_json
    from qgrun.generator import open_pipeline
    from qgtrain.data import read_rows
    from qgtrain.picker import fit_picker, marked_passages, match_rates

    labeller = open_pipeline(Bundle.open(DEFAULT_MODEL)).annotator
    weights = None
    if train:
        weights = fit_picker(marked_passages(labeller, read_rows(train, titles), passages))
        write_json(out, weights)
    print(json.dumps(match_rates(marked_passages(labeller, read_rows(dev)), weights), indent=2))
