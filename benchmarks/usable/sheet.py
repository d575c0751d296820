"""Samples of several systems' questions, shuffled into one sheet that does not tell them apart."""

import hashlib
import json
import random
import shlex
from collections import Counter, defaultdict
from pathlib import Path

from benchmarks.common import Row
from benchmarks.usable.labels import INSTRUCTIONS, Key, Label, Question, System
from qgrun import Generator
from qgrun.bundle.storage import write_json
from qgrun.errors import QgError, quoted
from qgrun.files.readers import Source

Passages = dict[str, Row]  # by id


def read_passages(path: Path) -> Passages:
    passages = {}
    for number, row in enumerate(Source(path).records(), 1):
        if not isinstance(row, dict) or not {"id", "kind", "context"} <= row.keys():
            raise QgError(f"{path}, record {number}: it needs id, kind and context")
        if passages.setdefault(str(row["id"]), row) is not row:
            raise QgError(f"{path}, record {number}: its id is used twice")
    return passages


def decoded(spec: str, passages: Passages, threads: int | None) -> list[Row]:
    """`spec` is a model, then options as name=value; `judge` may be one of them."""
    model, *settings = shlex.split(spec)
    loading, options = {"threads": threads}, {}
    for name, _, value in (setting.partition("=") for setting in settings):
        if name == "judge":
            loading[name] = value
            continue
        try:
            options[name] = json.loads(value)
        except ValueError as error:
            raise QgError(f"{name} needs a number, true or false, as in beam=8") from error
    with Generator.load(model, **loading) as generator:
        results = generator.generate(passages.values(), **options)
    return [result.to_dict() for result in results if not result.error]


def rows_from_file(path: Path, passages: Passages) -> list[Row]:
    rows = []
    for number, row in enumerate(Source(path).records(), 1):
        if isinstance(row, dict) and row.get("error"):
            continue
        if not isinstance(row, dict) or not {"id", "question", "answer"} <= row.keys():
            raise QgError(f"{path}, record {number}: it needs id, question and answer")
        if str(row["id"]) not in passages:
            raise QgError(f"{path}, record {number}: --data has no id {quoted(row['id'])}")
        rows.append(row)
    return rows


def write_sheet(
    folder: Path,
    passages: Passages,
    systems: dict[str, list[Row]],
    sample: int,
    seed: int,
    known: dict[str, Label],
) -> int:
    """Write the sheet and its key, and return how many questions need a label."""
    if (folder / "labels.txt").exists():
        raise QgError(f"{folder} already holds labels; name a new folder")
    key = Key(words=Counter(), systems={}, items=[], known=known)
    for passage in passages.values():
        key.words[passage["kind"]] += len(passage["context"].split())

    unlabelled: dict[str, dict[str, Row]] = defaultdict(dict)  # by passage, then by item
    for name, rows in systems.items():
        pairs = [(_question(row, passages[str(row["id"])]), row) for row in rows]
        asked = Counter(question.kind for question, _ in pairs)
        # An item's draw is the same for every system, so those that agree share their labels.
        pairs.sort(key=lambda pair: _digest(seed, pair[0].item))
        key.systems[name] = System(asked, [question for question, _ in pairs[:sample]])
        for question, row in pairs[:sample]:
            if question.item not in known:
                unlabelled[str(row["id"])][question.item] = row

    rng, lines = random.Random(seed), [INSTRUCTIONS]
    for identifier in rng.sample(sorted(unlabelled), len(unlabelled)):
        lines.append(_one_line(passages[identifier]["context"]))
        rows_by_item = unlabelled[identifier]
        for item in rng.sample(sorted(rows_by_item), len(rows_by_item)):
            key.items.append(item)
            row = rows_by_item[item]
            lines.append(_one_line(f"{len(key.items)}. {row['question']} => {row['answer']}"))
        lines.append("")
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "sheet.txt").write_text("\n".join(lines), "utf-8")
    write_json(folder / "key.json", key)
    return len(key.items)


def _question(row: Row, passage: Row) -> Question:
    item = _digest(passage["context"], row["question"], row["answer"])
    numbers = (row.get(name) for name in ("confidence", "score"))
    confidence, score = (None if x in (None, "") else float(x) for x in numbers)
    return Question(item, passage["kind"], confidence, score)


def _digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:16]


def _one_line(text: str) -> str:
    return " ".join(text.split())
