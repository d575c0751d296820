"""The CPU plan, which is a cache, and the choice of precision."""

import shutil
import subprocess
import sys
from dataclasses import replace

import pytest

from qgrun import Generator, QgError
from qgrun.backends.cpu.backend import CpuBackend
from qgrun.backends.cpu.kernels import NUMPY_KERNELS, best_kernels
from qgrun.bundle.manifest import Bundle, seal
from qgrun.bundle.shipped import SHIPPED
from tests.support import FORMAT2, TINY, same_rows


def delete(folder):
    for name in Bundle.open(folder).manifest.plan_files:
        (folder / name).unlink()


def rewritten(old, new):
    def change(folder):
        manifest, path = Bundle.open(folder).manifest, folder / "plan.json"
        assert old in path.read_text()
        path.write_text(path.read_text().replace(old, new))
        seal(folder, manifest)

    return change


@pytest.mark.parametrize(
    ("source", "damage", "cause"),
    [
        (TINY / "ean", delete, "is missing"),
        (FORMAT2 / "ean", delete, "there is no plan.json"),
        (FORMAT2 / "pathqg_v", delete, "there is no plan.json"),
        (FORMAT2 / "ean", lambda folder: (folder / "plan.json").write_text("{}"), "hash is wrong"),
        (FORMAT2 / "ean", rewritten('"format":1', '"format":99'), "has format 99"),
        (FORMAT2 / "ean", rewritten('"run":"maxout"', '"run":"swiglu"'), "does not run"),
        (FORMAT2 / "ean", rewritten('"words.rare",0,', '"words.rare",1,'), "does not run"),
        (FORMAT2 / "ean", rewritten('"gate"', '"door"'), "not those of the manifest"),
    ],
)
def test_without_a_usable_plan_the_questions_are_the_same(source, damage, cause, tmp_path, rows):
    folder = shutil.copytree(source, tmp_path / "bundle")
    damage(folder)
    with pytest.warns(RuntimeWarning, match=f"{cause}.*portable fp32 graphs"):
        plain = Generator.load(folder, backend="cpu")
    planned = Generator.load(source, backend="cpu", precision="fp32")
    assert same_rows(plain.generate(rows[::10]), planned.generate(rows[::10]))


@pytest.mark.parametrize("precision", ["fp16", "int8"])
def test_reduced_graphs_decode_without_the_plan_but_not_in_fp32(precision, reduced, tmp_path, rows):
    folder = shutil.copytree(reduced(precision), tmp_path / "bundle")
    wanted = [x.question for x in Generator.load(folder, backend="cpu").generate(rows[::20])]
    delete(folder)
    with pytest.warns(RuntimeWarning, match=f"portable {precision} graphs"):
        plain = Generator.load(folder, backend="cpu")
    assert [x.question for x in plain.generate(rows[::20])] == wanted
    with pytest.raises(QgError, match=f"are {precision}, not fp32"):
        Generator.load(folder, backend="cpu", precision="fp32")


def test_the_shipped_models_need_no_onnx_runtime():
    script = f"""
import sys
from dataclasses import replace
sys.modules["onnxruntime"] = None
from qgrun import Generator
for name in {SHIPPED}:
    assert Generator.load(name, backend="cpu").generate([{{"context": "Oslo is old."}}])
"""
    subprocess.run([sys.executable, "-W", "error", "-c", script], check=True)


@pytest.mark.parametrize("name", SHIPPED)
def test_a_shipped_model_passed_the_gate_in_int8(name):
    manifest = Bundle.open(name).manifest
    verdict = manifest.gate["cpu"]
    assert verdict["questions"] >= 1000 and verdict["bleu_change"] >= -0.3
    assert manifest.precision == "fp32" and "words.common" in manifest.ranges


def test_auto_takes_int8_only_where_it_passed_and_is_quicker():
    def chosen(name, precision, kernels):
        described = CpuBackend(Bundle.open(FORMAT2 / name, precision), 1, kernels).description
        return described.removeprefix("cpu (")[:4]

    quick = replace(best_kernels(1), fast_int8=True)
    assert chosen("ean", "auto", quick) == chosen("ean", "int8", NUMPY_KERNELS) == "int8"
    assert chosen("ean", "fp32", quick) == chosen("ean", "auto", NUMPY_KERNELS) == "fp32"
    assert chosen("pathqg_v", "auto", quick) == "fp32"
    with pytest.raises(QgError, match="no INT8 ranges"):
        chosen("pathqg_v", "int8", quick)
    with pytest.raises(QgError, match="choose from auto, fp32, int8"):
        chosen("ean", "fp8", quick)


@pytest.mark.parametrize("name", SHIPPED)
def test_int8_is_close_to_fp32_and_independent_of_neighbours(name, rows):
    records = [row | {"id": 1} for row in rows[::2]]
    exact, batched, alone = (
        [
            (result.question, result.score)
            for result in Generator.load(name, backend="cpu", **settings).generate(records)
        ]
        for settings in (
            {"precision": "fp32"},
            {"precision": "int8"},
            {"precision": "int8", "batch_size": 1},
        )
    )
    assert batched == alone and batched != exact
    assert sum(x[0] == y[0] for x, y in zip(exact, batched, strict=True)) >= 0.7 * len(records)


def test_a_loaded_model_outlives_its_files(tmp_path, rows):
    folder = shutil.copytree(FORMAT2 / "ean", tmp_path / "bundle")
    generator = Generator.load(folder, backend="cpu", precision="fp32")
    for path in folder.glob("*.safetensors"):
        with path.open("r+b") as file:
            file.write(bytes(path.stat().st_size))
    wanted = Generator.load(FORMAT2 / "ean", backend="cpu", precision="fp32").generate(rows[:3])
    assert same_rows(generator.generate(rows[:3]), wanted)
