"""`qgtrain critic`."""

import json
from pathlib import Path
from typing import Annotated

from typer import Option

from qgrun.bundle.shipped import DEFAULT_MODEL
from qgrun.errors import QgError
from qgtrain.cli.arguments import Threads, input_file, set_up_torch

_LEAST_OF_EACH = 20


def critic(
    labelled: Annotated[Path, input_file("Decoded rows with `usable` and `picked` added.")],
    out: Annotated[Path, Option(help="Where the weights go.")] = Path("critic.json"),
    model: Annotated[str, Option(help="A bundle like those that wrote the rows.")] = DEFAULT_MODEL,
    threads: Threads = None,
) -> None:
    """Fit the critic that gives `confidence`, and print its cross-validated AUC."""
    from qgrun.bundle.manifest import Bundle
    from qgrun.bundle.storage import write_json
    from qgrun.generator import open_pipeline
    from qgtrain import critic as critics

    set_up_torch(threads)
    rows = critics.read_labelled(labelled)
    usable = sum(row.usable for row in rows)
    if min(usable, len(rows) - usable) < _LEAST_OF_EACH:
        raise QgError(
            f"{labelled} has {usable} usable rows of {len(rows)}; "
            f"it needs at least {_LEAST_OF_EACH} of each kind, and thousands are best"
        )
    pipeline = open_pipeline(Bundle.open(model), threads=threads)
    real = list(critics.judged(pipeline, rows))
    spoilt = list(critics.judged(pipeline, critics.corrupted(pipeline, rows)))
    write_json(out, critics.fit_critic(real + spoilt), indent=-1)
    auc = round(critics.cross_validated_auc(real, spoilt), 3)
    print(json.dumps({"rows": len(rows), "usable": usable, "AUC": auc}, indent=2))
