import shlex

import onnx
import pytest

from qgexport import ship
from qgrun import Generator
from qgrun.backends import _has_driver
from qgrun.bundle.manifest import Bundle
from qgrun.bundle.plan import planned_graphs
from qgrun.bundle.shipped import SHIPPED
from qgtrain.layers import length_mask
from tests.support import FORMAT2, GATE_ROWS, TINY, same_rows

TINY_EAN = "qgexport", "build", "--model", "ean", "--checkpoint", TINY / "ean"


@pytest.mark.parametrize("name", SHIPPED)
def test_a_plain_build_reproduces_the_shipped_bundle(name, cli, tmp_path, monkeypatch, rows):
    monkeypatch.chdir(tmp_path)
    done = cli("qgexport", "build", "--model", name, "--target", "onnx")
    assert done.status == 0 and "step.logits" in done.err
    assert shlex.split(done.out) == ["qgrun", "decode", "INPUT", "--model", f"bundles/{name}"]
    built, shipped = (
        Generator.load(model, backend="cpu", precision="fp32").generate(rows[::4])
        for model in (f"bundles/{name}", name)
    )
    assert same_rows(built, shipped)
    bundle = Bundle.open(f"bundles/{name}")
    assert (bundle.cpu_precision, bundle.manifest.precision) == ("int8", "fp32")
    assert all(path.parent == bundle.folder for path in bundle.weight_files())
    for role in ("annotator", "encoder", "step"):
        path = bundle.portable_file(role)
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


def test_a_graph_with_plain_pytorch_in_it_is_left_to_onnx_runtime(cli, tmp_path, monkeypatch, rows):
    monkeypatch.setattr("qgtrain.ops.add", lambda x, y: x + y)
    assert cli(*TINY_EAN, "--out", tmp_path, "--target", "onnx").status == 0
    graphs = planned_graphs(Bundle.open(tmp_path))
    assert [stage.run for stage in graphs["encoder"].stages] == ["plan.encoder.onnx"]
    assert not any(stage.is_file for stage in graphs["step"].stages)
    assert same_rows(*(Generator.load(x).generate(rows[:5]) for x in (tmp_path, TINY / "ean")))


def test_the_extended_answer_reuses_the_projections_of_the_source():
    stages = planned_graphs(Bundle.open("ean"))["encoder"].stages
    runs = [stage.run for stage in stages if (stage.weight or "").startswith("encoder.rnn.")]
    assert runs == ["matmul", "bilstm", "bilstm"]


def test_shipping_stores_the_annotator_once(tmp_path, monkeypatch, rows):
    monkeypatch.setattr("qgrun.bundle.shipped.PRETRAINED", tmp_path / "pretrained")
    ship.ship(str(FORMAT2 / "pathqg_v"), str(FORMAT2 / "ean"), GATE_ROWS, records=20)
    assert [path.parent.name for path in tmp_path.rglob("annotator.*")] == ["annotator"] * 3
    for name in SHIPPED:
        assert Bundle.open(name).manifest.gate["cpu"]["questions"] == 10
        found, wanted = (Generator.load(x, precision="fp32") for x in (name, FORMAT2 / name))
        assert same_rows(found.generate(rows[:3]), wanted.generate(rows[:3]))


def test_a_bundle_is_replaced_but_other_files_never_are(cli, tiny):
    (tiny / "notes.txt").write_text("mine")
    assert "holds notes.txt" in cli(*TINY_EAN, "--out", tiny).err
    (tiny / "notes.txt").unlink()
    assert cli(*TINY_EAN, "--out", tiny, "--target", "onnx").status == 0
    assert Bundle.open(tiny).manifest.name == "ean"


@pytest.mark.skipif(_has_driver(), reason="this machine has an NVIDIA driver")
def test_without_a_gpu_auto_builds_no_engines_and_says_so(cli, tmp_path):
    done = cli(*TINY_EAN, "--out", tmp_path)
    assert done.status == 0 and "no TensorRT engines were built" in done.err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("--model", "nqg_pp"), "needs --checkpoint"),
        (("--model", "ean", "--precision", "int4"), "choose from auto, fp32, fp16, int8"),
        (("--model", "ean", "--precision", "fp32", "--method", "max"), "--method has no use"),
        (("--model", "ean", "--checkpoint", TINY / "ean", "--calibration", "a.jsonl"), "a.jsonl"),
        (("--model", "ean", "--checkpoint", TINY / "pathqg_v"), "pass --model pathqg_v"),
        (("--model", "ean", "--checkpoint", TINY), "cannot read"),
    ],
)
def test_bad_usage(cli, tmp_path, arguments, message):
    done = cli("qgexport", "build", *arguments, "--out", tmp_path / "out")
    assert done.status == 2 and message in done.err
