"""`move_rows` on FP16 rows, whose length in bytes need not be a multiple of four."""

import numpy as np
import pytest

from qgkernels.search.cuda.launches import move_launches
from tests.kernels.search import shim


@pytest.mark.parametrize("length", [1, 15, 128, 257])
def test_fp16_rows_move_whole_and_leave_their_neighbours(length):
    values = np.random.default_rng(length).normal(size=(140, length))
    arrays = [values.astype(np.float16), values.astype(np.float32)]
    sources, targets = list(range(1, 140, 2)), list(range(138, -1, -2))  # more than one launch
    shim.launch(move_launches(list(map(shim.on_device, arrays)), sources, targets))
    values[targets] = values[sources]
    assert all(np.array_equal(array, values.astype(array.dtype)) for array in arrays)


def test_rows_of_an_odd_number_of_bytes_are_refused():
    with pytest.raises(ValueError, match=r"rows of \[3\] bytes"):
        list(move_launches([shim.on_device(np.zeros((2, 3), np.int8))], [1], [0]))
