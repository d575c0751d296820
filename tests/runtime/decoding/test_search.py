"""The runtime against the oracle, and the oracle against exhaustive search."""

import random
import sys

import numpy as np
import pytest
import torch

from qgkernels.search.beams import END
from qgrun import Generator, QgError
from qgrun.backends.cpu.backend import CpuBackend
from qgrun.backends.cpu.kernels import NUMPY_KERNELS
from qgrun.bundle.manifest import Bundle
from qgrun.bundle.shipped import SHIPPED
from qgrun.decoding.pipeline import Pipeline
from qgrun.generator import open_pipeline
from qgrun.options import Options
from qgrun.text.features.featurizer import Features
from qgrun.text.features.vocabulary import SPECIALS, Vocabulary
from qgtrain.checkpoint import Checkpoint
from qgtrain.models.config import configure
from qgtrain.models.network import Network
from qgtrain.oracle import Oracle
from tests.support import TINY, assert_oracle_agrees, same_rows

OPTIONS = [
    dict(beam=1, beta=0, patience=1),
    dict(beam=5, beta=0.4, n_best=5, patience=1.5, coverage_penalty=0.7),
    dict(beam=3, n_best=2, min_length=9, max_length=11, no_repeat_ngram=1),
    dict(beam=2, no_repeat_ngram=0, hide_answer=False, min_length=1, max_length=2),
    dict(beam=3, temperature=1.2, seed=2**32 - 1, max_length=8),
    dict(n_best=2, temperature=0.8, top_k=20, top_p=0.9, seed=5),
    dict(beam=3, n_best=3, prefix="In what year"),
    dict(beam=3, rerank=3, prefix="Why", top_k=5),
    dict(score_questions=True, coverage_penalty=0.5),
]


@pytest.mark.parametrize("name", SHIPPED)
def test_the_shipped_models_give_the_oracles_questions(name, rows):
    assert_oracle_agrees(open_pipeline(Bundle.open(name, "fp32"), "cpu"), rows[::7])


@pytest.mark.parametrize("options", OPTIONS)
@pytest.mark.parametrize("path", ["tuned", "plain"])
def test_every_option_means_what_the_oracle_says(path, options, rows):
    bundle = Bundle.open(TINY / "pathqg_v")
    plain = CpuBackend(bundle, 1, NUMPY_KERNELS, "portable")
    pipeline = Pipeline(bundle, plain) if path == "plain" else open_pipeline(bundle, "cpu")
    assert_oracle_agrees(pipeline, rows[::9], **options)


def test_a_result_does_not_depend_on_its_neighbours(generator, rows):
    def asked(results):
        return [
            result.to_dict() | {"question_id": None}
            for result in sorted(results, key=lambda r: r.id)
        ]

    records = [row | {"id": i} for i, row in enumerate(rows)]
    together = asked(generator.generate(records))
    assert same_rows(asked(generator.generate([record])[0] for record in records), together)
    with Generator.load(backend="cpu", batch_size=7, threads=3) as other:
        assert same_rows(asked(other.generate(random.Random(0).sample(records, 80))), together)


def test_without_the_extension_numpy_takes_over_and_says_so(monkeypatch, rows):
    wanted = Generator.load(backend="cpu", precision="fp32").generate(rows[:5])
    monkeypatch.delattr("qgkernels.native")
    monkeypatch.setitem(sys.modules, "qgkernels.native", None)
    with pytest.warns(RuntimeWarning, match="NumPy ones are in use"):
        slow = Generator.load(backend="cpu")
    assert same_rows(slow.generate(rows[:5]), wanted)


def small_oracle(seed, **options):
    """Two words to write, and one more to copy."""
    torch.manual_seed(seed)
    vocabulary, config = Vocabulary([*SPECIALS, "a", "b"], 4, 6), configure("ean", "tiny")
    network = Network(config, vocabulary).eval()
    for parameter in network.parameters():
        parameter.data.normal_(std=0.6)
    words, ids, first = np.array([[4, 3, 4], [4, 7, 4], [0, 1, 0]], np.int32)
    tags = np.ones((3, len(config.features.tags)), np.int32)
    features = Features(words, tags, ids, first, range(3), range(0), None)
    return Oracle(
        Checkpoint(network, vocabulary, None, {}), features, Options(min_length=1, **options)
    )


@pytest.mark.parametrize("seed", range(4))
def test_a_wide_beam_finds_what_exhaustive_search_finds(seed):
    oracle = small_oracle(
        seed, beam=32, n_best=8, max_length=3, beta=0.3, patience=16, coverage_penalty=0.2
    )

    def complete(prefix):
        for child in oracle.children(prefix):
            yield from [child] if child.ids[-1] == END else complete(child)

    every = sorted(complete(oracle.root), key=lambda prefix: -prefix.score(oracle.options))
    assert len(every) == 2 + 6 + 18
    assert [prefix.ids for prefix in oracle.search()] == [prefix.ids for prefix in every]


def test_a_beam_of_one_is_greedy_and_beta_0_is_the_mean_log_probability():
    oracle = small_oracle(0, beam=1, beta=0, patience=1, max_length=6)
    prefix = oracle.root
    while END not in prefix.ids:
        prefix = max(oracle.children(prefix), key=lambda child: child.log_probability)
    (found,) = oracle.search()
    assert found.ids == prefix.ids
    assert found.score(oracle.options) == pytest.approx(prefix.log_probability / len(prefix.ids))


def test_alternatives_are_distinct_and_in_order(generator, rows):
    (result,) = generator.generate(rows[:1], beam=6, n_best=4)
    scores = [result.score, *(other.score for other in result.alternatives)]
    assert len({result.question, *(other.question for other in result.alternatives)}) == 4
    assert scores == sorted(scores, reverse=True)


def test_a_question_cut_short_says_so(generator, rows):
    assert "max_length" in generator.generate(rows[:1], max_length=3)[0].warnings[0]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"beam": 33}, "beam is 33; it must be a whole number from 1 to 32"),
        ({"beam": 2.0}, "whole number"),
        ({"beam": True}, "whole number"),
        ({"beta": float("nan")}, "beta is nan"),
        ({"min_length": 9, "max_length": 8}, "above max_length"),
        ({"beams": 2}, "no option named 'beams'"),
    ],
)
def test_bad_options_are_refused_before_any_work(generator, options, message):
    with pytest.raises(QgError, match=message):
        generator.stream([], **options)


def test_hops_needs_a_model_with_paths():
    with pytest.raises(QgError, match="ean reads none"):
        Generator.load(TINY / "ean").generate([], hops=1)
