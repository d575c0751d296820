"""A callable for Ray Data's `map_batches`. Ray does the scheduling and the retries."""

import hashlib
import math
from pathlib import Path
from typing import Any, Unpack

import msgspec
import pyarrow as pa
import ray

from qgrun.bundle.shipped import DEFAULT_MODEL
from qgrun.errors import QgError
from qgrun.files.columns import Columns
from qgrun.generator import Changes, Generator
from qgrun.records import INPUT_FIELDS, kept_name
from qgrun.results import Result

__all__ = ["QuestionMapper"]

_TEXT, _NUMBER = pa.string(), pa.float64()
_TYPES = {
    **dict.fromkeys(("question_id", "context", "question", "answer"), _TEXT),
    "answer_start": pa.int64(),
    "score": _NUMBER,
    "uncertainty": _NUMBER,
    "path": pa.list_(pa.struct({"text": _TEXT, "weight": _NUMBER})),
    "alternatives": pa.list_(
        pa.struct({"question": _TEXT, "score": _NUMBER, "uncertainty": _NUMBER})
    ),
    "warnings": pa.list_(_TEXT),
    "error": pa.struct({"code": _TEXT, "message": _TEXT}),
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
        **options: Unpack[Changes],
    ) -> None:
        """By default it uses the CPUs that Ray gave the actor, and a GPU only if it gave one."""
        granted: dict[str, float] = {}
        if ray.is_initialized() and ray.get_runtime_context().get_actor_id():
            granted = ray.get_runtime_context().get_assigned_resources()
        self._generator = Generator.load(
            model,
            backend=backend or ("auto" if granted.get("GPU") else "cpu"),
            threads=threads or max(1, math.floor(granted.get("CPU", 1))),
        )
        self._options = options
        self._generator.generate([], **options)  # a bad option fails now, and once

    def __call__(self, batch: Any) -> Any:
        if not isinstance(batch, pa.Table):
            raise QgError('QuestionMapper needs map_batches(..., batch_format="pyarrow")')
        columns = Columns()
        columns.check_header(batch.column_names, "the dataset")
        names = columns.renamed(tuple(batch.column_names))
        read: list[Any] = list(map(columns.record, batch.to_pylist()))
        records = [record | {"id": row} for row, record in enumerate(read)]
        results = self._generator.generate(records, **self._options)

        named = batch.rename_columns(names)
        ids = named["id"] if "id" in names else pa.nulls(len(named), _TEXT)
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


def _question_id(identifier: object, result: Result) -> str | None:
    """A dataset has no row numbers, so this is a hash: unique wherever the records' ids are."""
    if result.error:
        return None
    facts = identifier, result.context, result.answer_start, result.answer
    return hashlib.sha256(msgspec.json.encode(facts, enc_hook=str)).hexdigest()[:24]
