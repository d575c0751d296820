import shlex

import onnx
import pytest

from qgexport.graphs import TRACED_SIZES
from qgrun import Generator
from qgrun.backends import _has_driver
from qgrun.bundle.manifest import Bundle
from qgrun.bundle.shipped import SHIPPED
from qgrun.text.analysis.annotator import LABEL_KINDS
from qgtrain.layers import length_mask
from tests.support import TINY, same_rows

TINY_EAN = "qgexport", "build", "--model", "ean", "--checkpoint", TINY / "ean"


@pytest.mark.parametrize("name", SHIPPED)
def test_a_plain_build_reproduces_the_shipped_bundle(name, cli, tmp_path, monkeypatch, rows):
    monkeypatch.chdir(tmp_path)
    done = cli("qgexport", "build", "--model", name, "--target", "onnx")
    assert done.status == 0 and "step.logits" in done.err
    assert shlex.split(done.out) == ["qgrun", "decode", "INPUT", "--model", f"bundles/{name}"]
    built, shipped = (
        Generator.load(m, backend="cpu").generate(rows[::4]) for m in (f"bundles/{name}", name)
    )
    assert same_rows(built, shipped)
    for role in ("annotator", "encoder", "step"):
        path = Bundle.open(f"bundles/{name}").portable_file(role)
        onnx.checker.check_model(path)
        assert {node.domain for node in onnx.load(path).graph.node} == {""}


def test_a_graph_that_reads_its_padding_fails_the_build_and_the_old_bundle_stays(
    cli, tiny, monkeypatch
):
    before = (tiny / "manifest.json").read_bytes()
    monkeypatch.setattr("qgtrain.models.encoder.length_mask", lambda x, n: length_mask(x, n + 1))
    done = cli(*TINY_EAN, "--out", tiny)
    assert done.status == 2 and "differs from PyTorch" in done.err
    assert (tiny / "manifest.json").read_bytes() == before and list(tiny.parent.iterdir()) == [tiny]


def test_a_layer_as_wide_as_a_traced_axis_keeps_its_width(cli, tmp_path, monkeypatch):
    labels = Bundle.open(TINY / "ean").annotator.labels
    width = sum(len(labels[kind]) for kind in LABEL_KINDS[:-1])
    monkeypatch.setitem(TRACED_SIZES, "S", width)
    monkeypatch.setitem(TRACED_SIZES, "E", width - width // 3)  # as `encoder_inputs` makes it
    assert cli(*TINY_EAN, "--out", tmp_path / "out", "--target", "onnx").status == 0


def test_a_bundle_is_replaced_but_other_files_never_are(cli, tiny):
    (tiny / "notes.txt").write_text("mine")
    assert "holds notes.txt" in cli(*TINY_EAN, "--out", tiny).err
    (tiny / "notes.txt").unlink()
    assert cli(*TINY_EAN, "--out", tiny, "--target", "onnx").status == 0
    assert Bundle.open(tiny).manifest.name == "ean"


@pytest.mark.skipif(_has_driver(), reason="this machine has an NVIDIA driver")
def test_without_a_gpu_auto_says_so_and_tensorrt_fails(cli, tmp_path):
    assert "no TensorRT engines were built" in cli(*TINY_EAN, "--out", tmp_path / "a").err
    assert cli(*TINY_EAN, "--out", tmp_path / "b", "--target", "tensorrt").status == 2
    assert [path.name for path in tmp_path.iterdir()] == ["a"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("--model", "nqg_pp"), "needs --checkpoint"),
        (("--model", "ean", "--precision", "int4"), "choose from fp32, fp16, int8"),
        (("--model", "ean", "--calibration", "a.jsonl"), "needs --precision"),
        (("--model", "ean", "--checkpoint", TINY / "pathqg_v"), "pass --model pathqg_v"),
        (("--model", "ean", "--checkpoint", TINY), "cannot read"),
    ],
)
def test_bad_usage(cli, tmp_path, arguments, message):
    done = cli("qgexport", "build", *arguments, "--out", tmp_path / "out")
    assert done.status == 2 and message in done.err
