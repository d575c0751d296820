"""`qgrun ask`, and the flags that other commands share with it."""

import sys
from importlib.metadata import version

import pytest

from tests.support import ROOT, TINY, run

MODEL = ("--model", TINY / "ean", "--beam", "1")
MILL = "Edvard Lund built the mill in 1854."
NOTES = f"The millpond froze in 1902.\n\n{MILL}\n"


def answers(out):
    return [line.split("?\t")[1] for line in out.splitlines()]


def test_one_answer_gives_just_the_question(cli):
    done = cli("qgrun", "ask", MILL, "--answer", "Edvard Lund", *MODEL)
    assert done.status == 0 and done.out.endswith("?\n") and done.out.count("\n") == 1


def test_every_answer_is_asked_about_even_if_one_is_absent(cli):
    given = "--answer", "1854", "--answer", "Oslo", "--answer", "Lund"
    done = cli("qgrun", "ask", MILL, *given, *MODEL)
    assert answers(done.out) == ["1854", "Lund"]
    assert (done.status, done.err) == (1, "error: the answer 'Oslo' is not in the context\n")


def test_a_file_is_read(cli, tmp_path):
    (notes := tmp_path / "my notes.txt").write_text(NOTES)
    picked = answers(cli("qgrun", "ask", notes, *MODEL).out)
    assert picked and all(answer in NOTES for answer in picked)
    given = "--answer", "mill", "--answer-start", "22"  # its offset in the second paragraph
    done = cli("qgrun", "ask", notes, *given, *MODEL)
    assert (done.out, done.err) == (cli("qgrun", "ask", MILL, *given, *MODEL).out, "")


def test_standard_input_is_read():
    done = run("qgrun", "ask", "-", "--answer", "1902", "--answer", "1854", *MODEL, input=NOTES)
    assert answers(done.stdout) == ["1902", "1854"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("absent.txt",), "cannot read absent.txt"),
        (("./",), "is a folder"),
        ((MILL, "--answer-start", "3"), "one --answer-start for each --answer"),
    ],
)
def test_bad_usage_exits_2(cli, arguments, message):
    done = cli("qgrun", "ask", *arguments)
    assert done.status == 2 and message in done.err


def test_a_filter_that_leaves_nothing_says_so(cli):
    done = cli("qgrun", "ask", MILL * 20, "--min-score", "1000", *MODEL)
    assert (done.status, done.out) == (0, "") and "lower --min-score" in done.err


def test_version(cli):
    assert cli("qgrun", "--version").out == f"qgdeploy {version('qgdeploy')}\n"


@pytest.mark.parametrize("command", ["ask", "decode"])
def test_a_judge_is_loaded_when_asked_for(cli, monkeypatch, command):
    monkeypatch.setitem(sys.modules, "transformers", None)
    done = cli("qgrun", command, ROOT / "examples/passages.jsonl", "--judge", "any")
    assert done.status == 2 and "[judge]" in done.err
