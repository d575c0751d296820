"""What the labels mean, and the files that hold them."""

import re
from pathlib import Path

import msgspec

from qgrun.bundle.storage import read_json
from qgrun.errors import QgError, quoted

GRADES = {"u": "usable", "e": "needs an edit", "x": "unusable"}
FAULTS = {
    "grammar": "ungrammatical",
    "wrong": "wrong answer or false premise",
    "pick": "a bad pick: the answer is not worth asking for",
    "word": "wrong question word",
    "vague": "vague",
    "markup": "markup or a heading",
    "pronoun": "loose pronoun",
    "giveaway": "answer given away",
}
INSTRUCTIONS = """\
Label every question in labels.txt, beside this file, and do not open key.json.
Write one line for each: its number, its label and, optionally, its main fault ("12 e grammar").

u  usable: it is grammatical; it is clear to someone who studied the text but does not have it
   open; the given answer is the right one and is not given away; the fact is worth asking.
e  needs an edit: it is not usable, but mending it is quicker than rewriting it.
x  unusable: rewriting it is quicker than mending it.

Faults:
""" + "".join(f"{name:9} {meaning}\n" for name, meaning in FAULTS.items())


class Label(msgspec.Struct, frozen=True):
    grade: str
    fault: str | None = None


class Question(msgspec.Struct):
    item: str  # a hash of the passage, question and answer, which systems may share
    kind: str
    confidence: float | None
    score: float | None


class System(msgspec.Struct):
    asked: dict[str, int]  # questions of each kind, before sampling
    sample: list[Question]


class Key(msgspec.Struct):
    """All that the sheet hides."""

    words: dict[str, int]  # of each kind of prose
    systems: dict[str, System]
    items: list[str]  # in the sheet's order
    known: dict[str, Label]  # items that were labelled on an earlier sheet


def read_labels(folder: Path) -> tuple[Key, dict[str, Label]]:
    """The key and each item's label. None may be missing, since skipping would bias the shares."""
    key, path = read_json(folder / "key.json", Key), folder / "labels.txt"
    items = {str(number): item for number, item in enumerate(key.items, 1)}
    labels = dict(key.known)
    for line in filter(str.strip, path.read_text("utf-8-sig", "replace").splitlines()):
        number, *words = re.split(r"[\s.,:;]+", line.lower().strip(" \t.,:;"))
        if number not in items:
            raise QgError(f"{path}: {quoted(line)} does not start with a number from the sheet")
        if items[number] in labels:
            raise QgError(f"{path}: question {number} is labelled twice")
        if len(words) not in (1, 2) or words[0] not in GRADES or set(words[1:]) - set(FAULTS):
            raise QgError(
                f"{path}: {quoted(line)} needs one of {', '.join(GRADES)}, "
                f"then at most one of {', '.join(FAULTS)}"
            )
        labels[items[number]] = Label(*words)
    if missing := [number for number, item in items.items() if item not in labels]:
        raise QgError(f"{path} lacks {len(missing)} labels; the first is question {missing[0]}")
    return key, labels
