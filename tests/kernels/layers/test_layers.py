"""The C++ layers against their references. The parity check ties them to PyTorch."""

from functools import partial

import numpy as np
import pytest

from qgkernels.layers import reference as layers
from qgkernels.layers.glue import MASKED

native = pytest.importorskip("qgkernels.native")  # test_native_kernels_are_built fails instead

each_level = pytest.mark.parametrize("level", native.LEVELS)
SIZES = [(1, 1, 1, 1, 1), (3, 4, 19, 96, 256), (2, 5, 111, 13, 75)]  # B, K, S, A, H


@pytest.fixture
def normal():
    rng = np.random.default_rng(0)
    return lambda *shape: rng.standard_normal(shape, np.float32)


def lengths_of(rows, source):
    return np.array([source, *np.random.default_rng(0).integers(1, source + 1, rows - 1)], np.int32)


def mask_of(rows, source):
    real = np.arange(source) < lengths_of(rows, source)[:, None]
    return np.where(real, 0, MASKED).astype(np.float32)


def run(bind, name, shapes, inputs, *constant, rows=None, **where):
    outputs = [np.full(shape, np.nan, np.float32) for shape in shapes]
    bind(name, [*outputs, *inputs], *constant, **where)(len(inputs[0]) if rows is None else rows)
    return outputs


def assert_twins(level, name, shapes, inputs, *constant):
    """On every row, and then on all but the last, which must stay untouched."""
    rows = len(inputs[0])
    wanted = run(layers.bind, name, shapes, inputs, *constant)
    found = run(native.bind_layer, name, shapes, inputs, *constant, level=level)
    fewer = run(native.bind_layer, name, shapes, inputs, *constant, level=level, rows=rows - 1)
    for ours, theirs, part in zip(found, wanted, fewer, strict=True):
        np.testing.assert_allclose(ours, theirs, atol=2e-5, equal_nan=False)
        assert np.array_equal(part[:-1], ours[:-1]) and np.isnan(part[-1]).all()


@each_level
@pytest.mark.parametrize("covered", [False, True])
@pytest.mark.parametrize("sizes", SIZES)
def test_attend(level, covered, sizes, normal):
    b, k, s, a, h = sizes
    inputs = [50 * normal(b, k, a) ** 5, normal(b, s, a), normal(b, s, h), mask_of(b, s)]
    if covered:
        inputs.append(normal(b, k, s))
    assert_twins(level, "attend", [(b, k, h), (b, k, s)], inputs, normal(1 + covered, a))


@each_level
@pytest.mark.parametrize("sizes", SIZES)
def test_dot_attend_and_arc_scores(level, sizes, normal):
    b, k, s, a, h = sizes
    inputs = [normal(b, k, a) / 4, normal(b, s, a), normal(b, s, h), mask_of(b, s)]
    assert_twins(level, "dot_attend", [(b, k, h)], inputs)
    inputs = [normal(b, s, a) / 4, normal(b, s, a), normal(b, s, 2 * k - 1), lengths_of(b, s)]
    assert_twins(level, "arc_scores", [(b, s, s)], inputs)


@each_level
def test_attention_gives_the_same_bits_whatever_the_padding_and_the_beam(level, normal):
    query, keys, values = normal(1, 5, 24), normal(1, 40, 24), normal(1, 40, 70)
    vector, mask = normal(1, 24), np.where(np.arange(40) < 19, 0, -1e4).astype(np.float32)[None]
    wide = [query, keys, values, mask]
    narrow = [query[:, 1:2], keys[:, :19], values[:, :19], mask[:, :19]]
    layer = partial(run, native.bind_layer, level=level)
    together = layer("attend", [(1, 5, 70), (1, 5, 40)], wide, vector)[0]
    alone = layer("attend", [(1, 1, 70), (1, 1, 19)], narrow, vector)[0]
    assert np.array_equal(together[:, 1:2], alone)
    together = layer("dot_attend", [(1, 5, 70)], wide)[0]
    assert np.array_equal(together[:, 1:2], layer("dot_attend", [(1, 1, 70)], narrow)[0])


def maker(level):
    """`bind` and `Matrix` in the C++ of `level`, or with None those of the reference."""
    if level is None:
        return layers.bind, layers.Matrix
    return partial(native.bind_layer, level=level), native.LEVELS[level].matrix


def run_bilstm(level, weights, inputs, span, limit=None):
    bind, matrix = maker(level)
    hidden = weights.shape[-1] - 1
    matrices = [matrix(x[:, 1:].copy(), x[:, 0].copy(), [hidden], limit) for x in weights]
    return run(bind, "bilstm", [(len(inputs[0]), span, 2 * hidden)], inputs, *matrices)[0]


def bilstm_inputs(normal, rows, source, hidden):
    """Each direction's bias beside its weight, the projections, and the lengths."""
    weights = normal(2, 4 * hidden, 1 + hidden) / hidden**0.5
    return weights, 3 * normal(rows, source, 8 * hidden) ** 3, lengths_of(rows, source)


@each_level
@pytest.mark.parametrize("sizes", [(1, 1, 1), (5, 19, 43), (7, 40, 128)])
def test_bilstm(level, sizes, normal):
    weights, gates, lengths = bilstm_inputs(normal, *sizes)
    spans = (lengths + 1) // 2
    for inputs in ([gates, lengths], [gates, spans, sizes[1] - spans]):
        found, wanted = (run_bilstm(x, weights, inputs, inputs[1].max()) for x in (level, None))
        np.testing.assert_allclose(found, wanted, atol=2e-5, equal_nan=False)
    reduced = run_bilstm(level, weights, inputs, spans.max(), limit=1)
    assert np.abs(reduced - wanted).mean() < 0.002


@each_level
@pytest.mark.parametrize("limit", [None, 1])
def test_bilstm_gives_the_same_bits_alone_and_in_a_batch(level, limit, normal):
    weights, gates, lengths = bilstm_inputs(normal, 9, 19, 43)
    together = run_bilstm(level, weights, [gates, lengths], 19, limit)
    for i in range(9):
        alone = run_bilstm(level, weights, [gates[i : i + 1], lengths[i : i + 1]], 19, limit)
        assert np.array_equal(together[i], alone[0])


@each_level
@pytest.mark.parametrize("sizes", SIZES)
def test_the_decoder_s_small_layers(level, sizes, normal):
    b, k, s, a, h = sizes
    rng, state = np.random.default_rng(0), (b, k, h)
    tokens, ids = (rng.integers(0, 9, (b, n), np.int32) for n in (k, s))
    assert_twins(level, "feed", [state], [tokens], normal(6, h))
    assert_twins(level, "feed", [state], [tokens, ids, normal(b, s, h)], normal(6, h))
    assert_twins(level, "lstm", [state, state], [normal(b, k, 4 * h) ** 5, normal(*state)])
    projections = [3 * normal(b, k, 3 * h) for _ in range(2)]
    assert_twins(level, "gru", [state], [*projections, normal(*state)])
    assert_twins(level, "highway", [state], [3 * normal(b, k, 2 * h), normal(*state)])
    assert_twins(level, "tanh", [state], [normal(*state) ** 5])
    assert_twins(level, "maxout", [state], [normal(b, k, 2 * h)])
    assert_twins(level, "sigmoid", [(b, k)], [30 * normal(b, k, 1) ** 3])
    assert_twins(level, "split", [state, (b, k, a), state], [normal(b, k, 2 * h + a)])
    assert_twins(level, "concat", [(b, k, h + a)], [normal(*state), normal(b, k, a)])


def multiplied(level, weight, bias, parts, *precision):
    widths, shapes = [x.shape[-1] for x in parts], [(*parts[0].shape[:2], len(weight))]
    bind, matrix = maker(level)
    return run(bind, "matmul", shapes, parts, matrix(weight, bias, widths, *precision))[0]


@each_level
@pytest.mark.parametrize("limit", [None, 2.5])
def test_matmuls_of_any_size_with_repeated_rows(level, limit, normal):
    rng = np.random.default_rng(1)
    for rows in [*range(1, 15), 111, 400]:
        widths, columns = (
            rng.integers(1, 70, rng.integers(1, 4)),
            rng.choice([1, 19, 64, 96, 111, 200]),
        )
        weight, bias = normal(columns, widths.sum()) / 8, normal(columns)
        parts = [normal(rows, width)[rng.integers(rows, size=(2, rows))] for width in widths]
        parts[0][-1, -1] = parts[0][0, 0]
        parts[0][-1, -1, -1] += 1  # nearly a repeat, which no hash of a few values tells apart
        found = multiplied(level, weight, bias, parts, limit)
        wanted = multiplied(None, weight, bias, parts, limit, native.LEVELS[level].weight_levels)
        np.testing.assert_allclose(found, wanted, atol=2e-5, equal_nan=False)
        alone = multiplied(level, weight, bias, [x[-1:, -1:].copy() for x in parts], limit)
        assert np.array_equal(alone[0, 0], found[-1, -1])


@pytest.mark.parametrize("level", [None, *native.LEVELS])
def test_int8_is_near_fp32_and_does_not_saturate(level, normal):
    weight, bias, x = normal(48, 256), normal(48), normal(1, 9, 256).clip(-3, 3)
    weight[0], weight[1], x[0, 0], x[0, 1] = 1, -1, 3, -3
    found, exact = multiplied(level, weight, bias, [x], 3), x @ weight.T + bias
    np.testing.assert_allclose(found[0, :2, :2], exact[0, :2, :2], rtol=1e-5)
    error = np.abs(found - exact)[0, 2:].mean() / np.abs(exact[0, 2:]).mean()
    eight_bits = level is not None and level.endswith(("vnni", "dot"))
    assert 0.003 < error < (0.012 if eight_bits else 0.02)


def test_merging_keeps_the_order_round_work_that_is_not_native(normal):
    x, y, z = normal(2, 1, 8), np.zeros((2, 1, 4), np.float32), np.zeros((2, 1, 2), np.float32)
    seen = []
    first, second = native.bind_layer("maxout", [y, x]), native.bind_layer("maxout", [z, y])
    merged = native.merged([first, second, lambda _: seen.append(z.copy()), first])
    for stage in merged:
        stage(2)
    assert len(merged) == 3 and np.array_equal(seen[0], x.reshape(2, 1, 4, 2).max(2))


def test_wrong_arrays_are_refused(normal):
    _, gates, lengths = bilstm_inputs(normal, 2, 3, 8)
    states, (bind, matrix) = normal(2, 3, 16), maker(native.BEST)
    weights = matrix(normal(32, 8), normal(32), [8])
    for tensors, message in [
        ([normal(2, 3, 8), gates, lengths], "states has the wrong shape"),
        ([states.astype(np.float64), gates, lengths], "states has the wrong type"),
        ([states, gates, lengths[:1]], "lengths has the wrong shape"),
        ([states, gates], "lengths is missing"),
        ([states, gates, lengths, lengths, lengths], "too many arrays"),
    ]:
        with pytest.raises(ValueError, match=message):
            bind("bilstm", tensors, weights, weights)
    with pytest.raises(TypeError):
        bind("bilstm", [normal(2, 3, 32)[..., ::2], gates, lengths], weights, weights)
    with pytest.raises(ValueError, match="cannot run 3 rows of 2"):
        bind("bilstm", [states, gates, lengths], weights, weights)(3)
    with pytest.raises(ValueError, match="weight has the wrong shape"):
        matrix(normal(4, 8), normal(4), [3, 4])
    with pytest.raises(ValueError, match="recurrent matrix has the wrong shape"):
        bind("bilstm", [states, gates, lengths], weights, matrix(normal(16, 8), normal(16), [8]))
