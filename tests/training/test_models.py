"""Every model name through fit, build and decode."""

import numpy as np
import pytest
import torch

from qgexport.samples import encoder_inputs
from qgrun.bundle.manifest import Bundle
from qgrun.generator import open_pipeline
from qgrun.text.features.vocabulary import SPECIALS, Vocabulary
from qgtrain.checkpoint import Checkpoint
from qgtrain.data import read_rows
from qgtrain.evaluation.predictions import predict, reference_paths
from qgtrain.models.config import MODEL_NAMES, configure
from qgtrain.models.network import Network
from tests.support import TINY, assert_engines_build, assert_oracle_agrees, write_lines

LESSONS = [  # of equal lengths, so that every batch mixes them
    ("Wild bees store their honey in hives.", "honey", "What do bees keep?"),
    ("Wild bees store their honey in hives.", "hives", "Where is honey kept?"),
    ("Old mills ground the wheat by night.", "Old mills", "What makes wheat fine?"),
    ("Old mills ground the wheat by night.", "night", "When did mills work?"),
]
RECORDS = [dict(zip(("context", "answer", "question"), lesson, strict=True)) for lesson in LESSONS]


@pytest.mark.parametrize("name", MODEL_NAMES)
def test_a_tiny_model_learns_exports_and_decodes(name, cli, tmp_path):
    train = write_lines(tmp_path / "train.jsonl", RECORDS * 200)
    dev = write_lines(tmp_path / "dev.jsonl", RECORDS)
    run, out = tmp_path / "run", tmp_path / "bundle"
    fitted = cli(
        *("qgtrain", "fit", "--model", name, "--size", "tiny", "--train", train, "--dev", dev),
        *("--out", run, "--annotator", TINY / "ean", "--epochs", 3, "--batch-size", 12),
        *("--rate", 0.02, "--threads", 1),
    )
    assert fitted.status == 0, fitted.err
    built = cli("qgexport", "build", "--model", name, "--checkpoint", run, "--out", out)
    assert built.status == 0, built.err

    pipeline, rows = open_pipeline(Bundle.open(out), "cpu"), read_rows(dev)
    config = Checkpoint.load(out).config
    told = config.features.paths and not config.automatic_paths
    paths = reference_paths(pipeline, rows) if told else None
    assert predict(pipeline, rows, pipeline.options(beam=1, patience=1), paths) == [
        q for *_, q in LESSONS
    ]
    unseen = {"context": "Otters in Quebec eat eels and eels.", "answer": "Otters"}
    assert_oracle_agrees(pipeline, [*RECORDS[::3], unseen], n_best=2)
    assert_engines_build(pipeline.bundle)


@pytest.mark.parametrize(("name", "count"), [("ean", 17e6), ("pathqg_v_published", 36_661_634)])
def test_paper_sizes_have_about_the_papers_parameter_counts(name, count):
    config = configure(name, "paper")
    words = [*SPECIALS, *map(str, range(config.input_words - 4))]
    with torch.device("meta"):
        network = Network(config, Vocabulary(words, 4, config.output_words))
    assert sum(p.numel() for p in network.parameters()) == pytest.approx(count, rel=0.1)


def test_the_skipping_network_sees_each_relations_two_entities():
    """Equation 6, with the recurrent states silenced."""
    skipping = Checkpoint.load(TINY / "pathqg_v").network.skipping
    for parameter in skipping.rnn.parameters():
        parameter.data.zero_()
    path, weights = torch.randn(1, 5, 24), torch.tensor([[1, 0.9, 0.5, 0.7, 0.25]])
    query, silent = skipping(path, weights, torch.tensor([5]))[0], torch.zeros(8)
    wanted = skipping.skip(torch.cat([silent, 0.5 * path[0, 2], silent, 0.25 * path[0, 4]])).tanh()
    assert torch.allclose(query[3], wanted, atol=1e-6) and not query[::2].any()


def test_only_the_posterior_reads_the_question():
    checkpoint = Checkpoint.load(TINY / "pathqg_v")
    arrays = encoder_inputs(checkpoint, np.random.default_rng(0), [6], [3])
    batch = {name: torch.from_numpy(x) for name, x in arrays.items()} | {
        "question_lengths": torch.tensor([2])
    }
    first, second = (
        checkpoint.network.encode(batch | {"question": torch.tensor([ids])}, teach=True)
        for ids in ([5, 6], [7, 8])
    )
    assert torch.equal(first.prior, second.prior) and not torch.equal(
        first.posterior, second.posterior
    )
    assert b"posterior" not in (TINY / "pathqg_v/encoder.onnx").read_bytes()
