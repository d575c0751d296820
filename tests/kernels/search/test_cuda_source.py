"""The CUDA source under NVRTC and under the sanitizers."""

import copy
import io
import re

import numpy as np
import pytest

from qgkernels.search import reference
from qgkernels.search.beams import END, OPERATIONS
from qgkernels.search.cuda import compiler
from qgkernels.search.cuda.launches import KERNELS, move_launches
from qgkernels.search.trials import fault_of, random_beams
from tests.kernels.search import shim
from tests.kernels.search.implementations import CASES, on_shim, sanitized

BARRIERS = [
    f"{path.name}:{number}"
    for path in sorted(shim.KERNELS.glob("*.cu*"))
    for number, line in enumerate(path.read_text().splitlines(), 1)
    if "__syncthreads()" in line
]


def finishing_beams():
    """Several hypotheses of one example end in the same step."""
    beams = random_beams(0, rows=1, width=3, beam=3, source=140, vocabulary=200, min_length=1)
    beams.arrays["logits"][..., END], beams.arrays["gate"][:] = 30, 0.01
    beams.arrays["finished"][:] = 0
    return beams


@pytest.mark.parametrize("arch", [75, 80, 86, 89, 90, 100, 120])
def test_nvrtc_compiles_every_kernel_without_spills(arch):
    for half in (False, True) if arch in (75, 90, 120) else (False,):
        log = io.StringIO()
        cubin = compiler.compile_kernels(f"sm_{arch}", compiler.macros(half, 20_000), log)
        assert cubin.startswith(b"\x7fELF")
        assert set(re.findall(r"Compiling entry function '(\w+)'", log.getvalue())) == set(KERNELS)
        assert set(re.findall(r"(\d+) bytes spill", log.getvalue())) == {"0"}
        assert "warning" not in log.getvalue()


def test_kernels_are_compiled_once_for_each_setting(tmp_path, monkeypatch):
    calls = []
    monkeypatch.setattr(compiler, "compile_kernels", lambda *a: calls.append(a) or repr(a).encode())
    found = [compiler.cached_kernels(arch, [], tmp_path) for arch in ("sm_80", "sm_90", "sm_80")]
    assert len(calls) == 2 and found[0] == found[2] != found[1]
    (tmp_path / "file").touch()
    assert compiler.cached_kernels("sm_80", [], tmp_path / "file" / "unwritable") == found[0]


@pytest.mark.parametrize("sanitizer", ["thread", "address"])
def test_a_whole_step_is_clean_under_the_sanitizers(sanitizer):
    """The widest beam's 2,000 rounds of candidates are left out, for time."""
    small = [case | {"rows": min(case["rows"], 2)} for case in CASES.values()]
    for found in [finishing_beams(), *(random_beams(1, **case) for case in small)]:
        skipped = 5 if found.config.beam == 32 else 0
        reference.bind(found, OPERATIONS[:skipped])(found.rows)
        wanted = copy.deepcopy(found)
        sanitized(sanitizer)(found, OPERATIONS[skipped:])
        on_shim(wanted, OPERATIONS[skipped:])
        assert all(np.array_equal(x, wanted.arrays[name]) for name, x in found.arrays.items())


@pytest.mark.parametrize("sanitizer", ["thread", "address"])
def test_moving_rows_is_clean_under_the_sanitizers(sanitizer):
    array = np.arange(3 * 131, dtype=np.int32).reshape(3, 131)
    shim.launch_sanitized(
        sanitizer, list(move_launches([shim.on_device(array)], [2], [0])), [array]
    )
    assert array[0].tolist() == list(range(262, 393))


@pytest.mark.parametrize("barrier", BARRIERS)
def test_every_barrier_is_missed_when_removed(barrier):
    with pytest.raises(RuntimeError, match="data race"):
        for beams in (finishing_beams(), random_beams(0, **CASES["first step"])):
            sanitized("thread", remove=barrier)(beams, OPERATIONS)


def test_a_read_past_an_array_is_caught():
    beams = random_beams(0, **CASES["one of everything"])

    def too_long(beams, operations):
        beams.arrays["lengths"][:] = 2
        sanitized("address")(beams, operations)

    with pytest.raises(RuntimeError, match="heap-buffer-overflow"):
        fault_of(too_long, beams, "copy_distribution")
