"""Building a bundle."""

import shutil
from importlib.metadata import version
from pathlib import Path

from msgspec.structs import replace

from qgcalib.ranges import RANGES_FILE
from qgexport.external import point_at
from qgexport.functions import functions_of
from qgexport.graphs import trace
from qgexport.parity import check_parity
from qgexport.planner import plan_graph
from qgrun.bundle import plan
from qgrun.bundle.manifest import GRAPH_FILES, Bundle, Manifest, Target, seal, weights_name
from qgrun.bundle.shipped import annotator_folder
from qgrun.bundle.storage import write_json
from qgrun.bundle.tensors import ANNOTATOR_WEIGHTS_FILE, WEIGHTS_FILE
from qgrun.errors import QgError
from qgrun.text.analysis.annotator import SPEC_FILE
from qgrun.text.features.vocabulary import VOCABULARY_FILE
from qgtrain.checkpoint import CHECKPOINT_FILE, Checkpoint

_TARGETS: tuple[Target, ...] = ("portable", "cpu")


def export(name: str, source: Path, folder: Path) -> Bundle:
    """Write the verified FP32 bundle of the checkpoint in `source` into the empty `folder`."""
    checkpoint = Checkpoint.load(source)
    config = checkpoint.config
    if config.name != name:
        raise QgError(f"{source} holds a {config.name} model; pass --model {config.name}")
    _copy_checkpoint(source, folder)

    functions = functions_of(checkpoint, batch=2, beam=3, source=11, path=5)
    resized = functions_of(checkpoint, batch=3, beam=4, source=14, path=7)
    graphs, staged = {}, {}
    for role, function in functions.items():
        model, graph = trace(role, function)
        point_at(model, folder / weights_name(role))
        (folder / GRAPH_FILES[role]).write_bytes(model.SerializeToString())
        planned = plan_graph(role, graph, [function, resized[role]])
        if planned is None:  # a copy, since the portable graph may yet become FP16 or INT8
            file = f"plan.{GRAPH_FILES[role]}"
            shutil.copyfile(folder / GRAPH_FILES[role], folder / file)
            planned = plan.whole_file(graph, file)
        graphs[role], staged[role] = graph, planned
    write_json(folder / plan.PLAN_FILE, plan.Plan(plan.FORMAT, staged), indent=-1)

    encoded, stepped = graphs["encoder"].outputs, graphs["step"].inputs
    versions = {package: version(package) for package in ("qgdeploy", "torch", "onnx")}
    manifest = Manifest(
        features_version=checkpoint.annotator.spec.features_version,
        name=config.name,
        features=config.features,
        copy=config.copy,
        defaults=checkpoint.defaults,
        memory=[name for name in encoded if name in stepped and name != "state"],
        graphs=graphs,
        provenance={"size": config.size, "training": checkpoint.training} | versions,
    )
    bundle = seal(folder, manifest)
    parity = {target: check_parity(checkpoint, bundle, target) for target in _TARGETS}
    return seal(folder, replace(manifest, parity=parity))


def _copy_checkpoint(source: Path, folder: Path) -> None:
    for file in (CHECKPOINT_FILE, WEIGHTS_FILE, VOCABULARY_FILE):
        shutil.copyfile(source / file, folder / file)
    for file in (SPEC_FILE, ANNOTATOR_WEIGHTS_FILE):
        shutil.copyfile(annotator_folder(source) / file, folder / file)
    if (source / RANGES_FILE).exists():
        shutil.copyfile(source / RANGES_FILE, folder / RANGES_FILE)
