import pytest

from qgrun.files import journal
from qgtrain import teach
from qgtrain.data import read_rows
from qgtrain.examples import read_windows
from tests.support import read_lines, write_lines

FACT = "Ada Marsh opened the bridge at Orby in 1902."


class Teacher:
    """Stands in for `Seq2Seq`. It records its prompts, and is interrupted after `patience`."""

    def __init__(self):
        self.prompts, self.patience = [], None

    def generate(self, prompts, beam):
        if len(self.prompts) == self.patience:
            raise KeyboardInterrupt
        self.prompts += prompts
        return [["Not a question", f"What is fact {'x' * len(prompt)}?"] for prompt in prompts]


@pytest.fixture
def teacher(monkeypatch):
    made = Teacher()
    monkeypatch.setattr(teach, "Seq2Seq", lambda name, device: made)
    return made


@pytest.fixture
def taught(cli, tmp_path, teacher):
    def run(records, *flags, out="out.jsonl"):
        path = write_lines(tmp_path / "in.jsonl", records)
        return cli("qgtrain", "teach", path, "--teacher", "t", "--out", tmp_path / out, *flags)

    return run


def test_fit_reads_the_rows(taught, tmp_path, pipeline):
    records = [
        {"context": FACT, "answer": "Orby", "question": "Old?", "title": "Bridges"},
        {"context": FACT, "answer": "Paris"},
        {"context": f"{FACT} The toll was six pence until the council bought it in 1931."},
    ]
    done = taught(records, "--max-answers", 2)
    assert done.status == 0
    assert "wrote 3 rows" in done.err
    assert "left out: 1 answer_not_found" in done.err
    first = read_lines(tmp_path / "out.jsonl")[0]
    assert (first["answer_start"], first["title"]) == (31, "Bridges")
    assert first["question"].startswith("What is fact")
    rows = read_rows(tmp_path / "out.jsonl")
    assert [row["id"] for row in rows] == [1, 3, 3]
    assert len(read_windows(rows, pipeline.annotator, pipeline.bundle.manifest.features)) == 3


@pytest.mark.parametrize("out", ["out.json", "out.csv", "out.jsonl.gz"])
def test_fit_reads_the_other_formats(taught, tmp_path, out):
    assert taught([{"context": FACT, "answer": "Orby"}], out=out).status == 0
    (row,) = read_rows(tmp_path / out)
    assert (row["context"], row["answer"], row["answer_start"]) == (FACT, "Orby", 31)


def test_the_teacher_reads_the_students_window(taught, teacher, job_for):
    context = "Rain fell on the hills all week. " * 30 + FACT + " Nobody came to see it." * 30
    taught([{"context": context, "answer": "Orby"}], "--prompt", "{before}[{answer}]{after}")
    window = job_for(context, "Orby").window
    read = window.text_of(range(len(window.tokens)))
    assert teacher.prompts == [read.replace("Orby", "[Orby]")]
    assert len(read) < len(context) / 2


def test_a_resumed_run_repeats_no_work(taught, teacher, tmp_path, monkeypatch):
    monkeypatch.setattr(journal, "_SYNC_SECONDS", 0)  # as if each batch were slow
    records = [{"context": FACT, "answer": x} for x in ("Ada Marsh", "Paris", "Orby", "1902")]
    taught(records, out="whole.jsonl")
    prompts, teacher.prompts, teacher.patience = teacher.prompts, [], 2
    assert taught(records, "--batch-size", 1).status == 130
    assert not (tmp_path / "out.jsonl").exists()
    teacher.patience = None
    assert "--resume" in taught(records).err
    assert "the beam changed" in taught(records, "--resume", "--beam", 2).err
    assert "left out: 1 answer_not_found" in taught(records, "--resume").err
    assert teacher.prompts == prompts
    assert read_lines(tmp_path / "out.jsonl") == read_lines(tmp_path / "whole.jsonl")


@pytest.mark.parametrize(
    ("flags", "out", "message"),
    [
        (("--prompt", "{passage}"), "out.jsonl", "may use only {context}"),
        (("--prompt", "Ask about {answer}"), "out.jsonl", "needs {context}"),
        ((), "in.jsonl", "never overwritten"),
        ((), "out.jsonl", "gave no training row; left out: 1 answer_not_found"),
    ],
)
def test_a_useless_run_is_refused(taught, tmp_path, flags, out, message):
    done = taught([{"context": FACT, "answer": "Paris"}], *flags, out=out)
    assert (done.status, message in done.err) == (2, True)
    assert [path.name for path in tmp_path.iterdir()] == ["in.jsonl"]


def test_unfit_hypotheses_are_passed_over(job_for):
    window = job_for(FACT, "Ada Marsh").window
    unfit = ["", "Who?", "She opened it.", "Who is Ada Marsh?", "Who " + "really " * 50 + "did?"]
    assert teach.first_fit(unfit, window) is None
    assert teach.first_fit([*unfit, " Who opened\nit?"], window) == "Who opened it?"
