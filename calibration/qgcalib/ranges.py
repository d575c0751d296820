"""The range of each product's input, measured on real beam searches."""

import io
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import onnx
from onnxruntime.quantization.calibrate import HistogramCollector

from qgcalib.int8 import CPU_LEVELS
from qgcalib.products import Product, find_products, quantised_weight
from qgcalib.surgery import evaluate, extract, probe, untyped
from qgrun.backends.cpu import CpuBackend, Host, HostWorkspace, Run
from qgrun.bundle import Bundle, Stage
from qgrun.errors import QgError, quoted
from qgrun.pipeline import Pipeline, chunks
from qgrun.storage import read_json

FORMAT = 1
RANGES_FILE = "ranges.json"
METHODS = ("max", "percentile", "entropy")  # the default first

_PERCENTILE = 99.999
_ROWS_KEPT = 16  # of each call, for estimating errors
_CALLS_KEPT = 256


class LayerRange(msgspec.Struct, frozen=True):
    limit: float  # inputs are clipped to plus or minus this
    error: float  # the product's relative error in INT8, on its own

    def __post_init__(self) -> None:
        if not self.limit > 0:
            raise ValueError("a limit must be above 0")


class Ranges(msgspec.Struct, frozen=True):
    weights: str  # the hash of the weights that they belong to
    method: str
    records: int
    layers: dict[str, LayerRange]
    format: int = FORMAT


def read_ranges(path: Path, bundle: Bundle) -> Ranges:
    ranges = read_json(path, Ranges, FORMAT)
    if ranges.weights != _identity(bundle):
        raise QgError(f"{path} was measured for other weights; pass --calibration FILE instead")
    return ranges


def measure_ranges(bundle: Bundle, records: Sequence[object], method: str = METHODS[0]) -> Ranges:
    """Decode `records` with the FP32 `bundle`, watching every product of the encoder and step."""
    if method not in METHODS:
        raise QgError(f"no method named {quoted(method)}; choose from {', '.join(METHODS)}")
    backend = _Watching(bundle, method)
    pipeline = Pipeline(bundle, backend)
    for chunk in chunks(records):
        pipeline(chunk, pipeline.options())
    if not backend.samples:
        raise QgError(f"none of the {len(records)} calibration records could be decoded")
    with redirect_stdout(io.StringIO()):  # the collector prints
        bounds = backend.collector.compute_collection_result()
    layers = {}
    for product in backend.products:
        limit = max(1e-6, *(abs(float(bound)) for bound in bounds[product.layer][:2]))
        error = _error(np.concatenate(backend.samples[product.layer]), product.weight, limit)
        layers[product.layer] = LayerRange(float(f"{limit:.5g}"), round(error, 4))
    return Ranges(_identity(bundle), method, len(records), layers)


def _identity(bundle: Bundle) -> str:
    return bundle.manifest.files["weights.safetensors"]


def _error(inputs: Host, weight: Host, limit: float) -> float:
    levels, scales = quantised_weight(weight, CPU_LEVELS)
    rounded = np.round(inputs.clip(-limit, limit) * (127 / limit)) * (limit / 127)
    exact = inputs @ weight
    return float(
        np.linalg.norm(rounded @ (levels * scales) - exact) / (np.linalg.norm(exact) + 1e-9)
    )


class _Watching(CpuBackend):
    def __init__(self, bundle: Bundle, method: str) -> None:
        super().__init__(bundle, threads=1)
        kind, share = ("entropy", 100.0) if method == "entropy" else ("percentile", _PERCENTILE)
        bins = 512 if method == "entropy" else 2048  # its search is quadratic in these
        self.collector = HistogramCollector(
            kind, True, bins, 255, 100 if method == "max" else share, "same"
        )
        self.samples: dict[str, list[Host]] = {}
        self.products: list[Product] = []
        self.probes: dict[str, tuple[Any, list[Product]]] = {}
        self._rng = np.random.default_rng(0)
        for stage in (*self.graphs["encoder"].stages, *self.graphs["step"].stages):
            if stage.run in self.sessions:
                model = onnx.load(bundle.folder / stage.run, load_external_data=False)
                if products := find_products(model, bundle.folder):
                    inputs = untyped(dict.fromkeys(product.node.input[0] for product in products))
                    part = extract(model, model.graph.input, inputs)
                    self.probes[stage.run] = probe(part, bundle.folder), products
                    self.products += products

    @contextmanager
    def workspace(self) -> Iterator[HostWorkspace]:
        yield _WatchedWorkspace(self)

    def watch(self, stage: Stage, arrays: Mapping[str, Host]) -> None:
        session, products = self.probes[stage.run]
        values = evaluate(session, arrays)
        inputs = {p.layer: values[p.node.input[0]].reshape(-1, len(p.weight)) for p in products}
        with redirect_stdout(io.StringIO()):
            self.collector.collect({layer: [x] for layer, x in inputs.items()})
        for layer, x in inputs.items():
            if len(kept := self.samples.setdefault(layer, [])) < _CALLS_KEPT:
                kept.append(self._rng.choice(x, _ROWS_KEPT))


class _WatchedWorkspace(HostWorkspace):
    def __init__(self, backend: _Watching) -> None:
        super().__init__(backend, {})
        self._watching = backend

    def file_stage(self, stage: Stage, arrays: Mapping[str, Host]) -> Run:
        run = super().file_stage(stage, arrays)

        def watched(rows: int) -> None:
            self._watching.watch(stage, {name: arrays[name][:rows] for name in stage.inputs})
            run(rows)

        return watched if stage.run in self._watching.probes else run
