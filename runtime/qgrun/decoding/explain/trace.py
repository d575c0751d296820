"""Decoding one record while keeping what the best question saw at each step."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray

from qgkernels.search.beams import Array
from qgrun.decoding.finish import finish
from qgrun.decoding.job import Job
from qgrun.decoding.pipeline import Pipeline
from qgrun.decoding.rating import Rater
from qgrun.decoding.search import options_for, search
from qgrun.errors import QgError, RecordError
from qgrun.options import Options
from qgrun.results import Result
from qgrun.text.wording.spelling import spell

_WATCHED = ("past", "copy", "gate", "copy_entropy", "vocabulary_entropy")


@dataclass(frozen=True)
class Step:
    word: str
    gate: float
    uncertainty: float
    copy: list[float]  # by word, at each word's first position in the window


@dataclass(frozen=True)
class Trace:
    model: str
    result: Result
    job: Job
    steps: list[Step]


def trace(pipeline: Pipeline, record: Mapping[str, Any], options: Options) -> Trace:
    """With no answer in `record`, the likeliest answer is taken."""
    bundle = pipeline.bundle
    (item,) = pipeline.prepare([record], options)
    if isinstance(item, RecordError):
        raise item
    job = item.jobs[0]
    item.answer, item.jobs = job.answer, [job]
    seen: list[dict[str, NDArray[Any]]] = []
    with pipeline.backend.workspace() as space:

        def observe(arrays: Mapping[str, Array]) -> None:
            seen.append({name: space.download(arrays[name])[0] for name in _WATCHED})

        (found,) = search(
            bundle, space, [job.features], options_for(job.features, options), observe
        )
    rater = Rater(bundle.vocabulary, pipeline.annotator.common)
    (result,) = finish(item, [found], 1, 1, rater, options)
    if result.error:
        raise QgError(result.error.message)

    ids = rater(job, found, options)[0].hypothesis.ids
    words = [word.spelling for word in spell(ids, job.window, bundle.vocabulary)]
    steps = []
    for t, (word, arrays) in enumerate(zip([*words, "?"], seen, strict=False)):
        parent = arrays["past"][:, :t].tolist().index(ids[:t])
        gate, copying, generating = (float(arrays[name][parent]) for name in _WATCHED[2:])
        copy = arrays["copy"][parent, : len(job.window.tokens)].tolist()
        steps.append(Step(word, gate, gate * copying + (1 - gate) * generating, copy))
    return Trace(bundle.manifest.name, result, job, steps)
