"""A bundle: the self-contained folder that the runtime decodes with."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, get_args

import msgspec

from qgkernels.layers.reference import LAYERS
from qgkernels.search.beams import MAX_BEAM, Array
from qgrun.bundle.shipped import model_folder
from qgrun.bundle.storage import read_json, sha256, write_json
from qgrun.errors import QgError, quoted
from qgrun.options import Options
from qgrun.text.analysis.annotator import SPEC_FILE, AnnotatorSpec
from qgrun.text.features.featurizer import FeatureSpec, check_features_version
from qgrun.text.features.paths import MAX_PATH
from qgrun.text.features.vocabulary import VOCABULARY_FILE, Vocabulary

FORMAT = 1
MANIFEST_FILE = "manifest.json"
PRECISIONS = ("auto", "fp32", "int8")  # that a user may ask the runtime for

Role = Literal["annotator", "encoder", "step"]
Target = Literal["portable", "cpu"]
Precision = Literal["fp32", "fp16", "int8"]
Size = Annotated[int, msgspec.Meta(ge=1, le=1 << 20)]

_FORMAT1_LAYERS = {"product": "matmul", "recur": "bilstm", "squash": "sigmoid", "join": "concat"}


class TensorSpec(msgspec.Struct, frozen=True):
    """An axis is a size or a letter: B batch, K beam, S source, P path, E the answer's sentence."""

    dtype: Literal["int32", "float32", "float16"]
    shape: tuple[Size | Literal["B", "K", "S", "P", "E"], ...]

    def sized(self, sizes: dict[str, int]) -> tuple[int, ...]:
        return tuple(sizes[axis] if isinstance(axis, str) else axis for axis in self.shape)


class Stage(msgspec.Struct, frozen=True, omit_defaults=True):
    """An ONNX file, or a layer of `qgkernels.layers`. A stage with no inputs runs once, at load."""

    run: str
    inputs: list[str]
    outputs: list[str]
    weight: str | None = None  # the checkpoint's name for a layer's first matrix
    limit: Annotated[float, msgspec.Meta(gt=0)] | None = None  # of an INT8 matrix's inputs

    def __post_init__(self) -> None:
        msgspec.structs.force_setattr(self, "run", _FORMAT1_LAYERS.get(self.run, self.run))

    @property
    def is_file(self) -> bool:
        return self.run not in LAYERS


class Graph(msgspec.Struct, frozen=True):
    """A pure function. A portable graph is one stage; the CPU's are cut at our fused layers."""

    inputs: dict[str, TensorSpec]
    outputs: dict[str, TensorSpec]
    stages: list[Stage]
    passed: dict[str, TensorSpec] = {}  # between stages

    @property
    def tensors(self) -> dict[str, TensorSpec]:
        return self.inputs | self.outputs

    def sizes(self, arrays: Mapping[str, Array]) -> dict[str, int]:
        """The size of each lettered axis in these inputs."""
        return {
            axis: size
            for name, spec in self.inputs.items()
            for axis, size in zip(spec.shape, arrays[name].shape, strict=True)
            if isinstance(axis, str)
        }


class Limits(msgspec.Struct, frozen=True):
    """The largest shapes that engines are built for. The source's is in the features."""

    batch: Size = 128
    beam: Size = MAX_BEAM
    path: Size = MAX_PATH


class Manifest(msgspec.Struct, frozen=True, kw_only=True):
    format: int = FORMAT
    features_version: int = 1
    name: str
    precision: Precision = "fp32"
    features: FeatureSpec
    copy: Literal["sum", "max"] | None
    limits: Limits = Limits()
    defaults: Options = msgspec.field(default_factory=Options)
    # The step's inputs are `tokens`, `state` and `coverage`, which belong to a hypothesis, and
    # `memory`, which the encoder writes once for an example.
    memory: list[str]
    graphs: dict[Target, dict[Role, Graph]]
    files: dict[str, str] = {}  # the SHA-256 of each file but engines
    parity: dict[Target, dict[str, float]] = {}
    gate: dict[str, Any] | None = None
    provenance: dict[str, Any] = {}

    @property
    def state_size(self) -> int:
        return int(self.graphs["portable"]["step"].inputs["state"].shape[-1])


@dataclass(frozen=True)
class Bundle:
    folder: Path
    manifest: Manifest
    vocabulary: Vocabulary
    annotator: AnnotatorSpec
    precision: str = "auto"  # as asked for

    @classmethod
    def open(cls, model: str | Path, precision: str = "auto") -> "Bundle":
        """Open a shipped name or a folder, and check every file against the manifest."""
        if precision not in PRECISIONS:
            raise QgError(f"precision is {quoted(precision)}; choose from {', '.join(PRECISIONS)}")
        folder = model_folder(model)
        if not (folder / MANIFEST_FILE).exists():
            raise QgError(
                f"{folder} is not a bundle: it has no {MANIFEST_FILE}; "
                "`qgexport build --checkpoint` makes one from a checkpoint"
            )
        manifest = read_json(_inside(folder, MANIFEST_FILE), Manifest, FORMAT)
        check_features_version(manifest.features_version, folder)
        _check_files(folder, manifest)
        vocabulary = read_json(folder / VOCABULARY_FILE, Vocabulary)
        annotator = read_json(folder / SPEC_FILE, AnnotatorSpec)
        return cls(folder, manifest, vocabulary, annotator, precision)

    @property
    def graphs(self) -> dict[Role, Graph]:
        """The portable graphs."""
        return self.manifest.graphs["portable"]

    @property
    def cpu_precision(self) -> str:
        return "int8" if self.manifest.precision == "int8" else "fp32"

    def check_portable_precision(self) -> None:
        """The portable graphs run only in the precision that they were built with."""
        if self.precision not in ("auto", self.manifest.precision):
            raise QgError(
                f"the graphs of {self.folder} are {self.manifest.precision}, not {self.precision}; "
                f"make others with `qgexport build --precision {self.precision}`"
            )

    def portable_file(self, role: Role) -> Path:
        return self.folder / self.manifest.graphs["portable"][role].stages[0].run

    def weight_files(self) -> list[Path]:
        """The only files that a graph's external data may name."""
        return [self.folder / name for name in self.manifest.files if name.endswith(".safetensors")]


def seal(folder: Path, manifest: Manifest) -> Bundle:
    """Write `manifest` with the hash of each file in `folder`, and open the result."""
    files = sorted(p for p in folder.iterdir() if p.name != MANIFEST_FILE and p.suffix != ".engine")
    hashes = {path.name: sha256(path) for path in files}
    write_manifest(folder, msgspec.structs.replace(manifest, files=hashes))
    return Bundle.open(folder)


def write_manifest(folder: Path, manifest: Manifest) -> None:
    document = msgspec.to_builtins(manifest)
    write_json(folder / MANIFEST_FILE, document | {"digest": _digest(document)})


def _digest(document: dict[str, Any]) -> str:
    """Covers what only a build may change; people may edit `defaults`."""
    fixed = [document.get(key) for key in ("features", "copy", "limits", "memory", "graphs")]
    return hashlib.sha256(msgspec.json.encode(fixed, order="sorted")).hexdigest()


def _check_files(folder: Path, manifest: Manifest) -> None:
    document = read_json(folder / MANIFEST_FILE, dict[str, Any])
    if document.get("digest") != _digest(document):
        raise QgError(f"{folder / MANIFEST_FILE} is damaged or was edited; copy or build it again")
    graphs = [graph for named in manifest.graphs.values() for graph in named.values()]
    if len(graphs) < len(get_args(Target)) * len(get_args(Role)):
        raise QgError(f"{folder} is damaged: its manifest lacks a graph; build it again")
    stages = [stage.run for graph in graphs for stage in graph.stages if stage.is_file]
    for name in dict.fromkeys([*manifest.files, *stages, VOCABULARY_FILE, SPEC_FILE]):
        if sha256(_inside(folder, name)) != manifest.files.get(name):
            raise QgError(f"{folder / name} is damaged: its hash is wrong; copy or build it again")


def _inside(folder: Path, name: str) -> Path:
    path = folder / name
    if "\0" in name or path.resolve().parent != folder.resolve():
        raise QgError(f"{folder} names {quoted(name)}, which is outside the bundle")
    if not path.is_file():
        raise QgError(f"{folder} is damaged: {quoted(name)} is missing; copy or build it again")
    return path
