"""What the report checks and measures. Each public function is one part, with its own process."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from itertools import cycle, islice
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks import common
from benchmarks.gpu.gauges import Gauge
from benchmarks.gpu.jobs import Steps
from benchmarks.host import unrepeated
from qgrun.bundle.manifest import Bundle
from qgrun.cli.doctor import environment
from qgrun.decoding.pipeline import Pipeline
from qgrun.decoding.verify import checks_of
from qgrun.errors import QgError
from qgrun.generator import open_pipeline
from qgrun.text.features.featurizer import Features

Decode = Callable[[Sequence[Features]], object]


@dataclass(frozen=True)
class Plan:
    data: Path
    device: int
    gauge: Callable[[int], Gauge]
    torch_device: str
    batches: Sequence[int]
    window: float  # the least seconds for which a rate is measured
    requests: int  # for a latency; ten times as many for memory
    records: int  # for the rate from text to results


def machine() -> Steps:
    yield "machine", lambda: "\n".join(f"- {line}" for line in environment())


def verify(plan: Plan, model: str | Path, backend: str) -> Steps:
    started = time.perf_counter()
    with closing(_opened(plan, model, backend)) as pipeline:
        yield "start, s", lambda: f"{time.perf_counter() - started:.1f}"
        for name, check in checks_of(pipeline.bundle, pipeline.backend).items():
            yield name, partial(_passed, check)


def measure(plan: Plan, model: str | Path, backend: str) -> Steps:
    gauge = plan.gauge(plan.device)
    with closing(_opened(plan, model, backend)) as pipeline:
        options, rows = pipeline.options(), common.shuffled_rows(plan.data)
        records = unrepeated(rows)

        def decode(examples: Sequence[Features]) -> None:
            if (limit := pipeline.backend.batch_limit(len(examples), options.beam)) < len(examples):
                raise QgError(f"only {limit} examples fit in one batch")
            pipeline.decode(examples, options)

        def answer(count: int) -> None:
            for _ in pipeline.stream(islice(records, count), options):
                pass

        yield from _search_steps(plan, gauge, decode, _examples(pipeline, rows))
        job, request = partial(answer, plan.records), partial(answer, 1)
        yield "text to results, questions/s", partial(_rate, plan, job, plan.records)
        yield "text to results, GPU busy, %", partial(_busy, plan, gauge, job)
        yield "text to result, one request, ms (p50 / p99)", partial(_latency, plan, request)
        yield from _memory_steps(plan, gauge, request)


def baseline(plan: Plan, model: str | Path, precision: str) -> Steps:
    """The same search in PyTorch, on the same batches. It keeps its TF32, which we turn off."""
    gauge = plan.gauge(plan.device)  # without a GPU this fails at once

    import torch

    from benchmarks.torch_decoder import TorchDecoder
    from qgtrain.checkpoint import Checkpoint

    with closing(open_pipeline(Bundle.open(model), "cpu")) as pipeline:
        options, examples = pipeline.options(), _examples(pipeline, common.shuffled_rows(plan.data))
    torch.set_float32_matmul_precision("high")
    checkpoint = Checkpoint.load(pipeline.bundle.folder)
    decoder = TorchDecoder(checkpoint, max(plan.batches), plan.torch_device)

    def decode(batch: Sequence[Features]) -> None:
        kind = torch.device(plan.torch_device).type
        with torch.autocast(kind, torch.float16, enabled=precision == "fp16"):
            decoder.decode(batch, options)

    singles = _singles(examples)
    yield from _search_steps(plan, gauge, decode, examples)
    yield from _memory_steps(plan, gauge, lambda: decode(next(singles)))


def _opened(plan: Plan, model: str | Path, backend: str) -> Pipeline:
    """Always for the largest batch, so that one set of engines serves the whole report."""
    bundle = Bundle.open(model)
    return open_pipeline(bundle, backend, batch_size=max(plan.batches), device=plan.device)


def _examples(pipeline: Pipeline, rows: list[common.Row]) -> list[Features]:
    items: list[Any] = pipeline.prepare(rows[:1000], pipeline.options())
    return [item.jobs[0].features for item in items if not isinstance(item, Exception)]


def _singles(examples: list[Features]) -> Iterator[list[Features]]:
    return cycle([example] for example in examples)


def _search_steps(plan: Plan, gauge: Gauge, decode: Decode, examples: list[Features]) -> Steps:
    """The encoder and the search alone, from features that are ready."""
    works = {n: partial(decode, list(islice(cycle(examples), n))) for n in plan.batches}
    for size, work in works.items():
        yield f"search, batch {size:,}, questions/s", partial(_rate, plan, work, size)
    yield "search, largest batch, GPU busy, %", partial(_busy, plan, gauge, works[max(works)])
    singles = _singles(examples)
    yield (
        "search, one request, ms (p50 / p99)",
        partial(_latency, plan, lambda: decode(next(singles))),
    )


def _memory_steps(plan: Plan, gauge: Gauge, request: Callable[[], object]) -> Steps:
    def growth() -> str:
        """A slow system makes fewer requests, so their number is given."""
        host, device = common.resident_megabytes(), gauge.megabytes()
        count, started = 0, time.perf_counter()
        while count < 10 * plan.requests and time.perf_counter() - started < 4:
            request()
            count += 1
        host, device = common.resident_megabytes() - host, gauge.megabytes() - device
        return f"{host:+.1f} / {device:+.1f} in {count:,}"

    yield "memory, MB (host / GPU)", lambda: _memory(gauge)
    yield "memory growth, MB (host / GPU) in so many requests", growth


def _memory(gauge: Gauge) -> str:
    return f"{common.resident_megabytes():,.0f} / {gauge.megabytes():,.0f}"


def _passed(check: Callable[[], str | None]) -> str:
    if fault := check():
        raise QgError(fault)
    return "ok"


def _repeat(work: Callable[[], object], window: float) -> float:
    """Runs a second, over at least one run and `window` seconds."""
    runs, started = 0, time.perf_counter()
    while not runs or time.perf_counter() - started < window:
        work()
        runs += 1
    return runs / (time.perf_counter() - started)


def _rate(plan: Plan, work: Callable[[], object], questions: int) -> str:
    work()  # which compiles and captures
    return f"{questions * _repeat(work, plan.window):,.0f}"


def _busy(plan: Plan, gauge: Gauge, work: Callable[[], object]) -> str:
    """The driver averages over as much as a second, so this runs for longer."""
    return f"{gauge.busy_percent(partial(_repeat, work, 2.5 * plan.window)):.0f}"


def _latency(plan: Plan, request: Callable[[], object]) -> str:
    times = [common.seconds(request) for _ in range(2 * plan.requests)]
    p50, p99 = 1000 * np.percentile(times[plan.requests :], (50, 99))  # the first half warms up
    return f"{p50:.1f} / {p99:.1f}"
