import json
import re
from collections import Counter
from pathlib import Path

import pytest

from benchmarks.common import write_rows
from benchmarks.usable.__main__ import main
from benchmarks.usable.report import auc, calibration, share
from benchmarks.usable.sheet import read_passages

PROSE = Path(__file__).parents[2] / "benchmarks" / "prose"
PASSAGES = [
    {"id": 1, "kind": "news", "context": "Ada Marsh opened the new bridge in Orby last May."},
    {"id": 2, "kind": "story", "context": "Pip carried the lamp home and hid it from Nell."},
]


def asked(identifier, question, **fields):
    return {"id": identifier, "question": question, "answer": "it", **fields}


@pytest.fixture
def sheet(tmp_path, monkeypatch):
    """Writes a sheet for two systems that have one question in common."""
    monkeypatch.chdir(tmp_path)
    write_rows(Path("data.jsonl"), PASSAGES)
    new = [(1, "Good one?", 0.9), (1, "Good two?", 0.7), (2, "Good three?", 0.3), (2, "Bad?", 0.5)]
    write_rows(Path("new.jsonl"), [asked(i, q, confidence=c) for i, q, c in new])
    old = [asked(1, "Good one?", score=-1), asked(1, "Bad too?", score=-2)]
    write_rows(Path("old.jsonl"), [*old, {"id": 2, "error": {"code": "no_question"}}])

    def write(folder, *flags):
        flags = flags or ("--rows", "new.jsonl", "--rows", "old.jsonl")
        main(["sheet", folder, "--data", "data.jsonl", *flags])
        return Path(folder, "sheet.txt").read_text()

    return write


def label(folder, text):
    items = re.findall(r"^(\d+)\. (\w+)", text, re.MULTILINE)
    lines = [f"{n} u" if word == "Good" else f"{n}. X, vague" for n, word in items]
    Path(folder, "labels.txt").write_text("\n".join(lines))


def reported(folder, capsys):
    capsys.readouterr()
    main(["report", folder])
    return json.loads(capsys.readouterr().out)


def test_the_sheet_is_blind(sheet):
    text = sheet("a")
    assert text.count(" => ") == 5
    assert not re.search(r"\.jsonl|0\.\d|confidence", text)
    assert sheet("b", "--rows", "old.jsonl", "--rows", "new.jsonl") == text


def test_labels_go_back_to_their_systems(sheet, capsys):
    label("a", sheet("a"))
    new, old = reported("a", capsys).values()
    assert (new["usable"], new["unusable"]) == (share(3, 4), share(1, 4))
    assert new["kinds"]["story"]["usable"] == share(1, 2)
    assert new["questions per 100 words"] == 20
    assert new["by confidence"] == {"usable in the top quarter": share(1, 1), "AUC": 0.6667}
    assert (old["usable"], old["faults"], old["by score"]["AUC"]) == (share(1, 2), {"vague": 1}, 1)
    assert old["kinds"]["story"]["questions per 100 words"] == 0


def test_the_rate_counts_questions_outside_the_sample(sheet, capsys):
    label("a", sheet("a", "--rows", "new.jsonl", "--sample", "1"))
    (new,) = reported("a", capsys).values()
    assert (new["labelled"], new["questions per 100 words"]) == (1, 20)


def test_labels_are_reused_and_never_orphaned(sheet, capsys):
    label("a", sheet("a", "--rows", "old.jsonl"))
    text = sheet("b", "--rows", "new.jsonl", "--reuse", "a")
    assert "Good one?" not in text
    label("b", text)
    assert reported("b", capsys)["new.jsonl"]["usable"] == share(3, 4)
    with pytest.raises(SystemExit, match="already holds labels"):
        sheet("a")


def test_a_model_is_decoded_with_its_options(sheet):
    text = sheet("a", "--model", "ean max_answers=1 min_confidence=0", "--threads", "1")
    assert text.count(" => ") == len(PASSAGES)


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ("1 u", "lacks 4 labels; the first is question 2"),
        ("1 u\n1 x", "labelled twice"),
        ("6 u", "number from the sheet"),
        ("1 fine", "needs one of u, e, x"),
        ("1 e ugly", "at most one of grammar"),
    ],
)
def test_faulty_labels_are_refused(sheet, labels, message):
    sheet("a")
    Path("a/labels.txt").write_text(labels)
    with pytest.raises(SystemExit, match=message):
        main(["report", "a"])


def test_statistics_match_worked_values():
    assert share(81, 263) == "30.8% (25.5% to 36.6%)"
    assert share(0, 20) == "0.0% (0.0% to 16.1%)"
    assert auc([(0.9, True), (0.5, True), (0.5, False), (0.1, False)]) == 0.875
    rated = [(1.0, True), (0.8, False), (0.1, False), (0.1, False)]
    assert calibration(rated)["expected calibration error"] == pytest.approx((0.4 + 0.1) / 2)


def test_the_prose_sets_are_balanced_and_apart():
    sets = [read_passages(path).values() for path in PROSE.glob("*.jsonl")]
    contexts = [row["context"] for rows in sets for row in rows]
    assert len(set(contexts)) == len(contexts) > 0
    for rows in sets:
        words = Counter(row["kind"] for row in rows for _ in row["context"].split())
        assert words.keys() == {"textbook", "news", "story", "manual"}
        assert max(words.values()) < 1.05 * min(words.values())
