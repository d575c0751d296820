"""The formats that training tools read. In each, an alternative is a question of its own."""

import hashlib
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from itertools import groupby
from pathlib import Path
from typing import Any

from qgrun.files.json_text import dumps, well_formed
from qgrun.files.replace import replacing
from qgrun.files.writers.tables import Row, Rows, write_typed

# All that these formats read of a row.
FIELDS = (
    *("id", "error", "question_id", "question", "alternatives"),
    *("context", "answer", "answer_start", "title", "source", "section"),
)


def write_squad(rows: Rows, out: Path) -> None:
    """SQuAD 1.1, which has no place for failed records: they are listed under `errors`."""
    with out.open("wb") as file:
        file.write(b'{"version":"1.1","data":[')
        for a, (title, article) in enumerate(groupby(_asked(rows()), _article)):
            if a:
                file.write(b",")
            file.write(b'{"title":%b,"paragraphs":[' % _json(title))
            for p, (context, same) in enumerate(groupby(article, lambda row: row["context"])):
                if p:
                    file.write(b",")
                file.write(_json({"context": context, "qas": list(_squad_questions(same))}))
            file.write(b"]}")
        file.write(b'],"errors":%b}\n' % _json([row for row in rows() if "error" in row]))


def _squad_questions(rows: Iterable[Row]) -> Iterator[Row]:
    for row in rows:
        answers = [{"text": row["answer"], "answer_start": row["answer_start"]}]
        for identifier, question in _questions(row):
            yield {"id": identifier, "question": question, "answers": answers}


def hugging_face(rows: Iterable[Row]) -> Iterator[Row]:
    """The five columns of SQuAD on the Hugging Face Hub."""
    for row in _asked(rows):
        for identifier, question in _questions(row):
            yield well_formed(
                {
                    "id": identifier,
                    "title": _article(row),
                    "context": row["context"],
                    "question": question,
                    "answers": {"text": [row["answer"]], "answer_start": [row["answer_start"]]},
                }
            )


def write_hugging_face_parquet(rows: Rows, out: Path) -> None:
    import pyarrow as pa

    texts = dict.fromkeys(("id", "title", "context", "question"), pa.string())
    answers = pa.struct({"text": pa.list_(pa.string()), "answer_start": pa.list_(pa.int32())})
    write_typed(hugging_face(rows()), out, pa.schema(texts | {"answers": answers}))


def beir_files(folder: Path) -> list[Path]:
    return [folder / "corpus.jsonl", folder / "queries.jsonl", folder / "qrels" / "train.tsv"]


def write_beir(rows: Rows, folder: Path) -> None:
    """A passage's id is a hash of its text, so it is the same in every run."""
    (folder / "qrels").mkdir(parents=True, exist_ok=True)
    with ExitStack() as stack:
        drafts = [stack.enter_context(replacing(path)) for path in beir_files(folder)]
        corpus, queries, qrels = (stack.enter_context(draft.open("wb")) for draft in drafts)
        qrels.write(b"query-id\tcorpus-id\tscore\n")
        written = set()
        for context, same in groupby(_asked(rows()), lambda row: row["context"]):
            passage = hashlib.sha256(_json(context)).hexdigest()[:20]
            for row in same:
                if passage not in written:
                    written.add(passage)
                    corpus.write(_beir_passage(passage, row) + b"\n")
                answer = {name: row[name] for name in ("answer", "answer_start")}
                for identifier, question in _questions(row):
                    query = {"_id": identifier, "text": question, "metadata": answer}
                    queries.write(_json(query) + b"\n")
                    qrels.write(f"{identifier}\t{passage}\t1\n".encode())


def _beir_passage(identifier: str, row: Row) -> bytes:
    """Retrievers encode the title with the text, so it is a heading and never a file's name."""
    title = str(row.get("title") or row.get("section") or "")
    metadata = {"source": str(row.get("source") or "")}
    return _json({"_id": identifier, "title": title, "text": row["context"], "metadata": metadata})


def _asked(rows: Iterable[Row]) -> Iterator[Row]:
    return (row for row in rows if "error" not in row)


def _questions(row: Row) -> Iterator[tuple[str, str]]:
    """With their ids: 7-1 for the best, then 7-1-2, 7-1-3 and so on."""
    yield row["question_id"], row["question"]
    for rank, other in enumerate(row.get("alternatives", ()), 2):
        yield f"{row['question_id']}-{rank}", other["question"]


def _article(row: Row) -> str:
    return str(row.get("title") or row.get("source") or "")


def _json(value: Any) -> bytes:
    return dumps(well_formed(value))
