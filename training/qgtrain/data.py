"""Training and evaluation rows, from any file that `qgrun decode` reads."""

from pathlib import Path
from typing import Any

from qgrun.errors import QgError, RecordError
from qgrun.files.readers import Source
from qgrun.records import parse_record, record_id

Row = dict[str, Any]


def read_rows(path: Path, titles: Path | None = None) -> list[Row]:
    """Rows with a context, an answer and a question; with `titles`, only of the articles listed."""
    wanted = set(map(str.strip, titles.read_text("utf-8-sig").splitlines())) if titles else None
    rows = []
    for number, raw in enumerate(Source(path).records(), 1):
        try:
            record = parse_record(raw)
        except RecordError as error:
            raise QgError(f"{path}, record {number}: {error}") from error
        if record.answer is None or not isinstance(record.reference, str):
            raise QgError(f"{path}, record {number}: it needs both an answer and a question")
        if wanted is None or str(record.extra.get("title")) in wanted:
            rows.append(
                {
                    "id": record_id(raw, number),
                    "context": record.context,
                    "answer": record.answer,
                    "answer_start": record.answer_start,
                    "question": record.reference,
                    "group": record.extra.get("group"),
                }
            )
    if not rows:
        raise QgError(f"{path} has no rows" + f" with a title listed in {titles}" * bool(titles))
    return rows
