"""Turning a new FP32 bundle into an INT8 or FP16 one that has passed the gate."""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from itertools import islice
from pathlib import Path

import onnx
from msgspec.structs import replace

from qgcalib.fp16 import graph_to_fp16
from qgcalib.gate import GATE_ROWS, MIN_AGREEMENT, Gate, Verdict
from qgcalib.int8 import quantise
from qgcalib.ranges import METHODS, RANGES_FILE, Ranges, measure_ranges, read_ranges
from qgcalib.scoring import split_by_passage
from qgrun.backends.allowance import cpu_allowance
from qgrun.bundle.manifest import Bundle, Graph, Role, Target, seal
from qgrun.bundle.storage import write_json
from qgrun.errors import QgError
from qgrun.files.readers import Source

MEASURED_RECORDS = 1000  # more would hardly move a range
SENSITIVE = 0.05  # a layer with a larger error of its own stays in float

_REDUCED: tuple[Role, ...] = ("encoder", "step")  # of the portable graphs

Report = Callable[[str], None]


@dataclass(frozen=True)
class Settings:
    calibration: Path | None = None
    ranges: Path | None = None
    method: str = METHODS[0]
    min_agreement: float = MIN_AGREEMENT
    max_bleu_loss: float | None = None
    records: int = 2000  # read from the calibration file: half for the ranges, half for the gate


class _Inaccurate(QgError):
    """The reduced precision would lose too much."""


def to_fp16(bundle: Bundle, settings: Settings, report: Report) -> Bundle:
    """Only the portable graphs change: a CPU has no use for FP16."""
    manifest = bundle.manifest
    gate = _gate(bundle, _records(settings), settings)
    graphs = dict(manifest.graphs)
    floats = graphs["step"].tensors
    halves = {name for name in (*manifest.memory, "logits") if floats[name].dtype == "float32"}
    for role in _REDUCED:
        path = bundle.portable_file(role)
        path.write_bytes(graph_to_fp16(_load(path), halves).SerializeToString())
        graphs[role] = _with_halves(graphs[role], halves)
    manifest = replace(manifest, precision="fp16", graphs=graphs, ranges={})
    verdict = gate.judge(seal(bundle.folder, manifest), "portable")
    report(f"gate, portable graphs: {verdict}")
    if not verdict.passed:
        raise _failure("FP16", verdict, "build with --precision fp32")
    return seal(bundle.folder, replace(manifest, gate={"portable": asdict(verdict)}))


def to_int8(bundle: Bundle, settings: Settings, report: Report) -> Bundle:
    """Both the CPU plan and the portable graphs."""
    return _to_int8(bundle, settings, report, ("cpu", "portable"))


def to_cpu_int8(bundle: Bundle, settings: Settings, report: Report) -> Bundle:
    """Make INT8 the CPU's default if it passes the gate. The portable graphs stay FP32."""
    try:
        return _to_int8(bundle, settings, report, ("cpu",))
    except QgError as error:
        if (settings.calibration or settings.ranges) and not isinstance(error, _Inaccurate):
            raise  # a file that the user named is at fault
        report(f"the CPU will decode in FP32, not INT8: {error}")
        return seal(bundle.folder, bundle.manifest)


REDUCTIONS = {"auto": to_cpu_int8, "fp16": to_fp16, "int8": to_int8}


def _to_int8(
    bundle: Bundle, settings: Settings, report: Report, targets: tuple[Target, ...]
) -> Bundle:
    """While the gate fails, the least accurate layers go back to float, up to half of them."""
    ranges, held_out = _ranges(bundle, settings)
    write_json(bundle.folder / RANGES_FILE, ranges)
    gate = _gate(bundle, held_out, settings)
    manifest, originals = bundle.manifest, {}
    if "portable" in targets:
        manifest = replace(manifest, precision="int8")
        originals = {path: _load(path) for path in map(bundle.portable_file, _REDUCED)}
    order = sorted(ranges.layers, key=lambda layer: -ranges.layers[layer].error)
    sensitive = sum(layer.error > SENSITIVE for layer in ranges.layers.values())
    if sensitive == len(order):
        raise _Inaccurate("no layer is both large and accurate enough for INT8; use fp32")
    for kept in range(sensitive, max(sensitive, len(order) // 2) + 1):
        limits = {layer: ranges.layers[layer].limit for layer in order[kept:]}
        for path, model in originals.items():
            path.write_bytes(quantise(model, bundle.folder, limits).SerializeToString())
        candidate = seal(bundle.folder, replace(manifest, ranges=limits))
        verdicts = {target: gate.judge(candidate, target) for target in targets}
        report(f"{len(limits)} layers in INT8; in float: {', '.join(order[:kept]) or 'none'}")
        for target, verdict in verdicts.items():
            report(f"gate, {target} graphs: {verdict}")
        if all(verdict.passed for verdict in verdicts.values()):
            found = {target: asdict(verdict) for target, verdict in verdicts.items()}
            passed = replace(candidate.manifest, gate={**found, "float_layers": order[:kept]})
            return seal(bundle.folder, passed)
    failed = next(verdict for verdict in verdicts.values() if not verdict.passed)
    raise _failure("INT8", failed, "try more --calibration records, another --method, or fp16")


def _ranges(bundle: Bundle, settings: Settings) -> tuple[Ranges, list[object]]:
    """The ranges, and records that had no part in them."""
    if settings.calibration and not settings.ranges:
        measured, held_out = split_by_passage(_records(settings))
        if not held_out:
            raise QgError(
                f"{settings.calibration} needs two passages or more, and hundreds are best"
            )
        return measure_ranges(bundle, measured[:MEASURED_RECORDS], settings.method), held_out
    saved = settings.ranges or bundle.folder / RANGES_FILE
    if not settings.ranges and not saved.exists():
        raise QgError("this model has no saved ranges; pass --calibration FILE of typical records")
    return read_ranges(saved, bundle), _records(settings)


def _with_halves(graph: Graph, halves: set[str]) -> Graph:
    inputs, outputs = (
        {
            name: replace(spec, dtype="float16") if name in halves else spec
            for name, spec in side.items()
        }
        for side in (graph.inputs, graph.outputs)
    )
    return replace(graph, inputs=inputs, outputs=outputs)


def _gate(bundle: Bundle, records: list[object], settings: Settings) -> Gate:
    return Gate(bundle, records, cpu_allowance(), settings.min_agreement, settings.max_bleu_loss)


def _records(settings: Settings) -> list[object]:
    return list(islice(Source(settings.calibration or GATE_ROWS).records(), settings.records))


def _load(path: Path) -> onnx.ModelProto:
    return onnx.load(path, load_external_data=False)


def _failure(precision: str, verdict: Verdict, remedy: str) -> QgError:
    return _Inaccurate(
        f"{precision} failed the accuracy gate ({verdict}); {remedy}, "
        "or accept the loss with --min-agreement and --max-bleu-loss"
    )
