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
from qgrun.bundle.shipped import SHIPPED
from tests.support import GATE_ROWS, TINY, assert_engines_build, same_rows, write_lines

TINY_BUILD = "qgexport", "build", "--model", "ean", "--checkpoint", TINY / "ean", "--target", "onnx"


@pytest.mark.parametrize("name", SHIPPED)
def test_a_shipped_model_builds_in_int8_with_no_data(name, cli, tmp_path, rows):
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

    generator, records = Generator.load(tmp_path, backend="cpu"), [row | {"id": 1} for row in rows]
    alone = [generator.generate([record])[0].question for record in records]
    assert alone == [result.question for result in generator.generate(records)]

    tensors = onnx.load(tmp_path / "step.onnx", load_external_data=False).graph.initializer
    levels = [numpy_helper.to_array(t) for t in tensors if t.data_type == t.INT8]
    assert max(np.abs(x).max() for x in levels) == 127
    reduced = {
        role: {stage.weight for stage in graph.stages if stage.limit}
        for role, graph in bundle.manifest.graphs["cpu"].items()
    }
    assert "words.common" in reduced["step"] and reduced["encoder"] and not reduced["annotator"]
    assert not any(b"DynamicQuantize" in path.read_bytes() for path in tmp_path.glob("*.onnx"))


@pytest.mark.parametrize("name", SHIPPED)
def test_fp16_keeps_softmax_in_fp32_and_the_cpu_exact(name, tmp_path, rows):
    folder = shutil.copytree(Bundle.open(name).folder, tmp_path / name)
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
    assert same_rows(*(Generator.load(m, backend="cpu").generate(rows[:5]) for m in (folder, name)))


def test_ranges_are_saved_reused_and_tied_to_their_weights(cli, tmp_path, reduced):
    int8 = *TINY_BUILD, "--precision", "int8", "--out"
    assert "pass --calibration" in cli(*int8, tmp_path / "a").err
    assert cli(*int8, tmp_path / "a", "--calibration", GATE_ROWS).status == 0
    assert Bundle.open(tmp_path / "a").manifest.gate["cpu"]["questions"] == 40
    assert cli(*int8, tmp_path / "b", "--ranges", tmp_path / "a/ranges.json").status == 0
    assert (tmp_path / "a/step.onnx").read_bytes() == (tmp_path / "b/step.onnx").read_bytes()
    assert (
        "other weights"
        in cli(*int8, tmp_path / "c", "--ranges", reduced("int8") / "ranges.json").err
    )


def test_bad_ranges_fail_the_gate_and_write_nothing(cli, tmp_path, rows):
    ranges = measure_ranges(Bundle.open(TINY / "ean"), rows[:10])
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


def test_the_worst_layers_return_to_float_until_the_gate_passes(tiny, monkeypatch):
    passes = iter([False, False, False, True, True, True])
    monkeypatch.setattr(Gate, "judge", lambda *_: Verdict(1, 0, None, None, next(passes)))
    monkeypatch.setattr(precision, "SENSITIVE", 1)
    bundle = precision.to_int8(Bundle.open(tiny), precision.Settings(GATE_ROWS), print)
    layers = json.loads((tiny / "ranges.json").read_text())["layers"]
    assert (
        bundle.manifest.gate["float_layers"]
        == sorted(layers, key=lambda n: -layers[n]["error"])[:2]
    )


def test_no_method_exceeds_the_largest_value(rows):
    found = {
        method: measure_ranges(Bundle.open(TINY / "ean"), rows[:6], method).layers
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
