"""The critic: how likely a question is to be usable as it stands.

It is a logistic regression (critic.json, made by `qgtrain critic`) over the traits of checks.py and
over how sure the model was.
"""

import math
from collections.abc import Iterable
from functools import cache
from itertools import repeat
from pathlib import Path

import msgspec

from qgkernels.search.beams import MIN_UNCERTAINTY
from qgrun.text.wording.checks import at_least

WEIGHTS_FILE = Path(__file__).with_name("critic.json")

_SURPRISES = (0.02, 0.04, 0.07, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5, 0.6, 0.75, 0.9, 1.1, 1.5, 2, 3)
_UNCERTAINTIES = (0.02, 0.04, 0.07, 0.1, 0.14, 0.18, 0.24, 0.3)
_ODDS = (-5, -4, -3, -2, -1, 0, 1)


def model_traits(
    score: float, uncertainty: float, beta: float, is_taught: bool, odds: float | None
) -> list[str]:
    """`odds` are those of a picked answer.

    Beta is taken back out of the score, which leaves minus the mean log probability of the words.
    A model is far surer in the style that rules taught it, so each style has weights of its own.
    """
    surprise = -(score + beta * math.log(max(uncertainty, MIN_UNCERTAINTY))) / (1 - beta)
    style = "taught" if is_taught else "free"
    return [
        f"style={style} {odds is None:d}",
        *at_least(f"{style}_surprise", surprise, _SURPRISES),
        *at_least(f"{style}_uncertainty", uncertainty, _UNCERTAINTIES),
        *([] if odds is None else at_least("odds", odds, _ODDS)),
    ]


def confidence(traits: Iterable[str]) -> float:
    odds = sum(map(_weights().get, traits, repeat(0.0)))
    return 0.5 + 0.5 * math.tanh(odds / 2)


@cache
def _weights() -> dict[str, float]:
    return msgspec.json.decode(WEIGHTS_FILE.read_bytes(), type=dict[str, float])
