"""Random searches in mid-flight, for checking an implementation against the reference."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from qgkernels.search import reference
from qgkernels.search.beams import (
    END,
    FREE,
    OPERATIONS,
    UNKNOWN,
    Beams,
    Rules,
    SearchConfig,
    layout,
)

HostBeams = Beams[NDArray[Any]]
Implementation = Callable[[HostBeams, tuple[str, ...]], None]  # runs those operations in place

TOLERANCE = 2e-5


def random_beams(
    seed: int,
    rows: int,
    width: int,
    beam: int,
    source: int,
    vocabulary: int,
    hidden: int = 19,
    logits: str = "float32",
    **settings: Any,
) -> HostBeams:
    """Words recur, examples are at different steps, and padding and scratch arrays hold junk.

    Some examples are inside a forced prefix or just past one. `settings` are fields of
    `SearchConfig` and of `Rules`; a temperature turns sampling on.
    """
    rng = np.random.default_rng(seed)
    shapes = dict(max_length=9, n_best=min(3, beam), openers=UNKNOWN + 2)
    shapes["samples"] = "temperature" in settings
    rules: dict[str, Any] = dict(
        min_length=2, ngram=2, quota=2 * beam, beta=0.115, coverage_penalty=0.3
    )
    for name, value in settings.items():
        if hasattr(Rules, name):
            rules[name] = value
        else:
            shapes[name] = value
    made = SearchConfig(width, beam, source, vocabulary, hidden, **shapes)
    a = {
        n: rng.uniform(-9, 9, shape).astype(kind) for n, (shape, kind) in layout(rows, made).items()
    }

    a["lengths"][:] = [source, *rng.integers(1, source + 1, rows - 1)]
    a["rules"][:] = Rules(**rules).packed()
    a["forced"][:] = FREE
    a["origin"][:] = rng.permutation(rows)
    a["steps"][:] = rng.integers(1, made.max_length + 1, rows) if width == beam else 0
    a["finished"][:] = rng.integers(0, rules["quota"], rows)
    a["done"][:] = [0, *(rng.random(rows - 1) < 0.2)]
    a["totals"][:] = rng.random((rows, beam, 3)) * (-3, 1, 1)
    a["best_scores"][:] = -np.sort(rng.random(a["best_scores"].shape) * 3, 1)
    a["coverage"][:] = rng.random((rows, beam, source)) * 2 / source
    a["gate"][:] = rng.random((rows, width)) if made.copies else 0
    a["logits"] /= 3
    a["logits"][..., END : UNKNOWN + 1] += rng.uniform(0, 12, (rows, width, 2))
    a["logits"] = a["logits"].astype(logits)
    for row, length in enumerate(a["lengths"]):
        pool = rng.integers(UNKNOWN + 1, 2 * vocabulary, length // 2 + 1)
        words = rng.choice(pool, length).tolist()
        first = [words.index(word) for word in words]
        ids = [w if w < vocabulary else vocabulary + at for w, at in zip(words, first, strict=True)]
        a["first"][row, :length], a["source_ids"][row, :length] = first, ids
        start = rng.integers(length)
        a["giveaway"][row] = start, min(start + rng.integers(3), length)
        a["history"][row] = rng.choice(ids[start : start + 3], a["history"].shape[1:])
        a["attention"][row, :, :length] = rng.dirichlet(np.full(length, 0.3), width)
        if row % 2:
            prefix = a["forced"][row, : min(a["steps"][row] + rng.integers(2), made.max_length)]
            prefix[:] = rng.choice([*ids[:2], UNKNOWN, vocabulary - 1], len(prefix))
    a["seeds"][:] = rng.integers(-(2**31), 2**31, rows)
    return Beams(made, a)


def fault_of(run: Implementation, beams: HostBeams, operation: str) -> str | None:
    """Run `operation` on the state that it would meet; say where it departs from the reference."""
    wanted = _copied(beams)
    reference.bind(wanted, OPERATIONS[: OPERATIONS.index(operation)])(beams.rows)
    found = _copied(wanted)
    reference.bind(wanted, (operation,))(beams.rows)
    run(found, (operation,))
    for name, array in found.arrays.items():
        relative = TOLERANCE if array.dtype.kind == "f" else 0
        close = np.isclose(array, wanted.arrays[name], relative, TOLERANCE)
        if not close.all():
            at = tuple(np.argwhere(~close)[0].tolist())
            return f"{name}{list(at)} is {array[at]}, not {wanted.arrays[name][at]}"
    return None


def _copied(beams: HostBeams) -> HostBeams:
    return Beams(beams.config, {name: array.copy() for name, array in beams.arrays.items()})
