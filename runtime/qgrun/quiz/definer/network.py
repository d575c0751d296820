"""The definer's network: a two-layer BiLSTM that scores every run of tokens in each role.

weights.npz is made by `qgtrain definer`. A run scores what its first token does as a start, its
last as an end, and all of its tokens as an inside.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Literal, get_args

import numpy as np
from numpy.typing import NDArray

from qgkernels.layers.reference import Array, Matrix, bilstm
from qgrun.quiz.choices.sorts import Sort
from qgrun.quiz.definer.traits import Inputs, Surroundings, inputs_of
from qgrun.quiz.sentences import Sentence

WEIGHTS_FILE = Path(__file__).with_name("weights.npz")

# "A bank that holds floods", "water wears rock away", "holds floods" and "covering bare soil".
Frame = Literal["noun", "clause", "verb", "gerund"]
FRAMES: tuple[Frame, ...] = get_args(Frame)
ROLES = len(FRAMES) + 1  # the last is that of the words which name the term's sort: "a bank"
LAYERS = 2
MOST_TOKENS = 32
# A token's outputs: as a start, an end and an inside in each role; for there being no definition,
# and no words for the sort; for how much it says of the term's sort; and then for each sort.
RUNS, NOTHING, ATTENTION, SORTS = slice(0, 15), slice(15, 17), 17, slice(18, None)

_BATCH = 32
_KEPT = 4  # of the likeliest definitions


@dataclass(frozen=True, slots=True)
class Run:
    sentence: Sentence
    span: range


@dataclass(frozen=True, slots=True)
class Guess:
    frame: Frame
    run: Run
    chance: float


@dataclass(frozen=True, slots=True)
class Reading:
    definitions: list[Guess]  # the likeliest first
    called: Run | None  # "this long bank"
    sort: Sort


def possible_runs(seen: Surroundings) -> NDArray[np.bool_]:
    """[first, last] is true of a run that lies outside the term, keeps to one sentence and closes
    its brackets."""
    places = np.arange(len(seen.tokens))
    parts = np.array([sentence.number for sentence, _ in seen.tokens]) + (places >= seen.term.stop)
    parts[seen.term] = -1
    sizes = places - places[:, None]
    is_whole = (parts == parts[:, None]) & (parts >= 0)
    steps = np.array([(word == "(") - (word == ")") for word in seen.words])
    depths = steps.cumsum()
    is_whole &= depths == (depths - steps)[:, None]
    return np.asarray(is_whole & (sizes >= 0) & (sizes < MOST_TOKENS))


class Definer:
    def __init__(self, weights: Mapping[str, Array]) -> None:
        self._index = {trait: i for i, trait in enumerate(weights["traits"].tolist())}
        self._weights = {k: x.astype(np.float32) for k, x in weights.items() if k != "traits"}

    def __call__(self, terms: Sequence[Surroundings]) -> Iterator[Reading]:
        for first in range(0, len(terms), _BATCH):
            batch = terms[first : first + _BATCH]
            outputs = self.outputs(list(map(inputs_of, batch)))
            yield from (_read(x, y[: len(x.tokens)]) for x, y in zip(batch, outputs, strict=True))

    def outputs(self, batch: Sequence[Inputs]) -> Array:
        """[B, S, outputs]"""
        weights, lengths = self._weights, np.array([len(x.traits) for x in batch])
        states = np.zeros((len(batch), lengths.max(), weights["embedding"].shape[1]), np.float32)
        for row, inputs in zip(states, batch, strict=True):
            row[: len(inputs.traits)] = inputs.vectors @ weights["projection"].T
            for state, traits in zip(row, inputs.traits, strict=False):
                known = [self._index[trait] for trait in traits if trait in self._index]
                state += weights["embedding"][known].sum(0)
        for layer in range(LAYERS):
            gates = states @ weights[f"input {layer}"].T + weights[f"bias {layer}"]
            recurrent = weights[f"recurrent {layer}"]  # [2, 4H, H]
            forward, backward = (Matrix(x, np.zeros(len(x)), [x.shape[1]]) for x in recurrent)
            states = np.empty((*states.shape[:2], 2 * recurrent.shape[2]), np.float32)
            bilstm(forward, backward, states, gates, lengths)
        return np.asarray(states @ weights["output"].T + weights["output bias"])


def _read(seen: Surroundings, outputs: Array) -> Reading:
    start, end, inside = outputs[:, RUNS].T.reshape(3, ROLES, -1)
    totals = inside.cumsum(1)
    scores = (start - totals + inside)[:, :, None] + (end + totals)[:, None]  # [role, first, last]
    scores = np.where(possible_runs(seen), scores, -np.inf)
    undefined, uncalled = outputs[seen.term[-1], NOTHING]

    def run(first: np.intp, last: np.intp) -> Run:
        sentence, i = seen.tokens[first]
        return Run(sentence, range(i, i + last - first + 1))

    chances = _softmax(np.append(scores[:-1], undefined))
    likeliest = np.argsort(-chances[:-1], kind="stable")[:_KEPT]
    guesses = [
        Guess(FRAMES[frame], run(first, last), chance)
        for frame, first, last, chance in zip(
            *np.unravel_index(likeliest, scores.shape), chances[likeliest].tolist(), strict=True
        )
        if chance
    ]
    called = None
    if scores[-1].max() > uncalled:
        called = run(*np.unravel_index(scores[-1].argmax(), scores[-1].shape))
    sort = _softmax(
        outputs[seen.term[-1], SORTS] + _softmax(outputs[:, ATTENTION]) @ outputs[:, SORTS]
    )
    return Reading(guesses, called, sort)


def _softmax(scores: Array) -> Array:
    powers = np.exp(scores - scores.max())
    return np.asarray(powers / powers.sum())


@cache
def shipped_definer() -> Definer:
    with np.load(WEIGHTS_FILE) as weights:
        return Definer(weights)
