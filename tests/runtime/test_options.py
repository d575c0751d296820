"""Options are declared once; the checks, flags, schema and documentation follow."""

import math
import re

import numpy as np
import pytest
import typer

from qgrun import QgError
from qgrun.cli import app
from qgrun.options import DECLARED, Options, options_schema
from tests.support import ROOT

RELEASED_FLAGS = {
    "decode": "beam beta n-best patience min-length max-length no-repeat-ngram coverage-penalty "
    "hide-answer no-hide-answer max-answers min-score hops",
    "ask": "beam beta n-best max-answers min-score hops",
    "explain": "beam beta hops",
}


def flags_of(command):
    parameters = typer.main.get_command(app).commands[command].params
    return {flag[2:]: x for x in parameters for flag in (*x.opts, *x.secondary_opts)}


@pytest.mark.parametrize("command", RELEASED_FLAGS)
def test_every_released_flag_stays(command):
    assert set(RELEASED_FLAGS[command].split()) <= flags_of(command).keys()


def test_a_flag_shows_its_help_and_range():
    assert flags_of("explain")["beam"].help == "Hypotheses kept at each step. From 1 to 32."


@pytest.mark.parametrize("name", [name for name, x in DECLARED.items() if x.range])
def test_the_schema_states_the_range_that_is_enforced(name):
    schema = options_schema()["properties"][name]
    widest = Options(min_length=1, max_length=64)
    for limit, beyond in ((schema["minimum"], -1), (schema["maximum"], 1)):
        assert getattr(widest.changed(**{name: limit}), name) == limit
        with pytest.raises(QgError, match=f"{name} is .* from {DECLARED[name].range}$"):
            widest.changed(**{name: limit + beyond})


def test_the_manual_lists_every_option_with_its_range():
    page = (ROOT / "docs/decoding.md").read_text()
    table = page[page.index("## Options") :].split("\n\n")[2]
    listed = dict(re.findall(r"^\| `(\w+)` \| (.*?) \|", table, re.MULTILINE))
    assert listed.keys() == DECLARED.keys()
    ranges = {name: declared.range for name, declared in DECLARED.items() if declared.range}
    assert {name: listed[name].replace(",", "") for name in ranges} == ranges


def test_numpy_scalars_become_plain_values():
    given = dict(beam=np.int64(6), hops=np.uint8(2), beta=np.float32(0.5), patience=np.int32(3))
    options = Options().changed(**given, hide_answer=np.False_)
    assert repr(options) == repr(Options(beam=6, hops=2, beta=0.5, patience=3.0, hide_answer=False))


@pytest.mark.parametrize(
    "value", [math.nan, "1", True, np.True_, [1], 1j, pytest.param(10**5000, id="huge")]
)
@pytest.mark.parametrize("name", ["beam", "min_score"])
def test_what_is_no_usable_number_is_refused(name, value):
    with pytest.raises(QgError, match=f"{name} is .*; it must be a"):
        Options().changed(**{name: value})


def test_the_beam_widens_to_hold_n_best():
    assert [Options().changed(n_best=n).beam for n in (1, 4, 5, 32)] == [4, 4, 5, 32]
    assert Options().changed(rerank=8).hypotheses == 8  # the beam's 4, and as many spares
    assert Options().changed(rerank=3).hypotheses == 6
