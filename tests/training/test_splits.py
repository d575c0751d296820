import gzip
import json
import re

import pytest

from qgtrain import splits
from qgtrain.data import read_rows

BRIDGE, MILL = "Ada opened the bridge in May.", "The mill at Orby burned in 1902."


def qa(identifier, question, context, *answers):
    spans = [{"text": text, "answer_start": context.index(text)} for text in answers]
    return {"id": identifier, "question": question, "answers": spans}


def article(title, context, *qas):
    return {"title": title, "paragraphs": [{"context": context, "qas": list(qas)}]}


TRAIN = [
    article("Kept", "Rain fell.", qa("t0", "What fell?", "Rain fell.", "Rain")),
    article(
        "Orby%27s_mill",
        MILL,
        qa("t1", "When did the mill burn? ", MILL, "1902"),
        qa("t2", "Where was the mill?", MILL, "Orby"),
    ),
]
DEV = [
    article(
        "Bridge",
        BRIDGE,
        qa("d1", "When did it open?", BRIDGE, "May", "in May"),
        qa("d2", "Who opened it?", BRIDGE, "Ada"),
        qa("d3", "Who opened it?", BRIDGE, "Ada"),
    )
]


@pytest.fixture
def cut(tmp_path, monkeypatch, cli):
    """Runs the command with lists that were made from the tiny files above."""

    def save(name, articles):
        (tmp_path / name).write_text(json.dumps({"data": articles}))
        return tmp_path / name

    found = splits.index(splits.read_squad(save("all.json", TRAIN + DEV)))
    hashes = {question.id: digest for digest, (_, question) in found.items()}
    lists = {
        "du-test-titles": splits.title_hash("Orby%27s_mill"),
        "zhou-dev": "{d3}",
        "zhou-test": "{d1}:1\n{d2}\n{d1}",
        "pathqg-dev": "{d1} {d2}",
        "pathqg-test": "{t2}\n{t1}",
    }
    for name, text in lists.items():
        (tmp_path / f"{name}.txt").write_text(text.format(**hashes))
    monkeypatch.setattr(splits, "LISTS", tmp_path)
    monkeypatch.setattr(splits, "COUNTS", dict(zip(splits.COUNTS, (1, 1, 1, 3, 2, 2), strict=True)))

    def run(train=TRAIN, dev=DEV):
        files = "--train", save("train.json", train), "--dev", save("dev.json", dev)
        return cli("qgtrain", "splits", *files, "--out", tmp_path / "out")

    return run


def fields(folder, name, *names):
    rows = read_rows(folder / "out" / f"{name}.jsonl.gz")
    return [tuple(row[name] for name in names) for row in rows]


def test_the_listed_rows_come_out_in_order(cut, tmp_path):
    assert cut().status == 0
    assert fields(tmp_path, "zhou-test", "id", "answer", "answer_start") == [
        ("d1-0", "in May", 22),
        ("d2-0", "Ada", 0),
        ("d1-1", "May", 25),
    ]
    assert fields(tmp_path, "zhou-dev", "id") == [("d3-0",)]
    assert fields(tmp_path, "pathqg-dev", "id", "group") == [("d1", 0), ("d2", 0)]
    assert fields(tmp_path, "pathqg-test", "id", "group") == [("t2", 0), ("t1", 1)]
    assert (tmp_path / "out/du-train-titles.txt").read_text() == "Kept\n"


def test_ids_order_spacing_and_escaped_titles_do_not_matter(cut, tmp_path):
    mill = MILL.replace(" at", "  at")
    questions = (
        qa("b", "Where was the mill?", mill, "Orby"),
        qa("a", "When did the mill burn?", mill, "1902"),
    )
    assert cut([article("Orby's_mill", mill, *questions), TRAIN[0]]).status == 0
    assert fields(tmp_path, "pathqg-test", "id", "answer_start") == [("b", 13), ("a", 28)]
    assert (tmp_path / "out/du-test-titles.txt").read_text() == "Orby's_mill\n"


@pytest.mark.parametrize(
    ("files", "message"),
    [
        (dict(train=DEV, dev=TRAIN), "0 lines of du-test-titles, which has 1.*train-v1.1.json"),
        (dict(dev=[article("Bridge", BRIDGE)]), "0 lines of zhou-dev.*dev-v1.1.json"),
        (dict(dev=[article("Bridge", BRIDGE, qa("d", "Why?", BRIDGE))]), "not a SQuAD 1.1 file"),
    ],
)
def test_the_wrong_file_writes_nothing(cut, tmp_path, files, message):
    done = cut(**files)
    assert done.status == 2
    assert re.search(message, done.err)
    assert not (tmp_path / "out").exists()


def test_a_cut_download_is_named(tmp_path, cli):
    path = tmp_path / "train.json.gz"
    path.write_bytes(gzip.compress(json.dumps({"data": TRAIN}).encode())[:-20])
    done = cli("qgtrain", "splits", "--train", path, "--dev", path, "--out", tmp_path)
    assert "train.json.gz is not a SQuAD 1.1 file" in done.err


@pytest.mark.parametrize("name", [name for name in splits.COUNTS if name != "du-train-titles"])
def test_the_shipped_lists_have_the_published_counts(name):
    entries = (splits.LISTS / f"{name}.txt").read_text().split()
    assert len(entries) == splits.COUNTS[name]
    assert all(re.fullmatch(r"[0-9a-f]{8}(:\d)?", entry) for entry in entries)
