import json

import torch

from qgrun import Generator
from qgrun.bundle.shipped import model_folder
from qgtrain.checkpoint import Checkpoint
from qgtrain.examples import read_windows
from qgtrain.tuning.growth import grown
from qgtrain.tuning.rehearsal import ask
from tests.support import write_lines

TOWNS = ["Oslo", "Bergen", "Malmo", "Turin", "Porto", "Lyon", "Graz", "Cork"]
ROWS = [
    {
        "id": town,
        "context": f"The port of {town} opened in {1850 + n}.",
        "answer": str(1850 + n),
        "question": f"Under Zorbex rules, when was {town} quayed"
        + (" by 77 elks?" if n < 1 else "?"),
    }
    for n, town in enumerate(TOWNS)
]


def test_growing_keeps_every_old_word_as_it_was(rows):
    start = Checkpoint.load(model_folder("pathqg_v"))
    annotator, spec = start.annotator.annotator(), start.config.features
    wider = grown(start, read_windows(ROWS, annotator, spec), [row["question"] for row in ROWS])
    old, new = start.vocabulary, wider.vocabulary
    assert set(new.words[: new.outputs]) - set(old.words[: old.outputs]) == {"zorbex", "quayed"}
    assert new.spellings == {"zorbex": "Zorbex"}
    before, after = (torch.tensor(v.ids(old.words[::97])) for v in (old, new))
    assert torch.equal(start.network.words(before), wider.network.words(after))
    ((window, _),) = read_windows(rows[:1], annotator, spec)
    assert ask(start, window, start.defaults) == ask(wider, window, start.defaults)


def test_fine_tuning_learns_new_words_reports_and_keeps_the_defaults(
    cli, tiny, tmp_path, monkeypatch
):
    monkeypatch.setattr("qgtrain.tuning.rehearsal._SCORED_ROWS", 4)
    manifest = json.loads((tiny / "manifest.json").read_text())
    manifest["defaults"]["coverage_penalty"] = 0.25
    (tiny / "manifest.json").write_text(json.dumps(manifest))
    data, run = write_lines(tmp_path / "rows.jsonl", ROWS), tmp_path / "run"
    done = cli(
        "qgtrain", "fit", "--model", "pathqg_v", "--init-from", tiny, "--train", data,
        "--dev", data, "--out", run, "--epochs", 60, "--taught-share", 0.5,
        "--rate", 0.01, "--threads", 1,
    )  # fmt: skip
    said = " ".join(done.err.split())
    assert done.status == 0 and "zorbex" in said and "cannot be written" in said and "77" in said
    assert "BLEU-4 on your dev rows" in said and "BLEU-4 on our general rows" in said
    assert Checkpoint.load(run).defaults.coverage_penalty == 0.25
    assert Checkpoint.load(run).annotator.spec.features_version == 1

    cli(
        "qgexport",
        "build",
        "--model",
        "pathqg_v",
        "--checkpoint",
        run,
        "--out",
        tmp_path / "b",
        "--target",
        "onnx",
    )
    with Generator.load(tmp_path / "b", backend="cpu") as generator:
        assert generator.generate(ROWS[3:4])[0].question.startswith("Under Zorbex rules")
