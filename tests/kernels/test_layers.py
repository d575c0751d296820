"""The fused layers against their references. The parity check ties both to PyTorch."""

import numpy as np
import pytest

from qgkernels import layers

native = pytest.importorskip("qgkernels.native")  # test_native_kernels_are_built fails instead


def normal(rng, *shape):
    return rng.standard_normal(shape, np.float32)


def lengths_of(rng, rows, source):
    return np.array([source, *rng.integers(1, source + 1, rows - 1)], np.int32)


@pytest.mark.parametrize("level", native.LEVELS)
@pytest.mark.parametrize("covered", [False, True])
@pytest.mark.parametrize("sizes", [(1, 1, 1, 1, 1), (3, 4, 19, 96, 256), (2, 5, 111, 13, 75)])
def test_attend(level, covered, sizes):
    b, k, s, a, h = sizes
    rng = np.random.default_rng(0)
    mask = np.where(np.arange(s) < lengths_of(rng, b, s)[:, None], 0, -1e4).astype(np.float32)
    inputs = [
        50 * normal(rng, b, k, a) ** 5,
        normal(rng, b, s, a),
        normal(rng, b, s, h),
        mask,
        normal(rng, a),
    ]
    inputs += [normal(rng, b, k, s), normal(rng, a)] * covered
    found, wanted = ([normal(rng, b, k, h), normal(rng, b, k, s)] for _ in range(2))
    native.layers(level)["attend"](*found, *inputs)
    layers.attend(*wanted, *inputs)
    for ours, theirs in zip(found, wanted, strict=True):
        np.testing.assert_allclose(ours, theirs, atol=2e-5)


def recur_inputs(rows, source, hidden):
    rng = np.random.default_rng(0)
    weights = normal(rng, 2, hidden // 8, hidden, 4, 8) / hidden**0.5
    gates = 3 * normal(rng, rows, source, 8 * hidden) ** 3
    return gates, lengths_of(rng, rows, source), weights, normal(rng, 8 * hidden)


@pytest.mark.parametrize("level", native.LEVELS)
@pytest.mark.parametrize("sizes", [(1, 1, 8), (5, 19, 48), (7, 40, 128)])
def test_recur(level, sizes):
    rows, source, hidden = sizes
    inputs = recur_inputs(*sizes)
    found, wanted = np.full((2, rows, source, 2 * hidden), np.nan, np.float32)
    native.layers(level)["recur"](found, *inputs)
    layers.recur(wanted, *inputs)
    np.testing.assert_allclose(found, wanted, atol=2e-5, equal_nan=False)


def test_recur_gives_the_same_bits_alone_and_in_a_batch():
    gates, lengths, *fixed = recur_inputs(5, 19, 48)
    together, alone = np.empty((2, 5, 19, 96), np.float32)
    native.layers()["recur"](together, gates, lengths, *fixed)
    for i in range(5):
        native.layers()["recur"](alone[i : i + 1], gates[i : i + 1], lengths[i : i + 1], *fixed)
    assert np.array_equal(together, alone)


def test_wrong_arrays_are_refused():
    inputs = recur_inputs(2, 3, 8)
    with pytest.raises(ValueError, match="states has the wrong shape"):
        native.layers()["recur"](np.empty((2, 4, 16), np.float32), *inputs)
    with pytest.raises(TypeError):
        native.layers()["recur"](np.empty((2, 3, 16), np.float64), *inputs)
