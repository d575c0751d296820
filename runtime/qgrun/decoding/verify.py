"""Checking a backend against the plainest path: uncut graphs on the CPU, with NumPy kernels."""

import math
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from qgkernels.search import trials
from qgkernels.search.beams import OPERATIONS, Beams
from qgrun.backends.base import Backend
from qgrun.backends.cpu.backend import CpuBackend
from qgrun.backends.cpu.kernels import NUMPY_KERNELS
from qgrun.bundle.manifest import Bundle
from qgrun.decoding.pipeline import Pipeline, chunks
from qgrun.errors import QgError

_PASSAGE = (
    "The Tarn Bridge was designed by Ilse Maurer and opened in 1932. It carries two railway lines "
    "across the gorge, 140 metres above the river. After a storm damaged its northern tower in "
    "1961, the city spent four years on repairs. Today about 300 trains cross it every week."
)
_ANSWERS = (
    "Ilse Maurer",
    "1932",
    "two",
    "140 metres",
    "a storm",
    "its northern tower",
    "four years",
    "300",
)
_SAMPLING = {"temperature": 0.8, "top_k": 40, "top_p": 0.9}
_SCORE_TOLERANCE = {"fp32": 1e-3, "fp16": 0.05, "int8": 0.15}


def checks_of(bundle: Bundle, backend: Backend) -> dict[str, Callable[[], str | None]]:
    """Each check returns what is wrong, if anything."""
    return {
        **{name: partial(_kernel_fault, bundle, backend, name) for name in OPERATIONS},
        "sampling": partial(_kernel_fault, bundle, backend, "top_candidates", **_SAMPLING),
        "move_rows": partial(_move_fault, backend),
        "questions": partial(_question_fault, bundle, backend),
    }


def verify_backend(bundle: Bundle, backend: Backend) -> Iterator[tuple[str, str | None]]:
    """Each check's name and its fault. An exception is a fault too."""
    for name, check in checks_of(bundle, backend).items():
        try:
            fault = check()
        except Exception as error:
            fault = described(error)
        yield name, fault


def described(error: Exception) -> str:
    return str(error) if isinstance(error, QgError) else f"{type(error).__name__}: {error}"


def _kernel_fault(bundle: Bundle, backend: Backend, operation: str, **rules: Any) -> str | None:
    manifest = bundle.manifest
    beams = trials.random_beams(
        seed=0, rows=3, width=4, beam=4, source=min(37, manifest.features.max_source),
        vocabulary=bundle.vocabulary.outputs, hidden=manifest.state_size,
        logits=backend.graphs["step"].outputs["logits"].dtype, **rules,
    )  # fmt: skip

    def run(host: trials.HostBeams, operations: tuple[str, ...]) -> None:
        with backend.workspace() as space:
            space.reserve(host.rows, host.config.beam)
            arrays = {name: space.array(name, x.shape, x.dtype) for name, x in host.arrays.items()}
            for name, array in arrays.items():
                space.upload(array, host.arrays[name])
            space.run_kernels(Beams(host.config, arrays), operations)
            for name, array in arrays.items():
                host.arrays[name][...] = space.download(array)

    return trials.fault_of(run, beams, operation)


def _move_fault(backend: Backend) -> str | None:
    """Rows of whole words, and rows of an odd number of FP16 values."""
    values = np.arange(4 * 15).reshape(4, 15)
    with backend.workspace() as space:
        space.reserve(len(values), 1)
        arrays = [
            space.array("history", values.shape, np.int32),
            space.array("coverage", values.shape, np.float16),
        ]
        for array in arrays:
            space.upload(array, values)
        space.move_rows(arrays, np.array([2, 3]), np.array([1, 0]))
        for array in arrays:
            if not np.array_equal(space.download(array), values[[3, 2, 2, 3]]):
                return f"rows of {array.dtype} were not moved whole"
    return None


def _question_fault(bundle: Bundle, backend: Backend) -> str | None:
    """In FP32 the questions must be the same. In lower precisions near ties may fall either way."""
    (chunk,) = chunks({"context": _PASSAGE, "answer": answer} for answer in _ANSWERS)
    try:
        plain = CpuBackend(bundle, 1, NUMPY_KERNELS, "portable")
    except QgError as error:
        return f"there is no CPU path to compare with: {error}"
    options = bundle.manifest.defaults.changed(min_score=-math.inf, min_confidence=0, rerank=1)
    ours, theirs = (Pipeline(bundle, each)(chunk, options) for each in (backend, plain))
    precision = bundle.manifest.precision
    if backend.name == "cpu" and bundle.cpu_precision == "int8":
        precision = "int8"
    for (found,), (wanted,) in zip(ours, theirs, strict=True):
        if found.score is None or wanted.score is None:
            return f"no question was asked: {found.error or wanted.error}"
        close = abs(found.score - wanted.score) <= _SCORE_TOLERANCE[precision]
        if not close or (precision == "fp32" and found.question != wanted.question):
            return (
                f"{found.question!r} ({found.score}) should be {wanted.question!r} ({wanted.score})"
            )
    return None
