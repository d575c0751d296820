"""From rows to a saved annotator and its scores."""

from collections.abc import Sequence
from pathlib import Path

from qgrun.errors import QgError
from qgtrain.annotator.agreement import agreement
from qgtrain.annotator.fit import fit_annotator
from qgtrain.annotator.teacher import label
from qgtrain.annotator.trained import WEIGHTS_FILE, TrainedAnnotator
from qgtrain.data import Row
from qgtrain.evaluation.graphs import graph_statistics

_QUESTION_STRIDE = 5  # some questions too, since evaluation builds graphs of questions


def distil(
    train: Sequence[Row],
    dev: Sequence[Row],
    teacher: str,
    vectors: Path | None,
    epochs: int,
    seed: int,
    out: Path,
) -> dict[str, dict[str, float]]:
    if (out / WEIGHTS_FILE).exists():
        raise QgError(f"{out} already holds an annotator; choose another --out")
    out.mkdir(parents=True, exist_ok=True)
    texts = _passages(train) + [row["question"] for row in train[::_QUESTION_STRIDE]]
    labelled = label(teacher, texts, out / "train-labels.json")
    TrainedAnnotator(*fit_annotator(labelled, vectors, epochs, seed)).save(out)
    annotator = TrainedAnnotator.load(out).annotator()
    scores = {
        "agreement": agreement(annotator, label(teacher, _passages(dev), out / "dev-labels.json")),
        "graphs": graph_statistics(annotator, _passages(dev)),
    }
    return {
        part: {name: round(x, 2) for name, x in found.items()} for part, found in scores.items()
    }


def _passages(rows: Sequence[Row]) -> list[str]:
    return list(dict.fromkeys(row["context"] for row in rows))
