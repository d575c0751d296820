"""The range of each matmul's input, measured on real beam searches."""

import io
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from dataclasses import replace
from pathlib import Path

import msgspec
import numpy as np
from onnxruntime.quantization.calibrate import HistogramCollector

from qgkernels.layers.reference import INPUT_LEVELS, WEIGHT_LEVELS, quantised_weight
from qgrun.backends.cpu.backend import CpuBackend, HostWorkspace
from qgrun.backends.cpu.constants import Constants, Host
from qgrun.backends.cpu.kernels import Run
from qgrun.backends.cpu.stages import Loaded
from qgrun.bundle.manifest import Bundle
from qgrun.bundle.storage import read_json
from qgrun.bundle.tensors import WEIGHTS_FILE, current_name
from qgrun.decoding.pipeline import Pipeline, chunks
from qgrun.errors import QgError, quoted

FORMAT = 1
RANGES_FILE = "ranges.json"
METHODS = ("max", "percentile", "entropy")  # the default first

_MIN_SIDE = 24  # a narrower matmul saves less than quantising its input costs
_PERCENTILE = 99.999
_ROWS_KEPT = 16  # of each call, for estimating errors
_CALLS_KEPT = 256


class LayerRange(msgspec.Struct, frozen=True):
    limit: float  # inputs are clipped to plus or minus this
    error: float  # the matmul's relative error in INT8, on its own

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
    layers = {current_name(name): layer for name, layer in ranges.layers.items()}
    return msgspec.structs.replace(ranges, layers=layers)


def measure_ranges(bundle: Bundle, records: Sequence[object], method: str = METHODS[0]) -> Ranges:
    """Decode `records` with `bundle` in FP32, watching the input of each large matmul."""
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
    for layer, weight in backend.weights.items():
        limit = max(1e-6, *(abs(float(bound)) for bound in bounds[layer][:2]))
        error = _error(np.concatenate(backend.samples[layer]), weight, limit)
        layers[layer] = LayerRange(float(f"{limit:.5g}"), round(error, 4))
    return Ranges(_identity(bundle), method, len(records), layers)


def _identity(bundle: Bundle) -> str:
    return bundle.manifest.files[WEIGHTS_FILE]


def _error(inputs: Host, weight: Host, limit: float) -> float:
    """With the worse half of each form: the CPU's weights, and the portable graphs' one scale."""
    levels, scales = quantised_weight(weight, WEIGHT_LEVELS)
    rounded = np.round(inputs.clip(-limit, limit) * (INPUT_LEVELS / limit)) * (limit / INPUT_LEVELS)
    exact = inputs @ weight
    return float(
        np.linalg.norm(rounded @ (levels * scales) - exact) / (np.linalg.norm(exact) + 1e-9)
    )


class _Watching(CpuBackend):
    def __init__(self, bundle: Bundle, method: str) -> None:
        super().__init__(replace(bundle, precision="fp32"), threads=1, target="cpu")
        kind, share = ("entropy", 100.0) if method == "entropy" else ("percentile", _PERCENTILE)
        bins = 512 if method == "entropy" else 2048  # its search is quadratic in these
        self.collector = HistogramCollector(
            kind, True, bins, 255, 100 if method == "max" else share, "same"
        )
        self.samples: dict[str, list[Host]] = {}
        self.weights: dict[str, Host] = {}  # each [inputs, outputs]
        self._rng = np.random.default_rng(0)
        for role, graph in self.staged.items():
            constants = Constants(bundle, role, graph)
            for stage in graph.stages:
                if stage.weight and min((weight := constants[stage.inputs[0]]).shape) >= _MIN_SIDE:
                    self.weights[stage.weight] = weight.T

    @contextmanager
    def workspace(self) -> Iterator[HostWorkspace]:
        yield _WatchedWorkspace(self)

    def watch(self, layer: str, values: Host) -> None:
        inputs = values.reshape(-1, len(self.weights[layer]))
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
            run(rows)
            # A recurrence multiplies its own earlier outputs.
            parts = tensors[:1] if loaded.stage.run == "bilstm" else tensors[1:]
            self._watching.watch(layer, np.concatenate([part[:rows] for part in parts], -1))

        return watched if layer in self._watching.weights else run
