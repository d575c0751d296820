"""Batched beam search, sampling and scoring: one loop for every model and backend."""

import math
import zlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from qgkernels.search.beams import CARRIED, FREE, START, Array, Beams, Rules, SearchConfig, layout
from qgrun.backends.base import Workspace
from qgrun.bundle.manifest import Bundle, Graph
from qgrun.options import Options
from qgrun.text.features.featurizer import Features, collate

Observer = Callable[[Mapping[str, Array]], None]  # shown the kernels' arrays after each step

_COLDEST = 1e-3  # the kernels divide by the temperature
_END_PATIENCE = 2


class Hypothesis(Struct, frozen=True):
    ids: list[int]  # without the end token
    score: float  # what the search ranks by; see `select_beams`
    uncertainty: float  # the mean over its steps, from 0 to 1


class SearchResult(Struct, frozen=True):
    hypotheses: list[Hypothesis]  # best first
    path_weights: list[float] | None = None


def options_for(example: Features, options: Options) -> Options:
    """A question that names a given end is longer than most, so its search must not stop early."""
    if example.has_end and options.patience < _END_PATIENCE:
        return options.changed(patience=_END_PATIENCE)
    return options


def search(
    bundle: Bundle,
    space: Workspace[Any],
    batch: Sequence[Features],
    options: Options,
    observe: Observer | None = None,
) -> list[SearchResult]:
    run = _Search(bundle, space, batch, options, observe)
    run.encode()
    if not observe and run.all_steps_at_once():
        return run.results()
    rows, width = run.size, 1  # every hypothesis is the same at first, so one is enough
    while rows:
        run.step(width, rows)
        rows, width = run.drop_finished(rows), options.beam
    return run.results()


class _Search:
    def __init__(
        self,
        bundle: Bundle,
        space: Workspace[Any],
        batch: Sequence[Features],
        options: Options,
        observe: Observer | None,
    ) -> None:
        self.manifest, self.space, self.batch, self.observe = bundle.manifest, space, batch, observe
        self.options = options
        space.reserve(len(batch), options.beam)
        self.size = space.bucket("B", len(batch))
        paths = [len(item.path_words) for item in batch if item.path_words is not None]
        self.inputs = collate(
            [*batch, *[batch[-1]] * (self.size - len(batch))],
            source=space.bucket("S", max(len(item.words) for item in batch)),
            path=space.bucket("P", max(paths, default=1)),
        )
        axes = {"S": "words", "E": "sentence", "P": "path_words" if paths else "words"}
        sizes = {"B": self.size} | {axis: self.inputs[name].shape[1] for axis, name in axes.items()}
        if not options.hide_answer:
            self.inputs["giveaway"][:] = 0

        config = _search_config(bundle, options, sizes["S"])
        self.steps = {}
        for width in dict.fromkeys((options.beam, 1)):  # the widest first, to size the storage
            beams = self._beams(replace(config, width=width))
            tensors = self._tensors(self.space.graphs["step"], sizes | {"K": width})
            self.steps[width] = space.stepper(tensors, beams), beams.arrays
        self.arrays = self.steps[options.beam][1]
        self.encoder = self._tensors(self.space.graphs["encoder"], sizes)
        self.carried = [self.arrays[name] for name in CARRIED]
        self.carried += [self.encoder[name] for name in self.manifest.memory]

    def encode(self) -> None:
        for name in ("steps", "finished", "coverage", "totals", "history", "best_lengths"):
            self.space.clear(self.arrays[name])
        arrays = {**self.arrays, **self.encoder}
        for name, values in (self.inputs | self._starting_values()).items():
            if name in arrays:
                self.space.upload(arrays[name], values)
        self.space.run("encoder", self.encoder)

    def step(self, width: int, rows: int) -> None:
        run, arrays = self.steps[width]
        run(rows)
        if self.observe:
            self.observe(arrays)

    def all_steps_at_once(self) -> bool:
        """False if the backend cannot. It saves waiting for the GIL after each step."""
        first, later = (self.steps[width][0] for width in (1, self.options.beam))
        run = self.space.until_done(first, later, self.carried, self.arrays["done"])
        if run:
            run(self.size)
        return run is not None

    def drop_finished(self, rows: int) -> int:
        """Move the last live examples into finished ones' rows; return the rows still to run."""
        done = self.space.download(self.arrays["done"])
        live = rows - int(np.count_nonzero(done[:rows]))
        if not live:
            return 0
        fewer = self.space.bucket("B", live)
        if fewer < rows and (sources := fewer + np.flatnonzero(done[fewer:rows] == 0)).size:
            targets = np.flatnonzero(done)[: len(sources)]
            self.space.move_rows([*self.carried, self.arrays["done"]], sources, targets)
        return fewer

    def results(self) -> list[SearchResult]:
        tokens, lengths, scores = (
            self.space.download(self.arrays[f"best_{name}"]).tolist()
            for name in ("tokens", "lengths", "scores")
        )
        results = []
        for row, weights in enumerate(self._path_weights()):
            found = zip(tokens[row], lengths[row], scores[row], strict=True)
            hypotheses = [Hypothesis(ids[:length], *pair) for ids, length, pair in found if length]
            results.append(SearchResult(hypotheses, weights))
        return results

    def _path_weights(self) -> list[list[float] | None]:
        if "path_weights" not in self.encoder:
            return [None] * len(self.batch)
        weights = self.space.download(self.encoder["path_weights"]).tolist()
        lengths = self.inputs["path_lengths"].tolist()
        return [weights[row][: lengths[row]] for row in range(len(self.batch))]

    def _starting_values(self) -> dict[str, NDArray[np.int32]]:
        """Rows past the batch's own are padding, and are done from the start."""
        rows = np.arange(self.size, dtype=np.int32)
        forced = np.full(self.arrays["forced"].shape, FREE, np.int32)
        seeds = np.zeros(self.size, np.uint32)
        samples = self.options.sampling_temperature > 0
        for row, item in enumerate(self.batch):
            if item.forced:
                forced[row, : len(item.forced)] = item.forced
            if samples:
                seeds[row] = _noise_seed(item, self.options.seed)
        return {
            "origin": rows,
            "done": (rows >= len(self.batch)).astype(np.int32),
            "tokens": np.full(self.arrays["tokens"].shape, START, np.int32),
            "forced": forced,
            "seeds": seeds.view(np.int32),
            "rules": _rules(self.options).packed(),
        }

    def _beams(self, config: SearchConfig) -> Beams[Any]:
        logits = self.space.graphs["step"].outputs["logits"].dtype
        arrays = {
            name: self.space.array(name, shape, logits if name == "logits" else kind)
            for name, (shape, kind) in layout(self.size, config).items()
        }
        return Beams(config, arrays)

    def _tensors(self, graph: Graph, sizes: dict[str, int]) -> dict[str, Any]:
        """A graph's tensor shares its storage with the kernels' array of the same name."""
        return {
            name: self.space.array(name, spec.sized(sizes), spec.dtype)
            for name, spec in graph.tensors.items()
        }


def _search_config(bundle: Bundle, options: Options, source: int) -> SearchConfig:
    manifest = bundle.manifest
    return SearchConfig(
        width=options.beam,
        beam=options.beam,
        source=source,
        vocabulary=bundle.vocabulary.outputs,
        hidden=manifest.state_size,
        max_length=options.max_length,
        n_best=options.hypotheses,
        openers=bundle.vocabulary.openers,
        copies=manifest.copy is not None,
        maxout=manifest.copy == "max",
        samples=options.sampling_temperature > 0,
    )


def _rules(options: Options) -> Rules:
    return Rules(
        min_length=options.min_length,
        ngram=options.no_repeat_ngram,
        quota=math.ceil(options.patience * options.beam),
        beta=options.beta,
        coverage_penalty=options.coverage_penalty,
        temperature=max(options.sampling_temperature, _COLDEST),
        top_k=options.top_k,
        top_p=options.top_p,
    )


def _noise_seed(item: Features, seed: int) -> int:
    """An example's own seed. It follows from the text and the answer, never from a position."""
    content = np.append(item.words, (item.giveaway.start, item.giveaway.stop))
    return zlib.crc32(content.astype("<i4").tobytes(), seed)
