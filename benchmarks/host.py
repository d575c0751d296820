"""How fast the host could feed a GPU, on one core and on two. Linux only.

The networks and kernels are replaced by outputs recorded on the CPU backend. Everything else runs:
the text stages, batching, the search's own loop, and wording. Replaying is charged to the host too.
"""

import os
import statistics
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import count, cycle, islice
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from benchmarks import common
from qgkernels.search.beams import Beams
from qgrun.backends.base import Backend, Workspace
from qgrun.backends.gpu.backend import GpuBackend
from qgrun.bundle.manifest import Bundle, Role
from qgrun.decoding.pipeline import Pipeline
from qgrun.decoding.scheduler import LARGE_JOB, collect_rarely, switch_quickly
from qgrun.decoding.search import search
from qgrun.decoding.stages import Arrays, TextStages
from qgrun.generator import open_pipeline

Host = NDArray[Any]


def _keys(ids: Host, lengths: Host) -> list[bytes]:
    return [row[:length].tobytes() for row, length in zip(ids, lengths.tolist(), strict=True)]


class Recording:
    """What the networks gave for each segment and each example, and the questions that followed."""

    def __init__(self, real: Pipeline, rows: list[common.Row]) -> None:
        self.backend = real.backend
        self.labels: dict[bytes, dict[str, Host]] = {}
        self.searches: dict[bytes, dict[str, Host]] = {}
        options = real.options()
        stages = TextStages(real.bundle, self._evaluate, real.backend.annotator_tokens)
        begun = stages.begin(list(enumerate(rows)), options)
        found = {}
        for indices in real.batches(begun.examples, options):
            batch = [begun.examples[i] for i in indices]
            last: dict[str, Any] = {}
            with real.backend.workspace() as space:
                results = search(real.bundle, space, batch, options, last.update)
                for row, (example, result) in enumerate(zip(batch, results, strict=True)):
                    kept = {name: x[row].copy() for name, x in last.items() if "best_" in name}
                    kept["path_weights"] = np.array(result.path_weights or [])
                    self.searches[example.words.tobytes()] = kept
            found.update(zip(indices, results, strict=True))
        finished = begun.finish([found[i] for i in range(len(found))])
        self.questions = [[result.question for result in results] for results in finished]

    def _evaluate(self, role: Role, inputs: Arrays) -> Arrays:
        outputs = self.backend.evaluate(role, inputs)
        for row, key in enumerate(_keys(inputs["ids"], inputs["lengths"])):
            self.labels[key] = {k: x[row, : inputs["lengths"][row]] for k, x in outputs.items()}
        return outputs


class ReplayBackend(Backend):
    """Scheduled as a GPU is, with a device that takes no time."""

    name = description = "replay"
    uses_cores = GpuBackend.uses_cores
    workers = GpuBackend.workers
    batch_size = GpuBackend.batch_size
    annotator_tokens = GpuBackend.annotator_tokens

    def __init__(self, recording: Recording) -> None:
        self.graphs = recording.backend.graphs
        self.recording = recording

    @contextmanager
    def workspace(self) -> Iterator["ReplayWorkspace"]:
        yield ReplayWorkspace(self)

    def close(self) -> None:
        """It holds nothing to free."""


class ReplayWorkspace(Workspace[Host]):
    def __init__(self, backend: ReplayBackend) -> None:
        self.graphs, self._recording = backend.graphs, backend.recording
        self._arrays: dict[str, Host] = {}

    def array(self, name: str, shape: tuple[int, ...], dtype: DTypeLike) -> Host:
        if name not in self._arrays:
            self._arrays[name] = np.empty(shape, dtype)
        return np.ndarray(shape, dtype, self._arrays[name])

    def upload(self, array: Host, values: Host) -> None:
        array[...] = values

    def clear(self, array: Host) -> None:
        """That is the device's work, and nothing here reads the zeros."""

    def download(self, array: Host) -> Host:
        return array.copy()

    def run(self, role: Role, tensors: Mapping[str, Host]) -> None:
        if role == "annotator":
            recorded, ids, arrays = self._recording.labels, tensors["ids"], tensors
            for name in self.graphs[role].outputs:
                arrays[name].fill(0)
        else:
            recorded, ids, arrays = self._recording.searches, tensors["words"], self._arrays
        for row, key in enumerate(_keys(ids, tensors["lengths"])):
            for name, values in recorded[key].items():
                if len(values):
                    arrays[name][row, : len(values)] = values

    def stepper(self, tensors: Mapping[str, Host], beams: Beams[Host]) -> Callable[[int], None]:
        """An example is done at the step after its longest hypothesis."""
        arrays, steps = beams.arrays, count(1)

        def step(rows: int) -> None:
            lengths = arrays["best_lengths"].max(axis=1)
            arrays["done"][:rows] = lengths[arrays["origin"][:rows]] < next(steps)

        return step

    def run_kernels(self, beams: Beams[Host], operations: tuple[str, ...]) -> None:
        raise NotImplementedError("single kernels are not recorded")

    def move_rows(self, arrays: Sequence[Host], sources: Host, targets: Host) -> None:
        for array in arrays:
            if array.ndim == 1:  # who is in each row, and whether done; the rest is the device's
                array[targets] = array[sources]


def unrepeated(rows: list[common.Row]) -> Iterator[common.Row]:
    """The rows over and over, each time with other white space at the end, so no cache has them."""
    for lap in count(1):
        ending = f"{lap:b}".replace("0", " ").replace("1", "\t")
        yield from (row | {"context": row["context"] + ending} for row in rows)


def main() -> None:
    parser = common.parser(__doc__)
    parser.add_argument("--passages", type=int, default=600, help="how many are recorded")
    parser.add_argument("--rows", type=int, default=4200, help="in each timing")
    parser.add_argument("--rounds", type=int, default=3)
    given = parser.parse_args()
    by_passage = {row["context"]: row for row in common.shuffled_rows(given.data)}
    rows = list(by_passage.values())[: given.passages]
    bundle = Bundle.open(given.model)
    recording = Recording(open_pipeline(bundle, "cpu", 1), rows)
    records, wanted = unrepeated(rows), cycle(recording.questions)
    allowed = sorted(os.sched_getaffinity(0))
    switch_quickly()  # as the commands do
    collect_rarely()

    def ask(pipeline: Pipeline, how_many: int) -> None:
        os.sched_setaffinity(0, allowed[: pipeline.threads])  # new threads and workers inherit it
        for _, found in pipeline.stream(islice(records, how_many), pipeline.options()):
            if any([result.question for result in x] != next(wanted) for x in found):
                raise SystemExit("the replay gave another question than the real networks")

    cores = range(1, min(given.threads, len(allowed)) + 1)
    pipelines = [Pipeline(bundle, ReplayBackend(recording), threads=n) for n in cores]
    rates: dict[int, list[float]] = {n: [] for n in cores}
    for pipeline in pipelines:
        ask(pipeline, LARGE_JOB)  # which starts the workers
    for _ in range(given.rounds):
        for pipeline in pipelines:
            seconds = common.seconds(partial(ask, pipeline, given.rows))
            rates[pipeline.threads].append(given.rows / seconds)
    for pipeline in pipelines:
        pipeline.close()
    medians = {n: statistics.median(rates[n]) for n in cores}
    common.show(
        {
            "questions/s, by cores": medians,
            "times one core": {n: rate / medians[1] for n, rate in medians.items()},
            "each round": rates,
        }
    )


if __name__ == "__main__":
    main()
