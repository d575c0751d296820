"""What TensorRT-RTX asks of us beyond TensorRT."""

import sys

import pytest

from qgrun import Generator, QgError
from tests.runtime.backends.gpu.test_backends import on_cpu
from tests.support import TINY, same_rows


def decode(model, records):
    with Generator.load(model, backend="tensorrt") as generator:
        return generator.generate(records, beam=2, max_length=4)


def test_contexts_share_compiled_kernels_which_are_kept_on_disk(rtx, tiny, rows, tmp_path):
    with Generator.load(tiny, backend="tensorrt") as first:
        found = first.generate(rows[:2], beam=2, max_length=4)
        assert same_rows(found, on_cpu(tiny, rows[:2], beam=2, max_length=4))
        assert rtx.counts["context"] > 3 == rtx.counts["compile fallback"]  # once for each engine
        rtx.counts.clear()
        decode(tiny, rows[:2])  # the first is still open, as if its process had been killed
        assert rtx.counts["context"] > 3 and not rtx.counts["compile fallback"]
        assert not rtx.counts["compile special"]

    for path in (tmp_path / "cache").rglob("*.cache"):
        path.write_bytes(b"damaged")
    assert same_rows(decode(tiny, rows[:2]), found)
    assert rtx.counts["compile fallback"] == 3


def test_captured_steps_hold_specialised_kernels(rtx, tiny, rows):
    decode(tiny, rows[:1])
    assert rtx.counts["capture"] and not rtx.counts["captured fallback"]


def test_a_step_that_cannot_be_captured_is_not(rtx, tiny, rows):
    rtx.capturable = False
    with pytest.warns(match="TensorRT-RTX says that the step cannot be captured"):
        found = decode(tiny, rows[:1])
    assert same_rows(found, on_cpu(tiny, rows[:1], beam=2, max_length=4))


@pytest.mark.parametrize("capability", [(7, 5), (9, 0)])
def test_an_unsupported_gpu_is_named_with_what_to_install(rtx, tiny, capability, monkeypatch):
    rtx.capability = capability
    monkeypatch.setattr("qgrun.backends.gpu.backend.load_kernels", lambda *_: None)
    arch = "sm_{}{}".format(*capability)
    with pytest.raises(QgError, match=rf"RTX does not support this GPU \({arch}\).*\[tensorrt\]"):
        Generator.load(tiny, backend="tensorrt")
    assert not rtx.counts["build"]


def export(cli, out):
    flags = "--checkpoint", TINY / "ean", "--out", out, "--target", "tensorrt"
    return cli("qgexport", "build", "--model", "ean", *flags)


def test_engines_built_without_a_gpu_are_used_on_one(rtx, cli, tmp_path, rows):
    rtx.gpus = 0
    done = export(cli, tmp_path / "bundle")
    assert done.status == 0 and "built portable TensorRT-RTX engines" in done.err
    assert len(list(tmp_path.glob("bundle/*.engine"))) == rtx.counts["build"] == 3
    rtx.gpus = 1
    assert decode(tmp_path / "bundle", rows[:1])[0].question
    assert rtx.counts["build"] == 3


def test_a_build_that_cannot_make_engines_is_refused_at_once(machine, cli, tmp_path, monkeypatch):
    machine.gpus = 0
    monkeypatch.setitem(sys.modules, "tensorrt_rtx", None)
    done = export(cli, tmp_path / "bundle")
    assert done.status == 2 and done.err.startswith("error: ")
    assert ".[rtx]" in done.err and "--backend" not in done.err
