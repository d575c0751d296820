"""One test for each case, run for every implementation."""

import math
from importlib.util import find_spec

import numpy as np
import pytest

from qgkernels.search import reference
from qgkernels.search.beams import FREE, OPERATIONS, START, Beams
from qgkernels.search.cuda.launches import move_launches
from qgkernels.search.trials import fault_of, random_beams
from tests.kernels.search import shim
from tests.kernels.search.implementations import CASES, gpu_copies, native, on_gpu, on_shim

CUDA = [pytest.param(on_shim, id="shim"), pytest.param(on_gpu, id="gpu", marks=pytest.mark.gpu)]
EVERY = list(CUDA)
if find_spec("qgkernels._native"):  # test_native_kernels_are_built fails where they are not
    from qgkernels.native import LEVELS

    EVERY += [pytest.param(native(level), id=level) for level in LEVELS]


def test_native_kernels_are_built():
    assert find_spec("qgkernels._native")


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize("run", EVERY)
def test_each_operation_matches_the_reference(run, case):
    for seed in range(1 if run is on_shim else 8):
        beams = random_beams(seed, **CASES[case])
        assert {name: fault_of(run, beams, name) for name in OPERATIONS} == dict.fromkeys(
            OPERATIONS
        )


@pytest.mark.parametrize("run", CUDA)
def test_cuda_takes_fp16_logits(run):
    beams = random_beams(0, **CASES["usual"], logits="float16")
    assert fault_of(run, beams, "vocabulary_stats") is None
    assert fault_of(run, beams, "top_candidates") is None
    beams = random_beams(0, **CASES["nucleus"], logits="float16")
    assert fault_of(run, beams, "top_candidates") is None


@pytest.mark.parametrize("run", EVERY)
def test_ties_go_to_the_lower_id_and_the_earlier_parent(run):
    beams = random_beams(
        0, rows=1, width=2, beam=2, source=1, vocabulary=300, ngram=0, min_length=9
    )
    a = beams.arrays
    a["logits"][:], a["gate"][:], a["totals"][:], a["coverage"][:] = 0, 0, 0, 0
    a["steps"][:], a["giveaway"][:], a["finished"][:] = 1, 0, 0
    run(beams, OPERATIONS)
    assert a["candidates"].tolist() == [[[4, 5, 6, 7]] * 2]
    assert (a["tokens"].tolist(), a["parents"].tolist()) == ([[4, 5]], [[0, 0]])


@pytest.mark.parametrize("run", EVERY)
def test_every_run_gives_the_same_bits(run):
    first, second = (random_beams(5, **CASES["usual"]) for _ in range(2))
    run(first, OPERATIONS)
    run(second, OPERATIONS)
    assert all(x.tobytes() == second.arrays[name].tobytes() for name, x in first.arrays.items())


@pytest.mark.parametrize("case", ["usual", "nucleus"])
@pytest.mark.parametrize("run", EVERY)
def test_logits_that_are_not_numbers_end_the_search_safely(run, case):
    beams = random_beams(1, **CASES[case])
    beams.arrays["logits"][0] = np.nan
    run(beams, OPERATIONS)
    assert beams.arrays["done"][0] == 1


@pytest.mark.parametrize(
    ("rules", "weights"),
    [
        (dict(temperature=1), [8, 4, 2, 1, 1]),
        (dict(temperature=0.5), [64, 16, 4, 1, 1]),
        (dict(temperature=1, top_k=4), [8, 4, 2, 1, 0]),
        (dict(temperature=1, top_p=0.8), [8, 4, 2, 0, 0]),
        (dict(temperature=0.5, top_p=0.8, top_k=3), [64, 16, 0, 0, 0]),
    ],
)
def test_words_are_drawn_as_often_as_their_probability_says(rules, weights):
    """Four standard deviations, on 4,000 draws. The other implementations match the reference."""
    beams = random_beams(0, rows=125, width=1, beam=32, source=1, vocabulary=9, openers=4, **rules)
    a = beams.arrays
    a["logits"][..., 4:], a["gate"][:], a["forced"][:] = np.log([8, 4, 2, 1, 1]), 0, FREE
    a["done"][:], a["giveaway"][:], a["tokens"][:], a["seeds"][:] = 0, 0, START, range(125)
    reference.bind(beams)(beams.rows)
    counts = np.bincount(a["tokens"].ravel(), minlength=9)[4:]
    probs = np.divide(weights, sum(weights))
    assert (abs(counts - 4000 * probs) <= 4 * np.sqrt(4000 * probs * (1 - probs))).all()


@pytest.mark.parametrize("run", EVERY)
def test_a_hypothesis_with_no_allowed_word_draws_none(run):
    """The only opener is also the answer."""
    beams = random_beams(
        0, rows=1, width=1, beam=2, source=1, vocabulary=6, temperature=1, top_p=0.5
    )
    a = beams.arrays
    a["source_ids"][:], a["giveaway"][:], a["tokens"][:] = 5, (0, 1), START
    run(beams, OPERATIONS)
    assert (a["candidates"] == -1).all() and a["done"][0] == 1


def test_threads_share_the_rows(monkeypatch):
    monkeypatch.setattr("qgkernels.native.LOGITS_PER_THREAD", 1)
    beams = random_beams(0, **CASES["usual"])
    run = native(next(iter(LEVELS)), threads=3)
    assert [fault_of(run, beams, name) for name in OPERATIONS] == [None] * len(OPERATIONS)


def test_the_reference_by_hand():
    """The source is "a b a", where only "a" (id 4) is in the vocabulary of five words."""
    beams = random_beams(0, rows=1, width=1, beam=1, source=3, vocabulary=5, ngram=0, min_length=1)
    a = beams.arrays
    a["first"][0], a["source_ids"][0], a["giveaway"][0] = [0, 1, 0], [4, 6, 4], 0
    a["attention"][0], a["coverage"][0], a["gate"][0] = [0.5, 0.25, 0.25], [0.1, 0.6, 0.3], 0.5
    a["logits"][:], a["steps"][:], a["totals"][:] = 0, 1, (-1, 0.5, 0)
    reference.bind(beams)(1)

    entropy = -(0.75 * math.log(0.75) + 0.25 * math.log(0.25)) / math.log(2)
    assert a["copy"].ravel() == pytest.approx([0.75, 0.25, 0])
    assert a["candidates"].ravel().tolist() == [4, 6]
    assert np.exp(a["log_probabilities"].ravel()) == pytest.approx([0.1 + 0.375, 0.125])
    totals = [-1 + math.log(0.475), 0.5 + 0.5 * 1 + 0.5 * entropy, 0.4 + 0.25]
    assert a["totals"].ravel() == pytest.approx(totals)
    assert a["coverage"].ravel() == pytest.approx([0.6, 0.85, 0.55])


def test_a_fault_is_reported():
    beams = random_beams(0, **CASES["usual"])
    assert fault_of(lambda *_: None, beams, "vocabulary_stats").startswith("normaliser[0, 0] is")


def test_arrays_of_the_wrong_shape_are_refused():
    beams = random_beams(0, **CASES["usual"])
    with pytest.raises(ValueError, match="attention is float32"):
        Beams(beams.config, {**beams.arrays, "attention": beams.arrays["attention"][..., :-1]})


@pytest.mark.parametrize("place", ["shim", pytest.param("gpu", marks=pytest.mark.gpu)])
def test_moving_rows(place):
    rng = np.random.default_rng(0)
    arrays = [rng.random((140, 3, 67), np.float32), np.arange(140, dtype=np.int32)]
    sources, targets = rng.permutation(140).reshape(2, 70).tolist()
    wanted = [array.copy() for array in arrays]
    for array in wanted:
        array[targets] = array[sources]
    if place == "shim":
        shim.launch(move_launches(list(map(shim.on_device, arrays)), sources, targets))
    else:
        with gpu_copies(arrays) as (device, copies):
            device.launch(move_launches(copies, sources, targets))
    assert all(map(np.array_equal, arrays, wanted))
