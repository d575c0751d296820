"""Fit the ranking of multiple-choice items (runtime/qgrun/quiz/ranking.json) to labelled ones.

    python -m benchmarks.quiz.ranking sheet sheet.jsonl
    python -m benchmarks.quiz.ranking fit sheet.jsonl labels.jsonl

`sheet` writes the items that the dev chapters' quizzes are chosen from, but for those that
ranked.jsonl.gz has already. A labeller follows LABELLING.md. `fit` adds those labels, if it is
given any, fits the weights, and prints how they do on chapters that were left out of the fit.

One who sees many alternatives grows lenient, so tell the labeller to judge each as if it were the
only one, and to count the year of a study or an anecdote as not worth testing.
"""

import argparse
import gzip
import random
from collections.abc import Sequence
from pathlib import Path

import msgspec
import numpy as np
from numpy.typing import NDArray

from benchmarks.common import show, write_rows
from benchmarks.quiz import chapters
from benchmarks.quiz.quality import ITEMS, Item, Label
from qgrun import Generator, read_documents
from qgrun.bundle.storage import write_json
from qgrun.generator import borrowed_pipeline
from qgrun.quiz.compose import Plan, drafted
from qgrun.quiz.furnishing import Furnisher
from qgrun.quiz.ranking import WEIGHTS_FILE
from qgrun.quiz.selection import Candidate, best

LABELLED = Path(__file__).with_name("ranked.jsonl.gz")

_OFFERED = 56  # of each chapter's best candidates
_SHRINKAGE = 3
_STYLE_SHRINKAGE = 6  # of a weight that only one style has
_FOLDS = 6


class Ranked(Item):
    """Its measures stay with it, since the code may no longer make the same item."""

    measures: dict[str, float]
    verdicts: tuple[bool, ...] = ()  # whether each labeller found it good

    @property
    def key(self) -> tuple[str, ...]:
        return self.question, *sorted(self.choices)


def offered(folder: Sequence[Path]) -> list[Ranked]:
    found, plan = [], Plan(ITEMS, "choice", None)
    with Generator.load() as generator, borrowed_pipeline(generator) as pipeline:
        for path in folder:
            drafts = drafted(pipeline, read_documents(path), plan, {})
            ranked = Furnisher(drafts, pipeline.bundle, 0, plan.allows).ranked(plan.weighed)
            found += [_row(x, path.stem) for x in best(ranked, _OFFERED)]
    return found


def _row(candidate: Candidate, chapter: str) -> Ranked:
    item = candidate.item
    choices = random.Random(item.question).sample(item.choices, len(item.choices))
    measures = {name: round(x, 3) for name, x in candidate.measures.items() if x}
    return Ranked(0, chapter, item.question, choices, item.answer, item.extra["context"], measures)


def fitted(rows: Sequence[Ranked]) -> dict[str, float]:
    """By Newton's method."""
    names = sorted({name for row in rows for name in row.measures})
    table = np.array([[row.measures.get(name, 0) for name in names] for row in rows])
    labels = np.array([sum(row.verdicts) for row in rows])
    counts = np.array([len(row.verdicts) for row in rows])
    shrinkage = np.array([_STYLE_SHRINKAGE if ": " in x else _SHRINKAGE for x in names])
    weights = np.zeros(len(names))
    for _ in range(12):
        chances = 1 / (1 + np.exp(-table @ weights))
        curvature = (table.T * counts * chances * (1 - chances)) @ table + np.diag(shrinkage)
        weights -= np.linalg.solve(
            curvature, table.T @ (counts * chances - labels) + shrinkage * weights
        )
    return dict(zip(names, weights.round(3).tolist(), strict=True))


def held_out_odds(rows: Sequence[Ranked]) -> NDArray[np.float64]:
    folds = {name: n % _FOLDS for n, name in enumerate(sorted({x.chapter for x in rows}))}
    fits = [fitted([x for x in rows if folds[x.chapter] != fold]) for fold in range(_FOLDS)]
    return np.array(
        [sum(fits[folds[x.chapter]].get(k, 0) * y for k, y in x.measures.items()) for x in rows]
    )


def report(rows: Sequence[Ranked]) -> dict[str, object]:
    odds = held_out_odds(rows).repeat([len(row.verdicts) for row in rows])
    is_good = np.concatenate([row.verdicts for row in rows])
    return {
        "items": len(rows),
        "verdicts": len(is_good),
        "good, %": 100 * is_good.mean(),
        "AUC": (odds[is_good, None] > odds[~is_good]).mean(),
    }


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("step", choices=["sheet", "fit"])
    parser.add_argument("sheet", type=Path, nargs="?")
    parser.add_argument("labels", type=Path, nargs="?")
    given = parser.parse_args()
    if (given.step == "sheet" and not given.sheet) or (
        given.step == "fit" and bool(given.sheet) != bool(given.labels)
    ):
        parser.error("sheet needs a file to write, and fit needs both files or neither")
    stored = msgspec.json.Decoder(Ranked).decode_lines(gzip.decompress(LABELLED.read_bytes()))
    known, current = {row.key: row for row in stored}, offered(chapters("dev"))
    if given.step == "sheet":
        new = [x for x in current if x.key not in known]
        random.Random(0).shuffle(new)
        new.sort(key=lambda row: row.chapter)
        items = (Item(n, *msgspec.structs.astuple(x)[1:6]) for n, x in enumerate(new, 1))
        write_rows(given.sheet, msgspec.to_builtins(list(items)))
        return
    verdicts = {key: row.verdicts for key, row in known.items()}
    if given.labels:
        sheet = {
            x.item: x for x in msgspec.json.Decoder(Item).decode_lines(given.sheet.read_bytes())
        }
        for label in msgspec.json.Decoder(Label).decode_lines(given.labels.read_bytes()):
            item = sheet[label.item]
            key = item.question, *sorted(item.choices)
            verdicts[key] = *verdicts.get(key, ()), not (label.needs_edit or label.second_right)
    for row in (x for x in current if x.key in verdicts):
        known[row.key] = msgspec.structs.replace(row, passage="", verdicts=verdicts[row.key])
    rows = list(known.values())
    LABELLED.write_bytes(gzip.compress(msgspec.json.Encoder().encode_lines(rows), mtime=0))
    write_json(WEIGHTS_FILE, fitted(rows), indent=-1)
    show(report(rows))


if __name__ == "__main__":
    main()
