"""The range of each product's input, measured on real beam searches."""

import io
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from onnxruntime.quantization.calibrate import HistogramCollector

from qgkernels.layers import Matrix, product
from qgrun.backends.cpu import CpuBackend, Host, HostWorkspace, Loaded
from qgrun.backends.kernels import Run
from qgrun.bundle import Bundle, Role, Stage
from qgrun.errors import QgError, quoted
from qgrun.pipeline import Pipeline, chunks
from qgrun.storage import read_json

FORMAT = 1
RANGES_FILE = "ranges.json"
METHODS = ("max", "percentile", "entropy")  # the default first
REDUCED: tuple[Role, ...] = ("encoder", "step")  # the annotator decides features, and stays exact

_MIN_SIDE = 24  # a narrower product saves less than quantising its input costs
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
    """Decode `records` with the FP32 `bundle`, watching the input of each large product."""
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
    for layer, (weight, widths) in backend.products.items():
        limit = max(1e-6, *(abs(float(bound)) for bound in bounds[layer][:2]))
        error = _error(weight, widths, backend.samples[layer], limit)
        layers[layer] = LayerRange(float(f"{limit:.5g}"), round(error, 4))
    return Ranges(_identity(bundle), method, len(records), layers)


def _identity(bundle: Bundle) -> str:
    return bundle.manifest.files["weights.safetensors"]


def _error(weight: Host, widths: list[int], samples: list[Host], limit: float) -> float:
    inputs, bias = np.concatenate(samples)[None], np.zeros(len(weight), np.float32)
    exact = inputs @ weight.T
    rounded = np.empty_like(exact)
    parts = np.split(inputs, np.cumsum(widths)[:-1], -1)
    product(Matrix(weight, bias, widths, limit), rounded, *parts)
    return float(np.linalg.norm(rounded - exact) / (np.linalg.norm(exact) + 1e-9))


class _Watching(CpuBackend):
    def __init__(self, bundle: Bundle, method: str) -> None:
        kind, share = ("entropy", 100.0) if method == "entropy" else ("percentile", _PERCENTILE)
        bins = 512 if method == "entropy" else 2048  # its search is quadratic in these
        self.collector = HistogramCollector(
            kind, True, bins, 255, 100 if method == "max" else share, "same"
        )
        self.samples: dict[str, list[Host]] = {}
        self.products: dict[str, tuple[Host, list[int]]] = {}  # the weight, and its parts' widths
        self._rng = np.random.default_rng(0)
        super().__init__(bundle, threads=1)

    def matrix(self, role: Role, stage: Stage, weight: Host, bias: Host, widths: list[int]) -> Any:
        if stage.weight and role in REDUCED and min(weight.shape) >= _MIN_SIDE:
            self.products[stage.weight] = weight, widths
        return super().matrix(role, stage, weight, bias, widths)

    @contextmanager
    def workspace(self) -> Iterator[HostWorkspace]:
        yield _WatchedWorkspace(self)

    def watch(self, layer: str, parts: list[Host]) -> None:
        inputs = np.concatenate([part.reshape(-1, part.shape[-1]) for part in parts], -1)
        with redirect_stdout(io.StringIO()):
            self.collector.collect({layer: [inputs]})
        if len(kept := self.samples.setdefault(layer, [])) < _CALLS_KEPT:
            kept.append(self._rng.choice(inputs, _ROWS_KEPT))


class _WatchedWorkspace(HostWorkspace):
    def __init__(self, backend: _Watching) -> None:
        super().__init__(backend, {})
        self._watching = backend

    def bind_stage(self, loaded: Loaded, tensors: list[Host]) -> Run:
        run, layer = super().bind_stage(loaded, tensors), loaded.stage.weight or ""

        def watched(rows: int) -> None:
            self._watching.watch(layer, [part[:rows] for part in tensors[1:]])
            run(rows)

        return watched if layer in self._watching.products else run
