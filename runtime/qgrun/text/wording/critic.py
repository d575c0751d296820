"""The critic: how likely a question is to be usable as it stands.

It is a logistic regression (critic.json, made by `qgtrain critic`) over the traits of checks.py and
over how sure the model was.
"""

import math
from collections.abc import Container, Iterable
from functools import cache
from itertools import repeat
from pathlib import Path

import msgspec

from qgkernels.search.beams import MIN_UNCERTAINTY
from qgkernels.text import native_lookup, native_text
from qgrun.text.features.window import Window
from qgrun.text.wording.checks import LEXICON, Checker, at_least
from qgrun.text.wording.spelling import Word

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


class Critic:
    def __init__(self, weights: dict[str, float]) -> None:
        self._weights = weights
        self._lookup = native_lookup(weights)

    def __call__(
        self, words: list[Word], window: Window, common: Container[str], of_model: list[str]
    ) -> float:
        """The confidence. `common` holds the frequent words, and `of_model` the `model_traits`."""
        if native := native_text():
            odds = native.question_odds(words, window, common, LEXICON, self._lookup)
        else:
            odds = self.odds(Checker(window, common)(words))
        return 0.5 + 0.5 * math.tanh((odds + self.odds(of_model)) / 2)

    def odds(self, traits: Iterable[str]) -> float:
        return sum(map(self._weights.get, traits, repeat(0.0)))


@cache
def shipped_critic() -> Critic:
    return Critic(msgspec.json.decode(WEIGHTS_FILE.read_bytes(), type=dict[str, float]))
