"""Decoding a file's records, and BLEU-4 against their references."""

from collections.abc import Mapping, Sequence

from sacrebleu.metrics import BLEU

from qgrun.decoding.pipeline import Pipeline, chunks
from qgrun.options import Options
from qgrun.results import Result


def ask(pipeline: Pipeline, records: Sequence[object], options: Options) -> list[Result]:
    """Every question that could be asked."""
    results = (r for chunk in chunks(records) for rows in pipeline(chunk, options) for r in rows)
    return [result for result in results if not result.error]


def bleu4(results: Sequence[Result]) -> float | None:
    """sacreBLEU, lower-cased, each question against its own reference; None if none has one."""
    pairs = [(str(r.question), r.reference) for r in results if isinstance(r.reference, str)]
    if not pairs:
        return None
    questions, references = zip(*pairs, strict=True)
    return float(BLEU(lowercase=True, force=True).corpus_score(questions, [references]).score)


def split_by_passage(records: Sequence[object]) -> tuple[list[object], list[object]]:
    """Two halves that share no passage."""
    halves: tuple[list[object], list[object]] = [], []
    sides: dict[str, int] = {}
    for record in records:
        context = record.get("context") if isinstance(record, Mapping) else None
        halves[sides.setdefault(str(context), len(sides) % 2)].append(record)
    return halves
