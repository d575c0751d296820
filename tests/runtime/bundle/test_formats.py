"""Bundles and checkpoints of every format. Never rebuild the fixtures: users already have such."""

import json
import shutil

import pytest

from qgrun import Generator
from qgrun.bundle.manifest import Bundle
from qgtrain.checkpoint import Checkpoint
from tests.support import FORMAT2, GATE_ROWS, TINY, write_lines

# What a build of format 1 in each precision wrote differently from the FP32 `pathqg_v`.
REDUCED = TINY.with_name("format1_reduced")


def answers(folder, rows, precision="auto"):
    results = Generator.load(folder, backend="cpu", precision=precision).generate(rows[::10])
    return [[result.question, pytest.approx(result.score, abs=1e-3)] for result in results]


def recorded(fixtures, name):
    return json.loads((fixtures / "questions.json").read_text())[name]


@pytest.mark.filterwarnings("error::RuntimeWarning")  # the stored plans must still be the ones run
@pytest.mark.parametrize(
    ("fixtures", "name"),
    [(TINY, "pathqg_v"), (TINY, "ean"), (FORMAT2, "pathqg_v"), (FORMAT2, "ean")],
)
def test_a_bundle_decodes_and_exports_again(fixtures, name, rows, cli, tmp_path):
    flags = "--checkpoint", fixtures / name, "--out", tmp_path, "--target", "onnx"
    assert cli("qgexport", "build", "--model", name, *flags, "--precision", "fp32").status == 0
    assert answers(fixtures / name, rows, "fp32") == recorded(fixtures, name)
    assert answers(tmp_path, rows) == recorded(fixtures, name)


@pytest.mark.parametrize(("precision", "on_cpu"), [("fp16", "fp32"), ("int8", "int8")])
def test_format_1_keeps_its_precision_and_is_a_checkpoint(precision, on_cpu, tiny, rows, cli):
    shutil.copytree(REDUCED / precision, tiny, dirs_exist_ok=True)
    wanted = recorded(TINY, "pathqg_v")
    done = cli(
        "qgrun", "decode", write_lines(tiny.parent / "in.jsonl", rows[::10]), "--model", tiny
    )
    assert f"cpu ({on_cpu}," in done.err
    assert [json.loads(row)["question"] for row in done.out.splitlines()] == [q for q, _ in wanted]

    flags = "--checkpoint", tiny, "--out", tiny, "--target", "onnx"
    assert cli("qgexport", "build", "--model", "pathqg_v", *flags).status == 0
    assert Bundle.open(tiny).cpu_precision == on_cpu  # from the old names in ranges.json
    assert answers(tiny, rows, "fp32") == wanted


def test_a_checkpoint_of_format_1_is_saved_under_the_new_names_with_its_defaults(tmp_path):
    old = Checkpoint.load(TINY / "ean")
    old.defaults = old.defaults.changed(beam=2)
    old.save(tmp_path)
    new = Checkpoint.load(tmp_path)
    assert b".ahead." not in (tmp_path / "weights.safetensors").read_bytes()
    assert new.defaults.beam == 2
    for name, tensor in old.network.state_dict().items():
        assert tensor.equal(new.network.state_dict()[name])


def test_the_sweep_leaves_a_bundle_in_its_format(cli, tiny):
    done = cli("qgexport", "sweep", "--bundle", tiny, "--dev", GATE_ROWS, "--beta", 0.3)
    manifest = Bundle.open(tiny).manifest
    assert (done.status, manifest.format, manifest.defaults.beta) == (0, 1, 0.3)
    assert Checkpoint.load(tiny).defaults.beta == 0.3
