import json
from pathlib import Path

import numpy as np
import pytest
import torch

from qgrun.quiz.definer.network import Definer, shipped_definer
from qgtrain.definer.fit import fit_definer
from qgtrain.definer.marks import agreement, read_examples

DEV = Path(__file__).parents[2] / "training/definitions/dev.jsonl.gz"
PARAGRAPH = {
    "text": "A **levee** is a low bank of earth. Silt settles, which is **deposition**.",
    "terms": [
        ["noun", "a low bank of earth", "a low bank", "building"],
        ["clause", "Silt settles", "", "process"],
    ],
}


@pytest.fixture(scope="module")
def examples(pipeline):
    return list(read_examples(DEV, pipeline, is_training=False))


def test_the_shipped_definer_suits_the_shipped_annotator_and_vectors(examples):
    scores = agreement(shipped_definer(), examples)
    assert scores["exact definitions, %"] > 72 and scores["sorts, %"] > 68


def test_the_runtime_equals_pytorch_on_a_padded_batch(examples):
    network, batch = fit_definer(examples[:64], epochs=1), [x.inputs for x in examples[:5]]
    ours = Definer(network.arrays()).outputs(batch)
    for row, inputs in zip(ours, batch, strict=True):
        (theirs,) = network([network.ids(inputs.traits)], [torch.from_numpy(inputs.vectors)])
        np.testing.assert_allclose(row[: len(theirs)], theirs.detach(), atol=2e-3)


def test_the_command_learns_what_it_is_shown(cli, tmp_path):
    path, out = tmp_path / "marked.jsonl", tmp_path / "weights"
    path.write_text(f"{json.dumps(PARAGRAPH)}\n" * 20)
    ran = cli("qgtrain", "definer", "--train", path, "--dev", path, "--out", out, "--epochs", 20)
    assert json.loads(ran.out)["exact definitions, %"] == 100
    assert Definer(np.load(out))


@pytest.mark.parametrize(
    ("terms", "message"),
    [
        (PARAGRAPH["terms"][:1], "one entry for each term"),
        ([["noun", "a high bank", "", "building"]] * 2, "does not hold"),
        ([["none", "", "", "thing"]] * 2, "is not one of person"),
        ([["none", "", "", "process"]] * 2, "marks no definitions"),
        ([["phrase", "", "", "process"]] * 2, "paragraph 1"),
    ],
)
def test_bad_marks_are_refused(cli, tmp_path, terms, message):
    path = tmp_path / "marked.jsonl"
    path.write_text(json.dumps(PARAGRAPH | {"terms": terms}))
    ran = cli("qgtrain", "definer", "--train", path, "--dev", path, "--out", tmp_path / "out")
    assert ran.status == 2 and message in ran.err
