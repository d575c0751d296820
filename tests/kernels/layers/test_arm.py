"""The Arm kernels, cross-compiled and emulated. Debian: g++-aarch64-linux-gnu and qemu-user."""

import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

import qgkernels
from qgkernels.layers import reference as layers

COMPILER, EMULATOR = "aarch64-linux-gnu-g++", "qemu-aarch64"
SOURCES = Path(qgkernels.__file__).parent
WEIGHT_LEVELS = {"neon": 63, "neon-dot": 127}

pytestmark = pytest.mark.skipif(
    not (shutil.which(COMPILER) and shutil.which(EMULATOR)), reason=f"needs {COMPILER}, {EMULATOR}"
)


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    folder = tmp_path_factory.mktemp("arm")

    def compiler(*arguments):
        command = [COMPILER, "-std=c++17", "-O1", "-DQG_NEON_DOT", f"-I{SOURCES}", *arguments]
        subprocess.run(command, cwd=folder, check=True)

    int8, *others = (
        SOURCES / f"layers/cpp/{name}.cpp"
        for name in ("matmul_int8", "matmul_fp32", "matrix", "layers")
    )
    others += [SOURCES / "search/cpp/operations.cpp", Path(__file__).with_name("emulated.cpp")]
    compiler("-DQG_LEVEL=neon_dot", "-march=armv8.2-a+dotprod", "-c", int8, "-o", "dot.o")
    compiler("-DQG_LEVEL=baseline", "-static", int8, *others, "dot.o", "-o", "emulated")
    return folder / "emulated"


@pytest.mark.parametrize("limit", [0, 2.5])
@pytest.mark.parametrize("cpu, levels", [("cortex-a53", ["neon"]), ("max", ["neon-dot", "neon"])])
def test_each_processor_gets_its_levels_and_they_match_the_reference(program, cpu, levels, limit):
    rng = np.random.default_rng(0)
    for rows, depth, size in [(1, 1, 1), (2, 19, 11), (23, 111, 19)]:
        shapes = (4 * size, depth), (4 * size,), (1, rows, depth), (1, rows, size)
        arrays = weight, bias, x, cell = [rng.standard_normal(s, np.float32) for s in shapes]
        command = [EMULATOR, "-cpu", cpu, program, *map(str, (rows, depth, size, limit))]
        given = b"".join(array.tobytes() for array in arrays)
        done = subprocess.run(command, input=given, capture_output=True, check=True)
        found = {name: rest for name, *rest in map(str.split, done.stdout.decode().splitlines())}
        assert list(found) == levels
        for level, values in found.items():
            gates, hidden = np.empty((1, rows, 4 * size), np.float32), np.empty_like(cell)
            matrix = layers.Matrix(weight, bias, [depth], limit, WEIGHT_LEVELS[level])
            layers.matmul(matrix, gates, x)
            layers.lstm(hidden, np.empty_like(cell), gates, cell)
            wanted = np.concatenate([gates, hidden], None)
            np.testing.assert_allclose(np.array(values, float), wanted, atol=5e-5, equal_nan=False)
