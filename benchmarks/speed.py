"""Encoder and search beside the best PyTorch decoder and the hardware's limit, in one run."""

import argparse
import ctypes
import platform
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from benchmarks import common, floor
from benchmarks.common import Row, seconds
from benchmarks.torch_decoder import TorchDecoder
from benchmarks.torch_weights import variants
from qgrun.backends.cpu.backend import CpuBackend
from qgrun.bundle.manifest import Bundle
from qgrun.decoding.pipeline import Pipeline
from qgrun.decoding.search import SearchResult
from qgrun.generator import open_pipeline
from qgrun.options import Options
from qgrun.text.features.featurizer import Features
from qgtrain.checkpoint import Checkpoint

Decode = Callable[[Sequence[Features], Options], list[SearchResult]]

_BATCH_SIZES = (16, 32, 64, 128)  # each with our number of tokens for each row
_TOKENS_PER_ROW = CpuBackend.batch_tokens // CpuBackend.batch_size


@dataclass(frozen=True)
class Setup:
    """One way to run the PyTorch decoder."""

    weights: str
    batch_size: int
    workers: int
    threads: int  # of each worker

    def decoder(self, checkpoints: Mapping[str, Checkpoint]) -> TorchDecoder:
        return TorchDecoder(
            checkpoints[self.weights],
            self.batch_size,
            batch_tokens=self.batch_size * _TOKENS_PER_ROW,
            workers=self.workers,
            threads=self.threads,
        )


def features(pipeline: Pipeline, rows: Sequence[Row], options: Options) -> list[Features]:
    items: list[Any] = pipeline.prepare(rows, options)
    return [item.jobs[0].features for item in items]


def tuned(
    checkpoints: Mapping[str, Checkpoint],
    threads: int,
    examples: Sequence[Features],
    options: Options,
) -> dict[str, Setup]:
    """PyTorch's quickest set-up in FP32 and in INT8, settled one choice at a time."""
    times: dict[Setup, list[float]] = {}

    def quickest(setups: list[Setup]) -> Setup:
        """Each is timed twice, in turns, and judged by its better time."""
        untried = [setup for setup in dict.fromkeys(setups) if setup not in times]
        for setup in untried * 2:
            decode = partial(setup.decoder(checkpoints).decode, examples, options)
            times.setdefault(setup, []).append(seconds(decode))
        return min(setups, key=lambda setup: min(times[setup]))

    def with_weights(setup: Setup, precision: str) -> list[Setup]:
        names = (name for name in checkpoints if name.startswith(precision))
        return [replace(setup, weights=name) for name in names]

    best = quickest(with_weights(Setup("fp32", 32, threads, 1), "fp32"))
    best = quickest([replace(best, batch_size=size) for size in _BATCH_SIZES])
    best = quickest([best, replace(best, workers=1, threads=threads)])
    return {"pytorch fp32": best, "pytorch int8": quickest(with_weights(best, "int8"))}


def keep_freed_memory() -> None:
    """PyTorch allocates its tensors afresh at each step, and would pay for page faults that we
    avoid by keeping our buffers. This tells glibc never to hand pages back."""
    if platform.libc_ver()[0] == "glibc":
        libc, trim_threshold, mmap_max = ctypes.CDLL(None), -1, -4
        libc.mallopt(trim_threshold, 1 << 30)
        libc.mallopt(mmap_max, 0)


def interleaved(
    systems: Mapping[str, Decode], examples: Sequence[Features], options: Options, rounds: int
) -> tuple[dict[str, float], dict[str, list[SearchResult]]]:
    """Questions a second, and the results. Each round gives every system the same fresh share."""
    spent = dict.fromkeys(systems, 0.0)
    found: dict[str, list[SearchResult]] = {name: [] for name in systems}

    def run(name: str, share: Sequence[Features]) -> None:
        found[name] += systems[name](share, options)

    for decode in systems.values():
        decode(examples[:16], options)
    size = -(-len(examples) // rounds)
    for start in range(0, len(examples), size):
        for name in systems:
            spent[name] += seconds(partial(run, name, examples[start : start + size]))
    return {name: len(examples) / total for name, total in spent.items()}, found


def latencies(
    systems: Mapping[str, Decode], examples: Sequence[Features], options: Options
) -> dict[str, dict[str, float]]:
    """Systems take turns in runs of 25, so that each is timed with its own weights in cache."""
    times: dict[str, list[float]] = {name: [] for name in systems}
    for start in range(0, len(examples), 25):
        for name, decode in systems.items():
            decode(examples[:1], options)
            for example in examples[start : start + 25]:
                times[name].append(1000 * seconds(partial(decode, [example], options)))
    return {
        name: {f"p{p}": float(np.percentile(found, p)) for p in (50, 99)}
        for name, found in times.items()
    }


def same_percent(found: Sequence[SearchResult], wanted: Sequence[SearchResult]) -> float:
    pairs = zip(found, wanted, strict=True)
    return 100 * sum(x.hypotheses[0].ids == y.hypotheses[0].ids for x, y in pairs) / len(found)


def compare(
    given: argparse.Namespace, checkpoints: Mapping[str, Checkpoint], rows: list[Row], threads: int
) -> dict[str, Any]:
    ours = {
        precision: open_pipeline(Bundle.open(given.model, precision), "cpu", threads)
        for precision in ("fp32", "int8")
    }
    options = ours["fp32"].options(beam=given.beam)
    examples = features(ours["fp32"], rows, options)
    setups = tuned(checkpoints, threads, examples[: given.tuning_rows], options)
    baselines = {name: setup.decoder(checkpoints) for name, setup in setups.items()}
    systems = {name: x.decode for name, x in (baselines | ours).items()}
    rates, found = interleaved(systems, examples, options, given.rounds)

    counter = baselines["pytorch fp32"]
    counter.hypothesis_steps.clear()
    counter.decode(sample := examples[:128], options)
    work = floor.operations(counter.network, sample, sum(counter.hypothesis_steps) / len(sample))
    limits = {name: threads * floor.matmul_rate(name) / work for name in ours}
    results = {
        "set-ups": {name: asdict(setup) for name, setup in setups.items()},
        "questions/s": rates,
        "times pytorch fp32": {name: rate / rates["pytorch fp32"] for name, rate in rates.items()},
        "same question as pytorch fp32, %": {
            name: same_percent(x, found["pytorch fp32"]) for name, x in found.items()
        },
        "MFLOP a question": work / 1e6,
        "limit, questions/s": limits,
        "share of the limit, %": {name: 100 * rates[name] / limits[name] for name in ours},
    }
    if threads == 1 and given.requests:
        results["one request, ms"] = latencies(systems, examples[: given.requests], options)
    return results


def main() -> None:
    parser = common.parser(__doc__)
    parser.add_argument("--beam", type=int, help="the bundle's, if not given")
    parser.add_argument("--rows", type=int, default=1024)
    parser.add_argument("--rounds", type=int, default=2)
    parser.add_argument("--tuning-rows", type=int, default=256)
    parser.add_argument("--requests", type=int, default=100, help="timed one at a time")
    given = parser.parse_args()
    rows = common.shuffled_rows(given.data, given.rows)
    keep_freed_memory()
    checkpoints = variants(Checkpoint.load(Bundle.open(given.model).folder))
    results = {"model": given.model, "processor": common.processor()}
    by_threads = {
        f"threads: {threads}": compare(given, checkpoints, rows, threads)
        for threads in sorted({1, given.threads})
    }
    common.show(results | by_threads)


if __name__ == "__main__":
    main()
