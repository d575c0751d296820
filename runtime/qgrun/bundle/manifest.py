"""A bundle: the folder that the runtime decodes with, and the manifest that describes its model."""

import hashlib
import os
import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec

from qgkernels.search.beams import Array
from qgrun.bundle import format1
from qgrun.bundle.agreement import disagreements
from qgrun.bundle.shipped import annotator_folder, model_folder
from qgrun.bundle.storage import check_format, damaged, read_json, sha256, write_json
from qgrun.bundle.tensors import ANNOTATOR_WEIGHTS_FILE, WEIGHTS_FILE
from qgrun.errors import QgError, quoted
from qgrun.options import Options
from qgrun.text.analysis.annotator import SPEC_FILE, AnnotatorSpec
from qgrun.text.features.featurizer import FeatureSpec, check_features_version
from qgrun.text.features.vocabulary import VOCABULARY_FILE, Vocabulary

FORMAT = 2
MANIFEST_FILE = "manifest.json"
PRECISIONS = ("auto", "fp32", "int8")  # that a user may ask the runtime for

Role = Literal["annotator", "encoder", "step"]
Target = Literal["portable", "cpu"]  # the ONNX graphs, or the CPU plan
Precision = Literal["fp32", "fp16", "int8"]
Size = Annotated[int, msgspec.Meta(ge=1, le=1 << 20)]

GRAPH_FILES: dict[Role, str] = {
    "annotator": "annotator.onnx",
    "encoder": "encoder.onnx",
    "step": "step.onnx",
}
ANNOTATOR_FILES = (GRAPH_FILES["annotator"], SPEC_FILE, ANNOTATOR_WEIGHTS_FILE)
_REQUIRED_FILES = (*ANNOTATOR_FILES, *GRAPH_FILES.values(), VOCABULARY_FILE, WEIGHTS_FILE)


class TensorSpec(msgspec.Struct, frozen=True):
    """An axis is a size or a letter: B batch, K beam, S source, P path, E the answer's sentence."""

    dtype: Literal["int32", "float32", "float16"]
    shape: tuple[Size | Literal["B", "K", "S", "P", "E"], ...]

    def sized(self, sizes: dict[str, int]) -> tuple[int, ...]:
        return tuple(sizes[axis] if isinstance(axis, str) else axis for axis in self.shape)


class Graph(msgspec.Struct, frozen=True):
    """A pure function."""

    inputs: dict[str, TensorSpec]
    outputs: dict[str, TensorSpec]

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


class Manifest(msgspec.Struct, frozen=True, kw_only=True):
    format: int = FORMAT
    features_version: int = 1
    name: str
    precision: Precision = "fp32"  # of the portable graphs
    features: FeatureSpec
    copy: Literal["sum", "max"] | None
    defaults: Options = msgspec.field(default_factory=Options)
    # The step's inputs are `tokens`, `state` and `coverage`, which belong to a hypothesis, and
    # `memory`, which the encoder writes once for an example.
    memory: list[str]
    graphs: dict[Role, Graph]
    # The weights that passed the gate in INT8, each with the limit that its inputs are clipped to.
    ranges: dict[str, Annotated[float, msgspec.Meta(gt=0)]] = {}
    files: dict[str, str] = {}  # the SHA-256 of each file that the model needs
    plan_files: dict[str, str] = {}  # and of those of the CPU plan, which it can do without
    parity: dict[Target, dict[str, float]] = {}
    gate: dict[str, Any] | None = None
    provenance: dict[str, Any] = {}

    @property
    def state_size(self) -> int:
        return int(self.graphs["step"].inputs["state"].shape[-1])


@dataclass(frozen=True)
class Bundle:
    folder: Path
    manifest: Manifest
    vocabulary: Vocabulary
    annotator: AnnotatorSpec
    precision: str = "auto"  # as asked for
    format1_plan: dict[str, Any] | None = None  # that format keeps the plan in the manifest

    @classmethod
    def open(cls, model: str | Path, precision: str = "auto") -> "Bundle":
        """Open a shipped name or a folder, and check that its files are whole and agree."""
        if precision not in PRECISIONS:
            raise QgError(f"precision is {quoted(precision)}; choose from {', '.join(PRECISIONS)}")
        folder = model_folder(model)
        if not (folder / MANIFEST_FILE).exists():
            raise QgError(
                f"{folder} is not a bundle: it has no {MANIFEST_FILE}; "
                "`qgexport build --checkpoint` makes one from a checkpoint"
            )
        path = _located(folder, MANIFEST_FILE)
        document = read_json(path, dict[str, Any])
        manifest, plan = parse_manifest(path, document)
        check_features_version(manifest.features_version, folder)
        if document.get("digest") != _digest(document):
            raise QgError(f"{path} is damaged or was edited; copy or build it again")
        _warn_of_unknown_defaults(path, document)
        for name in dict.fromkeys([*manifest.files, *_REQUIRED_FILES]):
            check_hash(folder, name, manifest.files)
        if precision == "int8" and not manifest.ranges:
            raise QgError(
                f"{folder} has no INT8 ranges; make a bundle that has with "
                "`qgexport build --precision int8`"
            )
        vocabulary = read_json(folder / VOCABULARY_FILE, Vocabulary)
        annotator = read_json(annotator_folder(folder) / SPEC_FILE, AnnotatorSpec)
        bundle = cls(folder, manifest, vocabulary, annotator, precision, plan)
        if fault := next(disagreements(bundle), None):
            raise QgError(f"the parts of {folder} disagree: {fault}; build it again")
        return bundle

    @property
    def graphs(self) -> dict[Role, Graph]:
        """The portable graphs."""
        return self.manifest.graphs

    @property
    def cpu_precision(self) -> Precision:
        """That of the CPU plan: INT8 if that passed the gate, unless FP32 was asked for."""
        return "int8" if self.manifest.ranges and self.precision != "fp32" else "fp32"

    def check_portable_precision(self) -> None:
        """The portable graphs run only in the precision that they were built with."""
        if self.precision not in ("auto", self.manifest.precision):
            raise QgError(
                f"the graphs of {self.folder} are {self.manifest.precision}, not {self.precision}; "
                f"make others with `qgexport build --precision {self.precision}`"
            )

    def portable_file(self, role: Role) -> Path:
        return self._folder_of(role) / GRAPH_FILES[role]

    def weight_file(self, role: Role) -> Path:
        return self._folder_of(role) / weights_name(role)

    def weight_files(self) -> list[Path]:
        """The only files that a graph's external data may name."""
        return [self.weight_file("annotator"), self.weight_file("step")]

    def _folder_of(self, role: Role) -> Path:
        return annotator_folder(self.folder) if role == "annotator" else self.folder


def weights_name(role: Role) -> str:
    return ANNOTATOR_WEIGHTS_FILE if role == "annotator" else WEIGHTS_FILE


def parse_manifest(path: Path, document: dict[str, Any]) -> tuple[Manifest, dict[str, Any] | None]:
    """The manifest of any format, and the plan that one of format 1 holds."""
    plan = None
    try:
        if check_format(path, document, FORMAT) == 1:
            document, plan = format1.upgrade(document)
        return msgspec.convert(document, Manifest), plan
    except msgspec.ValidationError as error:
        raise damaged(path, error) from error


def seal(folder: Path, manifest: Manifest) -> Bundle:
    """Write `manifest` with the hash of each file in `folder`, and open the result."""
    paths = sorted(p for p in folder.iterdir() if p.name != MANIFEST_FILE and p.suffix != ".engine")
    files = {path.name: sha256(path) for path in paths}
    plan_files = {name: files.pop(name) for name in list(files) if name.startswith("plan.")}
    sealed = msgspec.structs.replace(manifest, format=FORMAT, files=files, plan_files=plan_files)
    document = msgspec.to_builtins(sealed)
    write_json(folder / MANIFEST_FILE, document | {"digest": _digest(document)})
    return Bundle.open(folder)


def store_defaults(folder: Path, defaults: Options, provenance: dict[str, Any]) -> None:
    """Change what may be edited, and leave the bundle in the format that it has."""
    path = folder / MANIFEST_FILE
    document = read_json(path, dict[str, Any])
    write_json(path, document | {"defaults": defaults, "provenance": provenance})


def check_hash(folder: Path, name: str, hashes: Mapping[str, str]) -> None:
    path = _located(folder, name)
    if sha256(path) != hashes.get(name):
        raise QgError(f"{path} is damaged: its hash is wrong; copy or build it again")


def _digest(document: dict[str, Any]) -> str:
    """Covers what only a build may change; people may edit `defaults`. Format 1 has `limits`."""
    fixed = [document.get(key) for key in ("features", "copy", "limits", "memory", "graphs")]
    return hashlib.sha256(msgspec.json.encode(fixed, order="sorted")).hexdigest()


def _warn_of_unknown_defaults(path: Path, document: dict[str, Any]) -> None:
    known = Options.__struct_fields__
    for name in document.get("defaults", {}):
        if name not in known:
            warnings.warn(
                f"{path} has a default for {quoted(name)}, which is no option and is ignored; "
                f"the options are {', '.join(known)}",
                RuntimeWarning,
                stacklevel=3,
            )


def _located(folder: Path, name: str) -> Path:
    home = annotator_folder(folder) if name in ANNOTATOR_FILES else folder
    path = home / name
    if "\0" in name or path.resolve().parent != home.resolve():
        raise QgError(f"{folder} names {quoted(name)}, which is outside the bundle")
    if not os.path.isfile(path):  # noqa: PTH113  (pathlib raises for a name that is too long)
        raise QgError(f"{folder} is damaged: {quoted(name)} is missing; copy or build it again")
    return path
