"""A callable for Ray Data's `map_batches`. Ray does the scheduling and the retries."""

import hashlib
import math
import warnings
from functools import partial
from pathlib import Path
from typing import Any, Unpack, get_type_hints

import msgspec
import pyarrow as pa
import ray
from msgspec import inspect

from qgrun.backends import BACKENDS, first_that_starts
from qgrun.bundle.shipped import DEFAULT_MODEL
from qgrun.errors import QgError, RecordError
from qgrun.files.columns import Columns
from qgrun.generator import Generator
from qgrun.options import Changes
from qgrun.records import INPUT_FIELDS, kept_name
from qgrun.results import OUTPUT_FIELDS, Result

__all__ = ["QuestionMapper"]

_SCALARS = {
    inspect.StrType: pa.string(),
    inspect.IntType: pa.int64(),
    inspect.FloatType: pa.float64(),
}


def _arrow_type(kind: inspect.Type) -> Any:
    if isinstance(kind, inspect.UnionType):  # with None, which every Arrow type admits
        return _arrow_type(kind.types[0])
    if isinstance(kind, inspect.VarTupleType):
        return pa.list_(_arrow_type(kind.item_type))
    if isinstance(kind, inspect.DataclassType):
        return pa.struct({field.name: _arrow_type(field.type) for field in kind.fields})
    return _SCALARS[type(kind)]


# Our own columns. Those of any type, such as `id`, take theirs from the input.
_TYPES = {
    name: _arrow_type(inspect.type_info(kind))
    for name, kind in get_type_hints(Result).items()
    if name in OUTPUT_FIELDS and kind is not Any
}


class QuestionMapper:
    """One generator for each actor. Use it with `batch_format="pyarrow"`.

    Every batch has the same columns and types, so that the files which Ray writes agree.
    """

    def __init__(
        self,
        model: str | Path = DEFAULT_MODEL,
        *,
        backend: str | None = None,
        threads: int | None = None,
        batch_size: int | None = None,
        precision: str = "auto",
        **options: Unpack[Changes],
    ) -> None:
        """By default it uses the CPUs that Ray gave the actor, and a GPU only if it gave one."""
        granted: dict[str, float] = {}
        if ray.is_initialized() and ray.get_runtime_context().get_actor_id():
            granted = ray.get_runtime_context().get_assigned_resources()
        threads = threads or max(1, math.floor(granted.get("CPU", 1)))
        load = partial(
            Generator.load, model, threads=threads, batch_size=batch_size, precision=precision
        )
        if backend in (None, "auto") and granted.get("GPU"):
            self._generator, reasons = first_that_starts(BACKENDS, lambda name: load(backend=name))
            if self._generator.backend == "cpu":
                message = f"this actor was given a GPU but runs on cpu{reasons}"
                warnings.warn(message, RuntimeWarning, stacklevel=2)
        else:
            self._generator = load(backend=backend or "cpu")
        self._options = options
        self._generator.generate([], **options)  # a bad option fails now, and once

    def __call__(self, batch: Any) -> Any:
        if not isinstance(batch, pa.Table):
            raise QgError('QuestionMapper needs map_batches(..., batch_format="pyarrow")')
        columns = Columns()
        columns.check_header(batch.column_names, "the dataset")
        names = columns.renamed(tuple(batch.column_names))
        read = map(columns.record, batch.to_pylist())
        records = [_numbered(record, row) for row, record in enumerate(read)]
        results = self._generator.generate(records, **self._options)

        named = batch.rename_columns(names)
        ids = named["id"] if "id" in names else pa.nulls(len(named), pa.string())
        ids = ids.take(pa.array([result.id for result in results], pa.int64()))
        # A failed record's row holds only its id and its error.
        given = named.take(pa.array([None if r.error else r.id for r in results], pa.int64()))
        rows = [
            result.to_dict() | {"question_id": _question_id(identifier, result)}
            for identifier, result in zip(ids.to_pylist(), results, strict=True)
        ]
        table = {"id": ids}
        table |= {
            name: pa.array([row.get(name) for row in rows], kind) for name, kind in _TYPES.items()
        }
        if "question" in names:
            table["reference"] = given["question"]
        table |= {kept_name(name, names): given[name] for name in names if name not in INPUT_FIELDS}
        return pa.table(table)


def _numbered(record: Any, row: int) -> Any:
    """The record with its row as its id, by which its results find their columns."""
    if isinstance(record, RecordError):
        return RecordError(record.code, record.message, row)
    return record | {"id": row}


def _question_id(identifier: object, result: Result) -> str | None:
    """A dataset has no row numbers, so this is a hash: unique wherever the records' ids are."""
    if result.error:
        return None
    facts = identifier, result.context, result.answer_start, result.answer
    return hashlib.sha256(msgspec.json.encode(facts, enc_hook=str)).hexdigest()[:24]
