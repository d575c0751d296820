import json
import math
import shutil

import pytest

from qgtrain.evaluation import overlap
from qgtrain.evaluation.answerability import answer_scores
from qgtrain.evaluation.graphs import graph_statistics, graph_tuple_f1
from tests.support import write_lines


def test_bleu_by_hand():
    scores = overlap.bleu(["a b c d x"], [["a b c d e f"]])
    brevity = math.exp(1 - 6 / 5)
    assert scores[3] == pytest.approx(100 * brevity * (4 / 5 * 3 / 4 * 2 / 3 * 1 / 2) ** 0.25)


def test_duplication_overlap_and_answer_scores():
    assert overlap.treebank("Who's there?") == "who 's there ?"
    assert overlap.duplication_rate(["a a a b", "c d c d"]) == 100 * 3 / 8
    assert overlap.passage_overlap(["who built it ?"], ["Ada built it. It fell."]) == pytest.approx(
        200 / 3
    )
    assert answer_scores(["The Mill.", "old mill"], ["mill", "mill"]) == {"exact": 50, "F1": 83.3}


def test_the_bootstrap_brackets_the_difference(rows):
    references = [[overlap.treebank(row["question"])] for row in rows]
    good = [text if i % 4 else "what ?" for i, (text,) in enumerate(references)]
    poor = [text if i % 2 else "what ?" for i, (text,) in enumerate(references)]
    gain, low, high = overlap.paired_bootstrap(good, poor, references, range(80))
    assert gain == pytest.approx(
        overlap.bleu(good, references)[3] - overlap.bleu(poor, references)[3]
    )
    assert 0 < low < gain < high
    assert overlap.paired_bootstrap(good, good, references, range(80)) == (0, 0, 0)


def test_graph_measures(pipeline):
    asked = ["When did Ada build the mill?"] * 2
    references = [["When did Ada build a mill?"], ["When did Ada build the bridge?"]]
    assert graph_tuple_f1(pipeline.annotator, asked, references) == pytest.approx([100, 100 / 3])
    found = graph_statistics(pipeline.annotator, ["Ada built the mill."])
    assert found == {"entities": 2, "facts": 1, "coverage": 80}


def test_a_model_and_its_predictions_score_the_same(cli, tmp_path, rows):
    data = write_lines(tmp_path / "data.jsonl", rows)
    cli("qgrun", "decode", data, "-o", tmp_path / "asked.csv")

    def evaluate(*arguments):
        return json.loads(cli("qgtrain", "evaluate", "--data", data, "--no-meteor", *arguments).out)

    direct = evaluate("--model", "pathqg_v", "--save", tmp_path / "asked.txt")
    assert direct["all"] == evaluate("--predictions", tmp_path / "asked.csv")["all"]
    assert direct["all"]["BLEU-4"] > 25 and direct["references"] == "the row's own question"
    helped = evaluate(
        "--model", "pathqg_v", "--paths", "reference", "--against", tmp_path / "asked.txt"
    )
    gain = helped["all"]["BLEU-4"] - direct["all"]["BLEU-4"]
    assert helped["BLEU-4 gain"]["estimate"] == pytest.approx(gain, abs=0.02) and gain != 0


def test_groups_pool_their_references(cli, tmp_path, rows):
    data = write_lines(tmp_path / "data.jsonl", [row | {"group": 0} for row in rows[:2]])
    (tmp_path / "swapped.txt").write_text(f"{rows[1]['question']}\n{rows[0]['question']}\n")
    meteor = "--meteor" if shutil.which("java") else "--no-meteor"
    done = cli(
        "qgtrain", "evaluate", "--data", data, "--predictions", tmp_path / "swapped.txt", meteor
    )
    scores = json.loads(done.out)["all"]
    assert {scores[name] for name in ("BLEU-4", "ROUGE-L", "METEOR") if name in scores} == {100}


def test_missing_predictions_are_refused(cli, tmp_path, rows):
    data, some = (
        write_lines(tmp_path / "a.jsonl", rows[:2]),
        write_lines(tmp_path / "b.jsonl", rows[:1]),
    )
    done = cli("qgtrain", "evaluate", "--data", data, "--predictions", some)
    assert done.status == 2 and "no prediction for the row with id 2" in done.err
