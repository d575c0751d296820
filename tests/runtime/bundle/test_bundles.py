import json

import onnx
import pytest

from qgrun import Generator, QgError
from qgrun.backends.gpu.engines import _self_contained
from qgrun.bundle.manifest import Bundle, seal
from qgrun.bundle.shipped import SHIPPED
from tests.support import ROOT, TINY


@pytest.mark.parametrize("name", ["pathqg_v", "ean"])
def test_format_1_bundles_and_checkpoints_still_open(name, rows, cli, tmp_path):
    """Never rebuild these fixtures: they stand for what users already have."""
    built = cli(
        "qgexport", "build", "--model", name, "--checkpoint", TINY / name, "--out", tmp_path
    )
    assert built.status == 0
    wanted = json.loads((TINY / "questions.json").read_text())[name]
    for folder in (TINY / name, tmp_path):
        results = Generator.load(folder, backend="cpu").generate(rows[::10])
        assert [[r.question, pytest.approx(r.score, abs=1e-3)] for r in results] == wanted


def test_the_shipped_weights_are_small():
    files = [path for name in SHIPPED for path in Bundle.open(name).folder.iterdir()]
    files += (ROOT / "tests/fixtures").rglob("*.safetensors")
    assert sum(path.stat().st_size for path in files) < 40e6


def edit(folder, change):
    manifest = json.loads((folder / "manifest.json").read_text())
    change(manifest)
    (folder / "manifest.json").write_text(json.dumps(manifest))


def cut(path):
    path.write_bytes(path.read_bytes()[:-9])


def link_out(folder):
    (folder / "step.onnx").unlink()
    (folder / "step.onnx").symlink_to(TINY / "pathqg_v/step.onnx")


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda b: cut(b / "weights.safetensors"), "weights.safetensors is damaged"),
        (lambda b: cut(b / "manifest.json"), "manifest.json is damaged"),
        (lambda b: (b / "step.cpu0.onnx").unlink(), "'step.cpu0.onnx' is missing"),
        (lambda b: (b / "manifest.json").unlink(), "is not a bundle"),
        (lambda b: (b / "manifest.json").write_text('{"name": "app"}'), "not written by qgdeploy"),
        (lambda b: edit(b, lambda m: m.update(format=2, graphs=0)), "has format 2.*upgrade"),
        (lambda b: edit(b, lambda m: m.update(features_version=2)), "features version 2"),
        (lambda b: edit(b, lambda m: m["memory"].pop()), "damaged or was edited"),
        (lambda b: edit(b, lambda m: m["defaults"].update(beam=99)), "beam is 99"),
        (lambda b: edit(b, lambda m: m["files"].update({"../x": ""})), "outside the bundle"),
        (lambda b: edit(b, lambda m: m["files"].update({str(TINY): ""})), "outside the bundle"),
        (link_out, "outside the bundle"),
    ],
)
def test_a_bad_bundle_is_refused_with_its_cause(tiny, damage, message):
    damage(tiny)
    with pytest.raises(QgError, match=message):
        Generator.load(tiny)


@pytest.mark.parametrize("absolute", [False, True])
def test_a_graph_cannot_read_weights_from_outside(tiny, monkeypatch, absolute):
    manifest = Bundle.open(tiny).manifest
    outside = tiny.parent / "outside.bin"
    outside.write_bytes((tiny / "weights.safetensors").read_bytes())
    monkeypatch.chdir(tiny.parent)
    for name in ("step.onnx", "step.cpu0.onnx"):
        model = onnx.load(tiny / name, load_external_data=False)
        relative = "../outside.bin" if name == "step.onnx" else "outside.bin"
        model.graph.initializer[0].external_data[0].value = str(outside) if absolute else relative
        (tiny / name).write_bytes(model.SerializeToString())
    bundle = seal(tiny, manifest)
    with pytest.raises(QgError, match="cannot load"):
        Generator.load(tiny, backend="cpu")
    with pytest.raises(QgError, match="cannot read"):
        _self_contained(bundle, "step")


def test_defaults_can_be_edited(tiny, rows):
    edit(tiny, lambda manifest: manifest["defaults"].update(n_best=2))
    assert Generator.load(tiny).generate(rows[:1])[0].alternatives


def test_a_bare_name_is_the_shipped_model(tiny, monkeypatch):
    monkeypatch.chdir(tiny.rename(tiny.with_name("ean")).parent)
    assert (Bundle.open("ean").manifest.name, Bundle.open("./ean").manifest.name) == (
        "ean",
        "pathqg_v",
    )
    with pytest.raises(QgError, match="nor a shipped model"):
        Bundle.open("t5")
