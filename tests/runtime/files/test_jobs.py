"""Nothing is lost: kills, full disks and resuming."""

import fcntl
import os
import random
import resource
import signal
import subprocess
import time

import pytest

from tests.support import TINY, command, read_lines, run, same_rows, write_lines

MODEL = ("--model", TINY / "ean", "--beam", "1", "--threads", "1")


@pytest.fixture
def job(tmp_path, rows):
    """Five chunks, mostly of records that fail quickly."""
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
    assert source.read_bytes() == original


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
    assert b"0:00:0" in shown and shown.count(b"questions from") > 1


def test_ask(cli):
    text = "Edvard Lund built the mill in 1854."
    assert cli("qgrun", "ask", text, "--answer", "Edvard Lund").out.startswith("Who built the mill")
    assert "?\t1854\n" in cli("qgrun", "ask", text).out
    done = cli("qgrun", "ask", text, "--answer", "Oslo")
    assert (done.status, done.err) == (1, "error: the answer 'Oslo' is not in the context\n")
