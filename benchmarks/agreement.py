"""How often the runtime gives the oracle's question: alone, batched and shuffled."""

import random

import torch

from benchmarks import common
from qgrun.bundle.manifest import Bundle
from qgrun.generator import open_pipeline
from qgrun.text.features.paths import automatic_path
from qgtrain.checkpoint import Checkpoint
from qgtrain.examples import read_windows
from qgtrain.oracle import Oracle


def main() -> None:
    parser = common.parser(__doc__)
    parser.add_argument("--rows", type=int, default=500)
    given = parser.parse_args()
    torch.set_num_threads(1)
    bundle = Bundle.open(given.model, "fp32")
    rows = [row | {"id": i} for i, row in enumerate(common.shuffled_rows(given.data, given.rows))]

    # The oracle's inputs come from the annotator under PyTorch, so the text stages are checked too.
    checkpoint, options = Checkpoint.load(bundle.folder), bundle.manifest.defaults
    featurizer, wanted = checkpoint.featurizer(), []
    for window, _ in read_windows(rows, checkpoint.annotator.annotator(), featurizer.spec):
        path = automatic_path(window) if featurizer.spec.paths else None
        wanted.append(Oracle(checkpoint, featurizer(window, path), options).search()[0])

    mixed = random.Random(1).sample(rows, len(rows))
    results = {}
    for name, groups in {
        "alone": [[row] for row in rows],
        "batched": [rows],
        "shuffled": [mixed[i : i + 37] for i in range(0, len(rows), 37)],
    }.items():
        pipeline, errors = open_pipeline(bundle, given.backend, given.threads), []
        for group in groups:
            examples = [item.jobs[0].features for item in pipeline.prepare(group, options)]  # type: ignore[union-attr]
            for row, found in zip(group, pipeline.decode(examples, options), strict=True):
                ours, theirs = found.hypotheses[0], wanted[row["id"]]
                if tuple(ours.ids) == theirs.ids[:-1]:
                    errors.append(abs(ours.score - theirs.score(options)))
        results[name] = {
            "same, %": 100 * len(errors) / len(rows),
            "largest score error": max(errors),
        }
    common.show(results)


if __name__ == "__main__":
    main()
