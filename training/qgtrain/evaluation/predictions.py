"""The questions to be scored: a model's, or a file's."""

from collections.abc import Sequence
from pathlib import Path

from qgrun.decoding.pipeline import Pipeline, chunks
from qgrun.decoding.prepare import Prepared
from qgrun.errors import QgError
from qgrun.files.readers import Source
from qgrun.options import Options
from qgrun.records import record_id
from qgrun.text.features.paths import QueryPath, reference_path, window_graph
from qgtrain.data import Row
from qgtrain.examples import involved_only, question_words


def reference_paths(pipeline: Pipeline, rows: Sequence[Row]) -> list[QueryPath | None]:
    """Each row's path as PathQG's authors chose it, with the reference question's help."""
    paths: list[QueryPath | None] = []
    for chunk in chunks(rows):
        for item in pipeline.prepare([row for _, row in chunk], pipeline.options()):
            if isinstance(item, Prepared):
                window, asked = item.jobs[0].window, _words(pipeline, item.record.reference)
                paths.append(reference_path(window, window_graph(window), asked))
            else:
                paths.append(None)
    return paths


def predict(
    pipeline: Pipeline,
    rows: Sequence[Row],
    options: Options,
    paths: Sequence[QueryPath | None] | None = None,
) -> list[str]:
    """Decode as `qgrun decode` does. A row that fails gets an empty question."""
    is_oracle = "path" in pipeline.bundle.manifest.features.tags
    records = []
    for row, path in zip(rows, paths or [None] * len(rows), strict=True):
        record = {name: row[name] for name in ("context", "answer", "answer_start")}
        if path:
            if is_oracle:
                path = involved_only(path, _words(pipeline, row["question"]))
            record["path"] = [part.text for part in path.components]
        records.append(record)
    return [
        found[0].question or "" for chunk in chunks(records) for found in pipeline(chunk, options)
    ]


def _words(pipeline: Pipeline, question: str) -> set[str]:
    return set(question_words(question, pipeline.annotator.features_version))


def read_predictions(path: Path, rows: Sequence[Row]) -> list[str]:
    """A file with `id` and `question`, as `qgrun decode` writes, or a question on each line."""
    if path.suffix == ".txt":
        lines = path.read_text("utf-8-sig", "replace").splitlines()
        if len(lines) != len(rows):
            raise QgError(f"{path} has {len(lines)} lines and the data has {len(rows)} rows")
        return lines
    found: dict[str, list[str]] = {}
    for number, record in enumerate(Source(path).records(), 1):
        if not isinstance(record, dict):
            raise QgError(f"{path}: {record}")
        if not isinstance(question := record.get("question"), str) and not record.get("error"):
            raise QgError(f"{path}, record {number}: it has neither a question nor an error")
        found.setdefault(str(record_id(record, number)), []).append(question or "")
    questions = []
    for row in rows:  # rows that share an id take its predictions in order
        if not (waiting := found.get(str(row["id"]))):
            raise QgError(f"{path} has no prediction for the row with id {row['id']}")
        questions.append(waiting.pop(0))
    return questions
