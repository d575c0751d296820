"""`qgtrain picker`."""

import json
from pathlib import Path
from typing import Annotated

from typer import Option

from qgrun.bundle.shipped import DEFAULT_MODEL, model_folder
from qgtrain.cli.arguments import Dev, Threads, Titles, input_file, set_up_torch


def picker(
    dev: Dev,
    train: Annotated[Path | None, input_file("Fit new weights on these records.")] = None,
    titles: Titles = None,
    terms: Annotated[Path | None, input_file("And on these, which have key `terms`.")] = None,
    dev_terms: Annotated[Path | None, input_file("Held-out records with key `terms`.")] = None,
    out: Annotated[Path, Option(help="Where new weights go.")] = Path("picking.json"),
    passages: Annotated[int, Option(min=1, help="Training passages, at most.")] = 4000,
    annotator: Annotated[str, Option(help="Whose annotator to use.")] = DEFAULT_MODEL,
    threads: Threads = None,
) -> None:
    """Print how often picked answers are people's answers, or key terms, on dev."""
    from qgrun.bundle.storage import write_json
    from qgrun.text.analysis.picking import Picker, shipped_picker
    from qgtrain.annotator.trained import TrainedAnnotator
    from qgtrain.data import read_rows
    from qgtrain.picker import fit_picker, match_rates, with_answers, with_terms

    set_up_torch(threads)
    labeller = TrainedAnnotator.load(model_folder(annotator)).annotator()
    chosen = shipped_picker()
    if train:
        asked = with_answers(labeller, read_rows(train, titles), passages)
        weights = fit_picker(asked, with_terms(labeller, terms) if terms else [], labeller.ranks)
        write_json(out, weights, indent=-1)
        chosen = Picker(weights)
    held_out = {"answers": with_answers(labeller, read_rows(dev))}
    if dev_terms:
        held_out["terms"] = with_terms(labeller, dev_terms)
    rates = {name: match_rates(chosen, part, labeller.ranks) for name, part in held_out.items()}
    print(json.dumps(rates, indent=2))
