"""How many of a quiz's items a teacher could use as they are.

    python -m benchmarks.quiz.quality sheet sheet.jsonl
    python -m benchmarks.quiz.quality score sheet.jsonl labels.jsonl

`sheet` writes 15 items for each chapter, shuffled and with no scores. A labeller who has seen
nothing else follows benchmarks/quiz/LABELLING.md, and `score` sums up the labels.
"""

import argparse
import random
from pathlib import Path

import msgspec

from benchmarks.common import show, write_rows
from benchmarks.quiz import chapters
from qgrun import Generator, make_quiz, read_documents

ITEMS = 15


class Item(msgspec.Struct):
    item: int
    chapter: str
    question: str
    choices: list[str]
    answer: str
    passage: str


class Label(msgspec.Struct):
    item: int
    needs_edit: bool
    second_right: bool


def sheet(split: str, model: str) -> list[Item]:
    with Generator.load(model) as generator:
        made = [
            (path.stem, x.question, list(x.choices), x.answer, x.extra["context"])
            for path in chapters(split)
            for x in make_quiz(generator, read_documents(path), ITEMS).items
        ]
    random.Random(0).shuffle(made)
    return [Item(number, *fields) for number, fields in enumerate(made, 1)]


def score(items: list[Item], labels: list[Label], split: str) -> dict[str, object]:
    """An item that a chapter's quiz lacks counts as one that needs an edit."""
    if sorted(label.item for label in labels) != sorted(item.item for item in items):
        raise SystemExit("each item of the sheet must have exactly one label")
    good = {x.item for x in labels if not (x.needs_edit or x.second_right)}
    by_chapter = {
        path.stem: sum(x.item in good for x in items if x.chapter == path.stem)
        for path in chapters(split)
    }
    longest = sum(max(x.choices, key=len) == x.answer for x in items)
    return {
        "items": len(items),
        f"needing no edit, of {ITEMS}": by_chapter,
        f"needing no edit, of {ITEMS}, on average": sum(by_chapter.values()) / len(by_chapter),
        "with a second right choice, %": 100 * sum(x.second_right for x in labels) / len(items),
        "whose longest choice is right, %": 100 * longest / len(items),
    }


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("step", choices=["sheet", "score"])
    parser.add_argument("sheet", type=Path)
    parser.add_argument("labels", type=Path, nargs="?")
    parser.add_argument("--split", choices=["dev", "test"], default="test")
    parser.add_argument("--model", default="pathqg_v")
    given = parser.parse_args()
    if given.step == "sheet":
        write_rows(given.sheet, msgspec.to_builtins(sheet(given.split, given.model)))
    elif given.labels is None:
        parser.error("score needs the sheet and its labels")
    else:
        items = msgspec.json.Decoder(Item).decode_lines(given.sheet.read_bytes())
        labels = msgspec.json.Decoder(Label).decode_lines(given.labels.read_bytes())
        show(score(items, labels, given.split))


if __name__ == "__main__":
    main()
