import json
import re

import pytest
import torch

from qgrun import QgError
from qgrun.text.analysis.picking import Picker
from qgtrain.checkpoint import Checkpoint
from qgtrain.examples import make_batch, make_example, read_windows
from qgtrain.models.losses import loss_terms
from qgtrain.trainer import Trainer
from qgtrain.vectors import read_vectors
from tests.support import GATE_ROWS, TINY, write_lines


@pytest.fixture
def fit(cli, tmp_path):
    def run(out, *others, fresh=("--size", "tiny", "--annotator", TINY / "ean")):
        data = (
            "--train",
            GATE_ROWS,
            "--dev",
            GATE_ROWS,
            "--epochs",
            2,
            "--batch-size",
            20,
            "--threads",
            1,
        )
        return cli(
            "qgtrain", "fit", "--model", "pathqg_v", "--out", tmp_path / out, *data, *fresh, *others
        )

    return run


def weights(folder):
    return (folder / "weights.safetensors").read_bytes()


def test_a_stopped_run_resumes_to_the_same_weights(fit, tmp_path, monkeypatch):
    assert fit("whole").status == fit("other", "--seed", 2).status == 0
    with monkeypatch.context() as patch:
        learn = Trainer._learn
        patch.setattr("qgtrain.trainer._SAVE_SECONDS", 0)
        patch.setattr(Trainer, "_learn", lambda self, *a: learn(self, *a) / (7 - self.step))
        with pytest.raises(ZeroDivisionError):
            fit("broken")
    assert "pass --resume" in fit("broken").err
    assert "other data or settings" in fit("broken", "--resume", "--rate", 0.1).err
    assert fit("broken", "--resume").status == 0
    assert (
        weights(tmp_path / "broken") == weights(tmp_path / "whole") != weights(tmp_path / "other")
    )


@pytest.mark.gpu
def test_a_run_on_a_gpu_resumes_and_learns_as_one_on_a_cpu_does(fit, tmp_path, monkeypatch):
    assert fit("cpu", "--device", "cpu").status == 0
    with monkeypatch.context() as patch:
        learn = Trainer._learn
        patch.setattr(Trainer, "_learn", lambda self, *a: learn(self, *a) / (7 - self.step))
        with pytest.raises(ZeroDivisionError):
            fit("gpu", "--device", "cuda")
    assert fit("gpu", "--device", "cuda", "--resume").status == 0
    cpu, gpu = (Checkpoint.load(tmp_path / name).training["dev_loss"] for name in ("cpu", "gpu"))
    assert gpu == pytest.approx(cpu, abs=0.005)


def test_the_checkpoint_that_is_best_on_dev_is_kept(fit, tmp_path, monkeypatch):
    scores = iter([2.0, 1.0, 3.0])
    monkeypatch.setattr("qgtrain.trainer.dev_loss", lambda *_: next(scores))
    fit("run", "--epochs", 3)
    assert Checkpoint.load(tmp_path / "run").training["best_epoch"] == 2


def test_fine_tuning_from_shipped_weights(fit, tmp_path, monkeypatch):
    monkeypatch.setattr("qgtrain.tuning.rehearsal._SCORED_ROWS", 2)
    monkeypatch.setattr("qgtrain.tuning.tune._REHEARSED", 1 / 8)
    assert fit("run", "--init-from", "pathqg_v", "--epochs", 0.5, fresh=()).status == 0
    from qgrun.bundle.shipped import model_folder

    before, after = (
        Checkpoint.load(folder) for folder in (model_folder("pathqg_v"), tmp_path / "run")
    )
    old = before.vocabulary
    places = after.vocabulary.ids(old.words[: old.outputs])
    change = (before.network.decoder.bias - after.network.decoder.bias[places]).abs().max()
    assert after.defaults == before.defaults and 0 < change < 0.01
    assert "holds a ean model" in fit("other", "--init-from", "ean", fresh=()).err


def test_a_further_stage_keeps_the_words_and_its_last_weights(fit, tmp_path, monkeypatch):
    assert fit("first", "--epochs", 0.5).status == 0
    scores = iter([1.0, 2.0])
    monkeypatch.setattr("qgtrain.trainer.dev_loss", lambda *_: next(scores))
    flags = "--init-from", tmp_path / "first", "--further", "--dropout", 0.3, "--taught", GATE_ROWS
    assert fit("second", *flags, fresh=()).status == 0
    first, second = (Checkpoint.load(tmp_path / name) for name in ("first", "second"))
    assert second.vocabulary == first.vocabulary
    assert (second.config.dropout, second.training["best_epoch"]) == (0.3, 2)
    assert (first.config.features.picked_style, second.config.features.picked_style) == (None, 32)
    assert second.training["earlier"] == first.training
    assert "needs --init-from" in fit("third", "--further").err


def test_heads_are_options(fit, tmp_path):
    fit("run", "--copy", "none", "--coverage", "position", "--epochs", 0.1)
    config = Checkpoint.load(tmp_path / "run").config
    assert (config.copy, config.coverage) == (None, "position")


def test_a_finished_model_is_never_overwritten(fit, tiny):
    assert "choose another --out" in fit(tiny, "--resume").err


def test_rows_without_questions_are_refused(fit, tmp_path):
    done = fit(
        "run", "--train", write_lines(tmp_path / "a.jsonl", [{"context": "a", "answer": "a"}])
    )
    assert done.status == 2 and "record 1: it needs both an answer and a question" in done.err


def test_a_model_that_copies_cannot_write_names_or_numbers():
    from qgrun.bundle.manifest import Bundle

    for name in ("pathqg_v", "ean"):
        vocabulary = Bundle.open(name).vocabulary
        written = vocabulary.words[: vocabulary.outputs]
        assert not {"john", "london", "american"} & set(written)
        assert not any(c.isdigit() for word in written for c in word)


@pytest.mark.parametrize("name", ["pathqg_v", "ean"])
def test_padding_does_not_reach_the_losses(name, rows):
    checkpoint = Checkpoint.load(TINY / name)
    config, picked = checkpoint.config, [row | {"id": 0} for row in rows[::11]]
    pairs = read_windows(picked, checkpoint.annotator.annotator(), config.features)
    examples = [make_example(config, checkpoint.featurizer(), *pair) for pair in pairs]
    together = loss_terms(checkpoint.network, make_batch(config, examples), teach=False)
    alone = [loss_terms(checkpoint.network, make_batch(config, [x]), teach=False) for x in examples]
    for term, value in together.items():
        assert value.item() == pytest.approx(sum(terms[term].item() for terms in alone), rel=1e-4)


def test_word_vectors(fit, tmp_path):
    path = tmp_path / "vectors.txt"
    path.write_bytes(b"\xef\xbb\xbfthe 1 0 0\r\n\r\nbees -1 0 0\r\nother 5 5 5\r\n")
    table = read_vectors(path, ["bees", "absent", "the"], 1)
    assert table.abs().ravel().tolist() == pytest.approx([0.5**0.5, 0, 0.5**0.5])
    assert "the model needs 24 or more" in fit("run", "--vectors", path).err
    path.write_text("the 1 0 0\nbees 1 x 0\n")
    with pytest.raises(QgError, match="line 2: expected a word and 3 numbers"):
        read_vectors(path, ["bees", "the"], 1)

    generator = torch.Generator().manual_seed(0)
    lines = [
        " ".join([w, *map(str, torch.randn(30, generator=generator).tolist())])
        for w in ("nectar", "hive")
    ]
    path.write_text("\n".join(lines))
    done = fit("run", "--vectors", path, "--epochs", 0.1)
    assert done.status == 0 and 0 < float(re.findall(r"vector for ([\d.]+)%", done.err)[0]) < 2
    rare = Checkpoint.load(tmp_path / "run").network.words.rare
    assert len(rare) == 2 and torch.allclose(rare[0], -rare[1], atol=1e-3)


def test_a_teacher_s_commonest_words_are_kept_wherever_their_rows_lie(cli, tmp_path):
    import spacy

    teacher = spacy.blank("en")
    teacher.vocab.vectors = spacy.vectors.Vectors(strings=teacher.vocab.strings, shape=(4, 2))
    for word, row in [("the", 3), ("The", 1), ("of", 2), ("zebra", 0)]:
        teacher.vocab.vectors.add(teacher.vocab.strings.add(word), row=row, vector=[row, 0])
    teacher.to_disk(tmp_path / "teacher")
    out = tmp_path / "vectors.txt"
    cli("qgtrain", "vectors", "--teacher", tmp_path / "teacher", "--words", 2, "--out", out)
    assert out.read_text() == "the 3 0\nof 2 0\n"


def test_the_annotator_learns_from_a_teacher(cli, tmp_path, rows):
    """The teacher is a spaCy pipeline of rules, which needs no download."""
    import spacy

    teacher = spacy.blank("en")
    teacher.add_pipe("sentencizer")
    teacher.add_pipe("entity_ruler").add_patterns(
        [{"label": "NAME", "pattern": [{"IS_TITLE": True}]}]
    )
    teacher.to_disk(tmp_path / "teacher")
    data = write_lines(tmp_path / "rows.jsonl", rows[:15])
    done = cli(
        *("qgtrain", "annotator", "--train", data, "--dev", data, "--out", tmp_path / "out"),
        *("--teacher", tmp_path / "teacher", "--epochs", 60, "--threads", 1),
    )
    agreement = json.loads(done.out)["agreement"]
    assert min(agreement["sentence"], agreement["entity"], agreement["head"]) > 90


def test_the_picker_learns_and_the_shipped_one_beats_an_untrained_one(cli, tmp_path, monkeypatch):
    def rate(*flags):
        done = cli("qgtrain", "picker", "--dev", GATE_ROWS, *flags)
        return json.loads(done.out)["answers"]["marked that are picked"]

    shipped, fitted = rate(), rate("--train", GATE_ROWS, "--out", tmp_path / "w.json")
    assert json.loads((tmp_path / "w.json").read_text())
    monkeypatch.setattr("qgrun.text.analysis.picking.shipped_picker", lambda: Picker({}))
    assert rate() < min(shipped, fitted)
