"""For maintainers: `python -m qgexport.ship` replaces the models that ship in the wheel."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from qgcalib.gate import MAX_BLEU_LOSS
from qgcalib.precision import Settings, to_cpu_int8
from qgexport.build import export
from qgexport.staging import staged
from qgrun.bundle import shipped
from qgrun.bundle.manifest import ANNOTATOR_FILES
from qgrun.cli.program import Program, say
from qgrun.errors import QgError

app = Program("Replace the shipped models.", extra="export,cpu")


@app.command()
def ship(
    pathqg_v: Annotated[str, Argument(help="Its checkpoint, or its shipped name to keep it.")],
    ean: Annotated[str, Argument(help="The same for EAN. Both must have one annotator.")],
    calibration: Annotated[Path, Option(help="Dev records with references, never a test set.")],
    records: Annotated[int, Option(min=2, help="How many of them to read.")] = 8000,
) -> None:
    """Export both checkpoints, measure their INT8 ranges, and store their annotator once."""
    settings = Settings(calibration, max_bleu_loss=MAX_BLEU_LOSS, records=records)
    sources = {"pathqg_v": shipped.model_folder(pathqg_v), "ean": shipped.model_folder(ean)}
    with staged(shipped.PRETRAINED) as root:
        bundles = []
        for name, source in sources.items():
            (root / name).mkdir()
            bundles.append(export(name, source, root / name))
        for file in ANNOTATOR_FILES:
            if len({bundle.manifest.files[file] for bundle in bundles}) > 1:
                raise QgError(f"the checkpoints differ in {file}; train both with one annotator")
        (root / "annotator").mkdir()
        for bundle in bundles:
            say(f"{bundle.manifest.name}:")
            to_cpu_int8(bundle, settings, say)
            for file in ANNOTATOR_FILES:
                (bundle.folder / file).replace(root / "annotator" / file)
    size = sum(path.stat().st_size for path in shipped.PRETRAINED.rglob("*.safetensors"))
    say(f"wrote {shipped.PRETRAINED}, with {size / 1e6:.1f} MB of weights")


if __name__ == "__main__":
    app(["ship", *sys.argv[1:]])
