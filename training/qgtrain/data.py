"""Training and evaluation rows, from any file that `qgrun decode` reads."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from qgrun.errors import QgError, RecordError
from qgrun.files.readers import Source
from qgrun.records import Record, parse_record, record_id

Row = dict[str, Any]

_QUESTION_STRIDE = 5


def read_records(path: Path, titles: Path | None = None) -> Iterator[tuple[int, Any, Record]]:
    """Each record with its number and id; with `titles`, only those of the articles listed."""
    wanted = set(map(str.strip, titles.read_text("utf-8-sig").splitlines())) if titles else None
    found = False
    for number, raw in enumerate(Source(path).records(), 1):
        try:
            record = parse_record(raw)
        except RecordError as error:
            raise QgError(f"{path}, record {number}: {error}") from error
        if wanted is None or str(record.extra.get("title")) in wanted:
            found = True
            yield number, record_id(raw, number), record
    if not found and titles:
        raise QgError(f"{path} has no rows with a title listed in {titles}")
    if not found:
        raise QgError(f"{path} has no rows")


def read_rows(path: Path, titles: Path | None = None) -> list[Row]:
    """Rows with a context, an answer and a question."""
    rows = []
    for number, identifier, record in read_records(path, titles):
        if record.answer is None or not isinstance(record.reference, str):
            raise QgError(f"{path}, record {number}: it needs both an answer and a question")
        rows.append(
            {
                "id": identifier,
                "context": record.context,
                "answer": record.answer,
                "answer_start": record.answer_start,
                "question": record.reference,
                "group": record.extra.get("group"),
            }
        )
    return rows


def read_texts(path: Path, titles: Path | None = None, questions: bool = False) -> list[str]:
    """The distinct passages; with `questions`, also some of the questions asked about them."""
    records = [record for *_, record in read_records(path, titles)]
    texts = list(dict.fromkeys(record.context for record in records))
    if questions:
        texts += [r.reference for r in records[::_QUESTION_STRIDE] if isinstance(r.reference, str)]
    return texts
