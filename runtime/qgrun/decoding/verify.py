"""Checking a backend against the plainest path: uncut graphs on the CPU, with NumPy kernels."""

from collections.abc import Iterator
from functools import partial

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
_SCORE_TOLERANCE = {"fp32": 1e-3, "fp16": 0.05, "int8": 0.15}


def verify_backend(bundle: Bundle, backend: Backend) -> Iterator[tuple[str, str | None]]:
    """Each check's name, and what is wrong, if anything."""
    checks = {name: partial(_kernel_fault, bundle, backend, name) for name in OPERATIONS}
    for name, check in (checks | {"questions": partial(_question_fault, bundle, backend)}).items():
        try:
            yield name, check()
        except QgError as error:
            yield name, str(error)


def _kernel_fault(bundle: Bundle, backend: Backend, operation: str) -> str | None:
    manifest = bundle.manifest
    beams = trials.random_beams(
        seed=0, rows=3, width=4, beam=4, source=min(37, manifest.features.max_source),
        vocabulary=bundle.vocabulary.outputs, hidden=manifest.state_size,
        logits=backend.graphs["step"].outputs["logits"].dtype,
    )  # fmt: skip

    def run(host: trials.HostBeams, operations: tuple[str, ...]) -> None:
        with backend.workspace() as space:
            arrays = {name: space.array(name, x.shape, x.dtype) for name, x in host.arrays.items()}
            for name, array in arrays.items():
                space.upload(array, host.arrays[name])
            space.run_kernels(Beams(host.config, arrays), operations)
            for name, array in arrays.items():
                host.arrays[name][...] = space.download(array)

    return trials.fault_of(run, beams, operation)


def _question_fault(bundle: Bundle, backend: Backend) -> str | None:
    """In FP32 the questions must be the same. In lower precisions near ties may fall either way."""
    (chunk,) = chunks({"context": _PASSAGE, "answer": answer} for answer in _ANSWERS)
    try:
        plain = CpuBackend(bundle, 1, NUMPY_KERNELS, "portable")
    except QgError as error:
        return f"there is no CPU path to compare with: {error}"
    ours, theirs = (Pipeline(bundle, b)(chunk, bundle.manifest.defaults) for b in (backend, plain))
    precision = bundle.manifest.precision
    for (found,), (wanted,) in zip(ours, theirs, strict=True):
        close = abs((found.score or 0) - (wanted.score or 0)) <= _SCORE_TOLERANCE[precision]
        if not close or (precision == "fp32" and found.question != wanted.question):
            return (
                f"{found.question!r} ({found.score}) should be {wanted.question!r} ({wanted.score})"
            )
    return None
