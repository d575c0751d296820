import json
import shutil

import numpy as np
import onnx
import pytest
from onnx import numpy_helper

from qgcalib import precision
from qgcalib.gate import Gate, Verdict
from qgcalib.ranges import METHODS, measure_ranges
from qgcalib.scoring import split_by_passage
from qgrun import Generator
from qgrun.bundle.manifest import Bundle
from qgrun.bundle.shipped import PRETRAINED, SHIPPED
from tests.support import FORMAT2, GATE_ROWS, TINY, assert_engines_build, same_rows, write_lines

TINY_BUILD = (
    "qgexport",
    "build",
    "--model",
    "ean",
    "--checkpoint",
    FORMAT2 / "ean",
    "--target",
    "onnx",
)


@pytest.mark.parametrize("name", SHIPPED)
def test_a_shipped_model_builds_in_int8_with_no_data(name, cli, tmp_path):
    done = cli(
        "qgexport",
        "build",
        "--model",
        name,
        "--precision",
        "int8",
        "--out",
        tmp_path,
        "--target",
        "onnx",
    )
    assert done.status == 0 and "the same as in FP32" in done.err
    bundle = Bundle.open(tmp_path)
    assert all(bundle.manifest.gate[target]["agreement"] >= 70 for target in ("cpu", "portable"))
    assert_engines_build(bundle)

    tensors = onnx.load(tmp_path / "step.onnx", load_external_data=False).graph.initializer
    levels = [numpy_helper.to_array(t) for t in tensors if t.data_type == t.INT8]
    assert max(np.abs(x).max() for x in levels) == 127
    assert bundle.manifest.ranges.keys() > {"words.common", "decoder.source.key.weight"}
    assert not any(b"DynamicQuantize" in path.read_bytes() for path in tmp_path.glob("*.onnx"))


@pytest.mark.parametrize("name", SHIPPED)
def test_fp16_keeps_softmax_in_fp32_and_the_cpu_exact(name, tmp_path, rows):
    folder = shutil.copytree(Bundle.open(name).folder, tmp_path / name)
    shutil.copytree(PRETRAINED / "annotator", folder, dirs_exist_ok=True)
    settings = precision.Settings(write_lines(tmp_path / "rows.jsonl", rows[::8]))
    bundle = precision.to_fp16(Bundle.open(folder), settings, print)
    assert bundle.manifest.gate["portable"]["agreement"] >= 90
    assert_engines_build(bundle)
    graph = onnx.shape_inference.infer_shapes(onnx.load(bundle.portable_file("step"))).graph
    kinds = {x.name: x.type.tensor_type.elem_type for x in (*graph.value_info, *graph.output)}
    made = {
        op: {kinds[n.output[0]] for n in graph.node if n.op_type == op}
        for op in ("Softmax", "MatMul")
    }
    assert made == {"Softmax": {onnx.TensorProto.FLOAT}, "MatMul": {onnx.TensorProto.FLOAT16}}
    found = Generator.load(folder, backend="cpu").generate(rows[:5])
    assert same_rows(
        found, Generator.load(name, backend="cpu", precision="fp32").generate(rows[:5])
    )


def test_ranges_are_saved_reused_and_tied_to_their_weights(cli, tmp_path, reduced):
    int8 = *TINY_BUILD, "--precision", "int8", "--out"
    unmeasured = "--checkpoint", TINY / "ean"
    assert "pass --calibration" in cli(*int8, tmp_path / "a", *unmeasured).err
    assert cli(*int8, tmp_path / "a", "--calibration", GATE_ROWS).status == 0
    assert Bundle.open(tmp_path / "a").manifest.gate["cpu"]["questions"] == 40
    assert cli(*int8, tmp_path / "b", "--ranges", tmp_path / "a/ranges.json").status == 0
    assert (tmp_path / "a/step.onnx").read_bytes() == (tmp_path / "b/step.onnx").read_bytes()
    assert (
        "other weights"
        in cli(*int8, tmp_path / "c", "--ranges", reduced("int8") / "ranges.json").err
    )


def test_bad_ranges_fail_the_gate_and_write_nothing(cli, tmp_path, rows):
    ranges = measure_ranges(Bundle.open(FORMAT2 / "ean"), rows[:10])
    layers = {name: {"limit": 0.01, "error": 0} for name in ranges.layers}
    document = {
        "weights": ranges.weights,
        "method": "max",
        "records": 1,
        "layers": layers,
        "format": 1,
    }
    (tmp_path / "r.json").write_text(json.dumps(document))
    few = write_lines(tmp_path / "few.jsonl", rows[::8])
    done = cli(
        *TINY_BUILD,
        "--precision",
        "int8",
        "--ranges",
        tmp_path / "r.json",
        "--calibration",
        few,
        "--out",
        tmp_path / "out",
    )
    assert done.status == 2 and "failed the accuracy gate" in done.err and "try more" in done.err
    assert not (tmp_path / "out").exists()


def test_the_worst_layers_return_to_float_until_the_gate_passes(tmp_path, monkeypatch):
    tiny = shutil.copytree(FORMAT2 / "pathqg_v", tmp_path / "tiny")
    passes = iter([False, False, False, True, True, True])
    monkeypatch.setattr(Gate, "judge", lambda *_: Verdict(1, 0, None, None, next(passes)))
    monkeypatch.setattr(precision, "SENSITIVE", 1)
    bundle = precision.to_int8(Bundle.open(tiny), precision.Settings(GATE_ROWS), print)
    layers = json.loads((tiny / "ranges.json").read_text())["layers"]
    assert (
        bundle.manifest.gate["float_layers"]
        == sorted(layers, key=lambda n: -layers[n]["error"])[:2]
    )


def test_a_plain_build_that_fails_the_gate_stays_in_fp32(cli, tmp_path):
    done = cli(*TINY_BUILD, "--max-bleu-loss", -50, "--out", tmp_path)
    assert done.status == 0 and "will decode in FP32" in done.err
    assert Bundle.open(tmp_path).cpu_precision == "fp32"


def test_no_method_exceeds_the_largest_value(rows):
    found = {
        method: measure_ranges(Bundle.open(FORMAT2 / "ean"), rows[:6], method).layers
        for method in METHODS
    }
    for name, largest in found["max"].items():
        assert all(0 < found[method][name].limit <= 1.01 * largest.limit for method in METHODS)
    assert 0.5 < found["max"]["decoder.cell.recurrent.weight"].limit <= 1  # a GRU's state


def test_the_gate_shares_no_passage_with_the_ranges(rows):
    first, second = ({row["context"] for row in half} for half in split_by_passage(rows))
    assert len(first) == len(second) == 8 and not first & second


def test_the_sweep_stores_the_best_beta(cli, tiny):
    done = cli(
        "qgexport", "sweep", "--bundle", tiny, "--dev", GATE_ROWS, "--beta", 0.98, "--beta", 0.05
    )
    manifest = Bundle.open(tiny).manifest
    scores = manifest.provenance["beta_sweep"]["BLEU-4"]
    assert done.status == 0 and scores["0.05"] > scores["0.98"] and manifest.defaults.beta == 0.05
