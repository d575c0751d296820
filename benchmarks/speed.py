"""Throughput, latency, memory, cold start and BLEU-4, beside the baselines, in one run."""

import argparse
import subprocess
import tempfile
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
import torch

from benchmarks import common, floor
from benchmarks.common import Row, measure, program, seconds
from benchmarks.peer import Peer
from benchmarks.torch_decoder import TorchDecoder
from qgrun.backends.cpu.backend import CpuBackend
from qgrun.backends.cpu.kernels import NUMPY_KERNELS
from qgrun.bundle.manifest import Bundle
from qgrun.decoding.finish import finish
from qgrun.decoding.pipeline import Pipeline
from qgrun.decoding.search import SearchResult
from qgrun.generator import open_pipeline
from qgrun.options import Options
from qgrun.text.features.featurizer import Features
from qgtrain.checkpoint import Checkpoint
from qgtrain.evaluation.overlap import bleu, treebank

Decode = Callable[[Sequence[Features], Options], list[SearchResult]]


def interleaved(
    systems: Mapping[str, Decode], examples: Sequence[Features], options: Options, rounds: int
) -> tuple[dict[str, float], dict[str, list[SearchResult]]]:
    """Each round gives every system the same fresh share of the examples."""
    spent = dict.fromkeys(systems, 0.0)
    found: dict[str, list[SearchResult]] = {name: [] for name in systems}
    for decode in systems.values():
        decode(examples[:8], options)
    for share in np.array_split(np.arange(len(examples)), rounds):
        part = [examples[i] for i in share]
        for name, decode in systems.items():
            spent[name] += seconds(lambda: found[name].extend(decode(part, options)))  # noqa: B023
    return {name: len(examples) / total for name, total in spent.items()}, found


def latencies(
    systems: Mapping[str, Decode], examples: Sequence[Features], options: Options
) -> dict[str, dict[str, float]]:
    """Systems take turns in runs of 25, so that each is timed with its own weights in cache."""
    times: dict[str, list[float]] = {name: [] for name in systems}
    for start in range(0, len(examples), 25):
        for name, decode in systems.items():
            decode(examples[:1], options)
            times[name] += [
                seconds(partial(decode, [x], options)) for x in examples[start : start + 25]
            ]
    return {name: _percentiles(found) for name, found in times.items()}


def _percentiles(times: Sequence[float]) -> dict[str, float]:
    return {f"p{p}": 1000 * float(np.percentile(times, p)) for p in (50, 99)}


def stages(pipeline: Pipeline, rows: Sequence[Row], options: Options) -> dict[str, float]:
    """Wall milliseconds per question, from an empty passage cache."""
    kept: dict[str, Any] = {}
    times = {"text": seconds(lambda: kept.update(items=pipeline.prepare(rows, options)))}
    examples = [item.jobs[0].features for item in kept["items"]]
    times["encoder and search"] = seconds(
        lambda: kept.update(found=pipeline.decode(examples, options))
    )
    times["results"] = seconds(lambda: _questions(pipeline, kept["items"], kept["found"], options))
    return {name: 1000 * total / len(rows) for name, total in times.items()}


def _questions(
    pipeline: Pipeline, items: Sequence[Any], found: Sequence[SearchResult], options: Options
) -> list[str]:
    bare = (SearchResult(x.hypotheses) for x in found)
    results = (
        finish(i, [x], 0, 0, pipeline.bundle.vocabulary, options)
        for i, x in zip(items, bare, strict=True)
    )
    return [treebank(result.question or "") for (result,) in results]


def in_process(
    given: argparse.Namespace, bundles: Mapping[str, Bundle], rows: list[Row]
) -> dict[str, Any]:
    opened = partial(open_pipeline, backend=given.backend, threads=given.threads)
    ours = {name: opened(bundle) for name, bundle in bundles.items()}
    pipeline = ours["fp32"]
    options = pipeline.options(beam=given.beam)
    items: list[Any] = pipeline.prepare(rows, options)
    examples = [item.jobs[0].features for item in items]
    checkpoint = Checkpoint.load(pipeline.bundle.folder)
    baselines = [TorchDecoder(checkpoint, size, _device(given)) for size in (32, 64, 128)]
    baselines[0].decode(examples[:32], options)
    baseline = min(baselines, key=lambda x: seconds(lambda: x.decode(examples[:256], options)))
    plain = Pipeline(
        pipeline.bundle, CpuBackend(pipeline.bundle, given.threads, NUMPY_KERNELS, "portable")
    )
    systems = {"pytorch": baseline.decode, "plain onnx runtime": plain.decode}
    systems |= {name: x.decode for name, x in ours.items()}

    baseline.hypothesis_steps = 0
    rates, found = interleaved(systems, examples, options, given.rounds)
    work = floor.operations(
        checkpoint.network, examples, baseline.hypothesis_steps / (len(examples) + 8)
    )
    asked = {name: _questions(pipeline, items, x, options) for name, x in found.items()}
    references = [[treebank(row["question"])] for row in rows]
    fresh = opened(pipeline.bundle)
    requests = [seconds(partial(fresh, [(1, row)], options)) for row in rows[: given.requests]]
    return {
        "pytorch batch size": baseline.batch_size,
        "encoder and search, questions/s": rates,
        "times pytorch": {name: rate / rates["pytorch"] for name, rate in rates.items()},
        "same question as pytorch, %": {
            name: 100 * float(np.mean(np.equal(texts, asked["pytorch"])))
            for name, texts in asked.items()
        },
        "BLEU-4": {name: bleu(texts, references)[3] for name, texts in asked.items()},
        "encoder and search, one request, ms": latencies(
            systems, examples[: given.requests], options
        ),
        "raw text to result, one request, ms": _percentiles(requests),
        "stages, ms per question": stages(opened(pipeline.bundle), rows[:1000], options),
        "floor": {"MFLOP per question": work / 1e6, "questions/s": floor.matrix_rate() / work},
    }


def whole_commands(
    given: argparse.Namespace, bundles: Mapping[str, Bundle], rows: list[Row], scratch: Path
) -> dict[str, Any]:
    flags = "--backend", given.backend, "--beam", given.beam
    source, one = (
        common.write_rows(scratch / "in.jsonl", rows),
        common.write_rows(scratch / "one.jsonl", rows[:1]),
    )
    results: dict[str, Any] = {}
    for name, bundle in bundles.items():
        decode = partial(
            program, "qgrun", "decode", "--model", bundle.folder, "--threads", given.threads, *flags
        )
        cold = median(measure(decode(one))[0] for _ in range(3))
        elapsed, peak = measure(decode(source, "-o", scratch / "out.jsonl"))
        results[name] = {"questions/s": len(rows) / elapsed, "peak MB": peak, "cold start, s": cold}
    if given.peer_rows:
        peer, part = Peer(scratch / "t5", given.threads, _device(given)), rows[: given.peer_rows]
        peer.run(rows[:2])
        results["t5-small, questions/s"] = len(part) / seconds(lambda: peer.run(part))
    return results


def _device(given: argparse.Namespace) -> str:
    return "cpu" if given.backend == "cpu" else "cuda"


def main() -> None:
    parser = common.parser(__doc__)
    parser.add_argument("--beam", type=int, default=4)
    parser.add_argument("--precisions", nargs="*", default=["int8"], help="built besides FP32")
    parser.add_argument("--rows", type=int, default=1536, help="for the comparisons in process")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--requests", type=int, default=200)
    parser.add_argument("--file-rows", type=int, default=4000)
    parser.add_argument("--peer-rows", type=int, default=128, help="0 leaves the peer out")
    given = parser.parse_args()
    torch.set_num_threads(given.threads)
    torch.set_flush_denormal(True)
    rows = common.shuffled_rows(given.data)
    with tempfile.TemporaryDirectory() as scratch:
        bundles = {"fp32": (exact := Bundle.open(given.model))}
        for precision in given.precisions:
            flags = (
                "--checkpoint",
                exact.folder,
                "--precision",
                precision,
                "--out",
                f"{scratch}/{precision}",
            )
            build = program("qgexport", "build", "--model", exact.manifest.name, *flags)
            subprocess.run(build, check=True, stdout=subprocess.DEVNULL)
            bundles[precision] = Bundle.open(Path(scratch, precision))
        results = in_process(given, bundles, rows[: given.rows])
        results["qgrun decode"] = whole_commands(
            given, bundles, rows[: given.file_rows], Path(scratch)
        )
    common.show({"model": exact.manifest.name, "backend": given.backend} | results)


if __name__ == "__main__":
    main()
