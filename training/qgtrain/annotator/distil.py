"""From rows to a saved annotator and its scores."""

from pathlib import Path

from qgrun.bundle.tensors import ANNOTATOR_WEIGHTS_FILE
from qgrun.errors import QgError
from qgtrain.annotator.agreement import agreement
from qgtrain.annotator.fit import fit_annotator
from qgtrain.annotator.teacher import label
from qgtrain.annotator.trained import TrainedAnnotator
from qgtrain.evaluation.graphs import graph_statistics


def distil(
    train: list[str],
    dev: list[str],
    teacher: str,
    vectors: Path | None,
    epochs: int,
    seed: int,
    out: Path,
) -> dict[str, dict[str, float]]:
    if (out / ANNOTATOR_WEIGHTS_FILE).exists():
        raise QgError(f"{out} already holds an annotator; choose another --out")
    out.mkdir(parents=True, exist_ok=True)
    labelled = label(teacher, train, out / "train-labels.json")
    TrainedAnnotator(*fit_annotator(labelled, vectors, epochs, seed)).save(out)
    annotator = TrainedAnnotator.load(out).annotator()
    scores = {
        "agreement": agreement(annotator, label(teacher, dev, out / "dev-labels.json")),
        "graphs": graph_statistics(annotator, dev),
    }
    return {
        part: {name: round(x, 2) for name, x in found.items()} for part, found in scores.items()
    }
