import json

import onnx
import pytest

from qgrun import Generator, QgError
from qgrun.backends.cpu.backend import CpuBackend
from qgrun.backends.gpu.engines import _self_contained
from qgrun.bundle.manifest import Bundle, seal
from qgrun.bundle.shipped import PRETRAINED, SHIPPED
from tests.support import ROOT, TINY


def test_the_shipped_weights_are_small_and_stored_once():
    files = [*PRETRAINED.rglob("*.safetensors"), *(ROOT / "tests/fixtures").rglob("*.safetensors")]
    assert sum(path.stat().st_size for path in files) < 40e6
    assert len({Bundle.open(name).weight_file("annotator") for name in SHIPPED}) == 1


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
        (lambda b: (b / "step.onnx").unlink(), "'step.onnx' is missing"),
        (lambda b: (b / "manifest.json").unlink(), "is not a bundle"),
        (lambda b: (b / "manifest.json").write_text('{"name": "app"}'), "not written by qgdeploy"),
        (lambda b: edit(b, lambda m: m.update(format=99, graphs=0)), "has format 99.*upgrade"),
        (lambda b: edit(b, lambda m: m.update(features_version=99)), "features version 99"),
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


@pytest.mark.parametrize("location", ["outside.bin", "../outside.bin", None])
def test_a_graph_cannot_read_weights_from_outside(tiny, monkeypatch, location):
    manifest = Bundle.open(tiny).manifest
    outside = tiny.parent / "outside.bin"
    outside.write_bytes((tiny / "weights.safetensors").read_bytes())
    monkeypatch.chdir(tiny.parent)
    model = onnx.load(tiny / "step.onnx", load_external_data=False)
    model.graph.initializer[0].external_data[0].value = location or str(outside)
    (tiny / "step.onnx").write_bytes(model.SerializeToString())
    bundle = seal(tiny, manifest)
    with pytest.raises(QgError, match="cannot load"):
        CpuBackend(bundle, 1, target="portable")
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
