"""Building a bundle."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path

from msgspec.structs import replace

from qgcalib.ranges import RANGES_FILE
from qgexport.external import point_at
from qgexport.fused import with_fused_layers
from qgexport.graphs import Traced, trace_graphs
from qgexport.parity import check_parity
from qgexport.stages import write_stages
from qgrun.bundle.manifest import (
    FORMAT,
    MANIFEST_FILE,
    Bundle,
    Graph,
    Limits,
    Manifest,
    Role,
    Stage,
    seal,
)
from qgrun.bundle.storage import read_json
from qgrun.errors import QgError
from qgrun.text.analysis.annotator import SPEC_FILE
from qgrun.text.features.vocabulary import VOCABULARY_FILE
from qgtrain.annotator import trained
from qgtrain.checkpoint import CHECKPOINT_FILE, WEIGHTS_FILE, Checkpoint

_COPIED = (CHECKPOINT_FILE, WEIGHTS_FILE, VOCABULARY_FILE, SPEC_FILE, trained.WEIGHTS_FILE)


def export(name: str, source: Path, folder: Path) -> Bundle:
    """Write the verified FP32 bundle of the checkpoint in `source` into the empty `folder`."""
    checkpoint = Checkpoint.load(source)
    config = checkpoint.config
    if config.name != name:
        raise QgError(f"{source} holds a {config.name} model; pass --model {config.name}")
    for file in _COPIED:
        shutil.copyfile(source / file, folder / file)
    if (source / RANGES_FILE).exists():
        shutil.copyfile(source / RANGES_FILE, folder / RANGES_FILE)
    portable, cpu = {}, {}
    for role, traced in _with_weights(checkpoint, folder).items():
        stage = Stage(f"{role}.onnx", list(traced.inputs), list(traced.outputs))
        (folder / stage.run).write_bytes(traced.model.SerializeToString())
        portable[role] = Graph(traced.inputs, traced.outputs, [stage])
    for role, traced in _with_weights(with_fused_layers(checkpoint), folder).items():
        cpu[role] = write_stages(traced, folder, role)

    encoder, step = portable["encoder"], portable["step"]
    manifest = Manifest(
        features_version=checkpoint.annotator.spec.features_version,
        name=config.name,
        features=config.features,
        copy=config.copy,
        defaults=checkpoint.defaults,
        memory=[name for name in encoder.outputs if name in step.inputs and name != "state"],
        graphs={"portable": portable, "cpu": cpu},
        limits=Limits(batch=32) if config.size == "paper" else Limits(),
        provenance={"size": config.size, "training": checkpoint.training}
        | {package: version(package) for package in ("qgdeploy", "torch", "onnx")},
    )
    bundle = seal(folder, manifest)
    parity = {target: check_parity(checkpoint, bundle, target) for target in manifest.graphs}
    return seal(folder, replace(manifest, parity=parity))


@contextmanager
def staged(out: Path) -> Iterator[Path]:
    """An empty folder beside `out`, which takes its place if all goes well."""
    _check_replaceable(out)
    out = out.resolve()
    out.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=f".{out.name}.", dir=out.parent) as scratch:
        new, old = Path(scratch, "new"), Path(scratch, "old")
        new.mkdir()
        yield new
        try:
            if out.exists():
                out.rename(old)
            new.rename(out)
        finally:
            if old.exists() and not out.exists():
                old.rename(out)


def _with_weights(checkpoint: Checkpoint, folder: Path) -> dict[Role, Traced]:
    graphs = trace_graphs(checkpoint)
    for role, traced in graphs.items():
        point_at(
            traced.model, folder / (trained.WEIGHTS_FILE if role == "annotator" else WEIGHTS_FILE)
        )
    return graphs


def _check_replaceable(out: Path) -> None:
    """Only a bundle is ever replaced, and only if nothing else has been put in its folder."""
    if not out.exists():
        return
    if not out.is_dir():
        raise QgError(f"{out} is a file; choose another --out")
    manifest = out / MANIFEST_FILE
    ours = (
        {MANIFEST_FILE, *read_json(manifest, Manifest, FORMAT).files} if manifest.exists() else ()
    )
    for path in out.iterdir():
        if path.name not in ours and path.suffix != ".engine":
            raise QgError(
                f"{out} holds {path.name}, which is no part of a bundle; choose another --out"
            )
