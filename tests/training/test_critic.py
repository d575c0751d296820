import json

from tests.support import write_lines


def test_the_critic_learns_what_its_labels_say(cli, generator, rows, tmp_path):
    labelled = [
        {
            name: getattr(result, name)
            for name in ("context", "answer", "answer_start", "question", "score", "uncertainty")
        }
        | {"usable": result.question.startswith("What"), "picked": False}
        for result in generator.generate(rows)
    ]
    data, out = write_lines(tmp_path / "rows.jsonl", labelled), tmp_path / "critic.json"
    done = cli("qgtrain", "critic", "--labelled", data, "--out", out, "--threads", 1)
    assert json.loads(done.out)["AUC"] > 0.8 and "bias" in json.loads(out.read_text())

    few = write_lines(tmp_path / "few.jsonl", labelled[:9])
    assert "needs at least 20 of each kind" in cli("qgtrain", "critic", "--labelled", few).err
    bare = write_lines(tmp_path / "bare.jsonl", rows)
    assert "must hold decoded rows" in cli("qgtrain", "critic", "--labelled", bare).err
