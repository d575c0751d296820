"""The small C++ layers against their references. The parity check ties them to PyTorch."""

import numpy as np
import pytest

from qgkernels.layers import glue, reference

native = pytest.importorskip("qgkernels.native")  # test_native_kernels_are_built fails instead

UNTOUCHED = -77


def cases(b, s, h):
    """For each layer, some calls: constants, outputs to fill, and inputs."""
    rng = np.random.default_rng(0)

    def floats(*shape):
        return rng.standard_normal(shape, np.float32)

    def ints(high, *shape):
        return rng.integers(-1, high + 2, shape, np.int32)  # with values out of range

    table, narrow = floats(11, h).astype(np.float16), floats(5, 3).astype(np.float16)
    x, y, like_ids = floats(b, s, h), floats(b, s, h), ints(9, b, s)
    lengths = rng.integers(1, s + 1, b, np.int32)
    run = np.where(np.arange(s) < lengths[:, None], np.arange(s) + 3, -1).astype(np.int32)
    return {
        "embed": [
            ([table], [x], [ints(11, b, s)]),
            ([table, narrow], [floats(b, s, h + 3)], [ints(5, b, s, 2)]),
        ],
        "embed_mean": [([table], [x], [ints(2, b, s, 3)])],
        "padding_mask": [([], [floats(b, s)], [lengths])],
        "mask_ids": [([], [like_ids], [like_ids, lengths])],
        "span": [([], [lengths, lengths], [run])],
        "zeros": [([], [x], []), ([], [floats(b, s)], [])],
        "relu": [([], [x], [x])],
        "add": [([], [x], [x, y])],
        "scale": [([], [x], [x, floats(b, s)])],
        "take": [([], [floats(b, 4, h)], [x, ints(s, b, 4)])],
        "last_state": [([], [floats(b, 1, h)], [x, lengths])],
        "answer_mean": [([], [floats(b, 1, h)], [x, ints(1, b, s, 2), lengths])],
        "neighbours": [([], [x, x], [x])],
        "alternate": [([], [x], [x, y])],
        "argmax": [([], [like_ids], [x.round()]), ([], [ints(1, b, s, 2)], [x, floats(b, s, 3)])],
    }


def run(bind, name, constants, outputs, inputs, rows):
    filled = [np.full_like(output, UNTOUCHED) for output in outputs]
    bind(name, [*filled, *inputs], *constants)(rows)
    return filled


@pytest.mark.parametrize("name", glue.LAYERS)
@pytest.mark.parametrize("sizes", [(2, 1, 1), (4, 19, 43)])
def test_the_twins_agree_and_leave_later_rows_alone(name, sizes):
    for call in cases(*sizes)[name]:
        found, wanted = (
            run(bind, name, *call, sizes[0] - 1) for bind in (native.bind_layer, reference.bind)
        )
        for ours, theirs in zip(found, wanted, strict=True):
            np.testing.assert_allclose(ours, theirs, atol=1e-6)
            assert (ours[-1] == UNTOUCHED).all() and not (ours[:-1] == UNTOUCHED).any()


@pytest.mark.parametrize("name", glue.LAYERS)
def test_arrays_that_do_not_fit_are_refused(name):
    constants, outputs, inputs = cases(2, 5, 7)[name][0]
    with pytest.raises(ValueError, match="wrong shape"):
        run(native.bind_layer, name, constants, [x[..., None, None] for x in outputs], inputs, 1)


def test_every_finite_fp16_value_is_embedded_exactly():
    values = np.arange(1 << 16).astype(np.uint16).view(np.float16)
    table = values[np.isfinite(values)][None]
    out = np.empty((1, *table.shape), np.float32)
    native.bind_layer("embed", [out, np.zeros((1, 1), np.int32)], table)(1)
    assert out.tobytes() == table.astype(np.float32).tobytes()
