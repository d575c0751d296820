"""Nothing is lost: kills, full disks and resuming."""

import fcntl
import json
import os
import random
import resource
import signal
import subprocess
import time
from contextlib import nullcontext
from subprocess import PIPE

import pytest

from qgrun.files.journal import Journal
from qgrun.files.readers import Source
from qgrun.files.writers import Output
from tests.support import TINY, command, read_lines, run, same_rows, write_lines

MODEL = ("--model", TINY / "ean", "--beam", "1", "--threads", "1")


@pytest.fixture
def job(tmp_path, rows):
    """Many pieces, mostly of records that fail quickly."""
    records = [rows[i % 80] if i % 7 == 0 else {"context": ""} for i in range(4500)]
    source, out = write_lines(tmp_path / "in.jsonl", records), tmp_path / "out.jsonl"
    return source, out, tmp_path / "out.jsonl.partial"


def stopped_by_a_full_disk(source, out, **settings):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (300_000, 300_000))

    done = run("qgrun", "decode", source, "-o", out, *MODEL, preexec_fn=limit, **settings)
    assert done.returncode == 2 and "then pass --resume" in done.stderr and not out.exists()


def unbroken(cli, source):
    cli("qgrun", "decode", source, "-o", source.with_name("whole.jsonl"), *MODEL)
    return read_lines(source.with_name("whole.jsonl"))


def test_a_run_killed_at_random_points_equals_an_unbroken_one(cli, job):
    source, out, partial = job
    arguments, rng, killed = ("decode", source, "-o", out, "--resume", *MODEL), random.Random(0), 0
    for stop in (signal.SIGKILL, signal.SIGINT, signal.SIGKILL):
        size = partial.stat().st_size if partial.exists() else 0
        with subprocess.Popen(command("qgrun", *arguments), stderr=subprocess.DEVNULL) as process:
            while process.poll() is None and (
                not partial.exists() or partial.stat().st_size <= size
            ):
                time.sleep(0.002)
            time.sleep(rng.random() * 0.02)
            process.send_signal(stop)
        killed += process.returncode in (-signal.SIGKILL, 130)
    assert killed
    done = cli("qgrun", *arguments)
    assert done.status == 1 and "643 questions from 4,500 records, 3,857 failed" in done.err
    assert same_rows(read_lines(out), unbroken(cli, source))
    assert sorted(path.name for path in out.parent.iterdir()) == [
        "in.jsonl",
        "out.jsonl",
        "whole.jsonl",
    ]


def test_after_a_full_disk_only_the_same_job_resumes(cli, job):
    source, out, partial = job
    stopped_by_a_full_disk(source, out)
    saved, original = partial.read_bytes(), source.read_bytes()
    assert not saved.endswith(b"\n"), "the last row is torn"

    def refusal(*changes):
        done = cli("qgrun", "decode", source, "-o", out, *MODEL, *changes)
        assert done.status == 2 and partial.read_bytes() == saved
        return done.err

    assert "pass --resume, or delete" in refusal()
    assert "the options changed" in refusal("--resume", "--beta", "0.3")
    assert "the model changed" in refusal("--resume", "--model", TINY / "pathqg_v")
    assert "reading the input changed" in refusal("--resume", "--column", "id=key")
    source.write_bytes(original + b'{"context": "More."}\n')
    assert "the input changed" in refusal("--resume")
    source.write_bytes(original)
    with partial.open() as held:
        fcntl.flock(held, fcntl.LOCK_EX)
        assert "another run is writing" in refusal("--resume")

    assert (
        cli("qgrun", "decode", source, "-o", out, *MODEL, "--resume", "--threads", "2").status == 1
    )
    assert same_rows(read_lines(out), unbroken(cli, source))


def test_a_pipe_resumes_only_with_the_same_records(cli, job):
    source, out, _ = job
    text = source.read_text()
    stopped_by_a_full_disk("-", out, input=text)
    arguments = "qgrun", "decode", "-", "-o", out, "--resume", *MODEL
    assert "the input changed" in run(*arguments, input=text.replace("1871", "1872")).stderr
    assert run(*arguments, input=text).returncode == 1
    assert same_rows(read_lines(out), unbroken(cli, source))


def test_the_input_is_never_overwritten(cli, job):
    source, out, _ = job
    original = source.read_bytes()
    os.link(source, out)
    for target in (source, out):
        assert "is the input" in cli("qgrun", "decode", source, "-o", target).err
    with source.open() as redirected:
        assert "is the input" in run("qgrun", "decode", "-", "-o", source, stdin=redirected).stderr
    with source.open("a") as appended:
        done = subprocess.run(command("qgrun", "decode", source), stdout=appended, stderr=PIPE)
    assert b"standard output is the input" in done.stderr
    assert "is the input" in cli("qgrun", "decode", source.parent, "-o", source).err
    assert source.read_bytes() == original


@pytest.fixture
def small(tmp_path, rows):
    return write_lines(tmp_path / "small.jsonl", rows[:2])


def test_a_users_files_beside_the_output_are_kept(cli, small, tmp_path):
    theirs = [tmp_path / f"k.csv.{ending}" for ending in ("new", "resume", "partial")]
    for path in theirs:
        path.write_text("mine")
    arguments = "qgrun", "decode", small, "-o", tmp_path / "k.csv", "--resume", *MODEL
    assert "k.csv.partial is in the way" in cli(*arguments).err
    assert theirs[-1].read_text() == "mine"
    theirs.pop().unlink()
    assert cli(*arguments).status == 0
    assert [path.read_text() for path in theirs] == ["mine", "mine"]


@pytest.mark.parametrize("name", ["out.jsonl", "out.csv"])
def test_overwriting_keeps_permissions_and_links(cli, small, tmp_path, name):
    target, link = tmp_path / name, tmp_path / f"link-{name}"
    link.symlink_to(target)
    for out in (target, link):
        target.write_text("old")
        target.chmod(0o640)
        assert cli("qgrun", "decode", small, "-o", out, *MODEL).status == 0
        assert link.is_symlink() and "question_id" in target.read_text()
        assert target.stat().st_mode & 0o777 == 0o640


@pytest.mark.parametrize(
    ("redirection", "message"), [(">&-", "standard output is closed"), (">/dev/full", "No space")]
)
def test_an_unwritable_standard_output_is_one_line(small, redirection, message):
    shell = ["sh", "-c", f'"$@" {redirection}', "sh", *command("qgrun", "decode", small, *MODEL)]
    done = subprocess.run(shell, capture_output=True, text=True)
    assert done.returncode == 2 and message in done.stderr.splitlines()[-1]
    assert "Traceback" not in done.stderr


def test_a_passage_is_journalled_once_if_the_output_holds_it_once(tmp_path):
    row = {"question_id": "1", "context": "a" * 10_000, "question": "?", "answer": "a"}
    with Journal(Output(tmp_path / "out.json"), {}, resume=False) as journal:
        journal.append([row | {"answer_start": i} for i in range(100)], "")
        assert (tmp_path / "out.json.partial").stat().st_size < 20_000
        journal.complete()
    found = [(x["context"], x["answer_start"]) for x in Source(tmp_path / "out.json").records()]
    assert found == [(row["context"], i) for i in range(100)]


def test_a_folder_is_read_in_order_and_a_bad_file_costs_one_row(cli, small, tmp_path):
    book = tmp_path / "book"
    (book / "part 2").mkdir(parents=True)
    prose = "Edvard Lund built the mill at Varde in 1854, and he ran it for thirty years."
    files = {
        "ch10.txt": prose,
        "ch2.md": f"# Mills\n\n{prose}",
        "ch3.xlsx": "damaged",
        "part 2/a.csv": "context,answer,source\nBo dug the well.,Bo,mine\na,b,c,d",
        "cover.png": "",
        "~$ch2.docx": "",
    }
    for name, text in files.items():
        (book / name).write_text(text)
    done = cli("qgrun", "decode", book, small, "--max-answers", "1", *MODEL)
    chapter, bad, text, own, bad_row, *rest = map(json.loads, done.out.splitlines())
    assert (chapter["source"], chapter["section"]) == (str(book / "ch2.md"), "Mills")
    assert (bad["id"], bad["error"]["code"]) == (str(book / "ch3.xlsx"), "unreadable_file")
    assert (text["source"], own["source"]) == (str(book / "ch10.txt"), "mine")
    assert "a.csv: line 3" in bad_row["error"]["message"]
    assert [row["source"] for row in rest] == [str(small)] * 2
    assert done.status == 1 and "skipped 1 of another format (.png)" in done.err


def test_several_inputs_resume_into_a_training_format(cli, job, small, tmp_path, monkeypatch):
    def decode(name, *more):
        return cli("qgrun", "decode", small, job[0], "--to", "beir", "-o", tmp_path / name, *more)

    def interrupt(tally):
        if tally.records > 2000:
            raise KeyboardInterrupt

    decode("whole", *MODEL)
    with monkeypatch.context() as patch:
        patch.setattr("qgrun.cli.decode.progress", lambda *_: nullcontext(interrupt))
        assert decode("broken", *MODEL).status == 130 and not (tmp_path / "broken").exists()
    assert decode("broken", *MODEL, "--resume").status == 1
    for name in ("corpus.jsonl", "queries.jsonl", "qrels/train.tsv"):
        assert (tmp_path / "broken" / name).read_text() == (tmp_path / "whole" / name).read_text()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("-o", "out.docx"), "cannot tell the format"),
        (("-o", "absent/out.jsonl"), "cannot write"),
        (("--resume",), "--resume needs"),
        (("--beam", "1000"), "from 1 to 32"),
        (("--threads", "0"), "threads is 0"),
        (("--backend", "tpu"), "no backend named"),
        (("--column", "passage"), "must be FIELD=NAME"),
        (("absent.csv",), "cannot read absent.csv"),
        (("--to", "squad"), "must be hf or beir"),
        (("--to", "beir"), "-o FOLDER"),
        (("--to", "hf", "-o", "out.csv"), "end its name in .jsonl"),
    ],
)
def test_bad_usage_exits_2(cli, job, monkeypatch, arguments, message):
    monkeypatch.chdir(job[0].parent)
    done = cli("qgrun", "decode", job[0], *arguments)
    assert (done.status, done.out) == (2, "") and message in done.err


def test_a_terminal_shows_progress(job):
    ours, theirs = os.openpty()
    arguments = command("qgrun", "decode", job[0], "-o", job[1], *MODEL)
    with subprocess.Popen(arguments, stderr=theirs, env=os.environ | {"TERM": "xterm"}):
        shown = b""
        while b" s\r\n" not in shown:
            shown += os.read(ours, 4096)
    assert b"4,500 of 4,500 records" in shown and b" left" in shown


def test_an_interruption_keeps_rows_that_were_not_yet_synced(tmp_path):
    output = Output(tmp_path / "out.jsonl")
    with Journal(output, {}, resume=False) as journal:
        journal.progress.tally.records = 1
        journal.append([{"id": 1}], "")
        journal.progress.tally.records = 2  # counted, but stopped before its rows were added
    with Journal(output, {}, resume=True) as journal:
        assert journal.progress.tally.records == 1
        journal.complete()
    assert read_lines(output.path) == [{"id": 1}]
