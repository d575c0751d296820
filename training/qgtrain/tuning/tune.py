"""The examples that fine-tuning learns from, and what it reports."""

import math
from collections.abc import Sequence
from dataclasses import replace

from qgtrain.checkpoint import Checkpoint
from qgtrain.data import read_rows
from qgtrain.examples import Example, Pair, make_example, read_windows
from qgtrain.progress import console
from qgtrain.tuning.growth import unwritable_words
from qgtrain.tuning.rehearsal import GATE_ROWS, bleu4, rehearsal

_REHEARSED = 8  # for each of the user's rows, as far as our prose goes
_SHOWN_WORDS = 12


def tuning_examples(
    start: Checkpoint, checkpoint: Checkpoint, train: Sequence[Pair], seed: int
) -> tuple[list[Example], list[Example]]:
    """The user's rows, in each style that is decoded; and the rehearsal of `start`."""
    spec, featurizer = checkpoint.config.features, checkpoint.featurizer()
    styles = {
        False: spec.style,
        True: spec.style if spec.picked_style is None else spec.picked_style,
    }

    def example(pair: Pair, style: int) -> Example:
        made = make_example(checkpoint.config, featurizer, *pair)
        return replace(made, style=(0, 0), origin=style)

    own = [example(pair, style) for pair in train for style in dict.fromkeys(styles.values())]
    rehearsed = rehearsal(start, math.ceil(_REHEARSED * len(train)), seed)
    return own, [example(pair, styles[picked]) for pair, picked in rehearsed]


def report_words(start: Checkpoint, checkpoint: Checkpoint, train: Sequence[Pair]) -> None:
    old = start.vocabulary
    new = checkpoint.vocabulary.words[: checkpoint.vocabulary.outputs]
    if added := sorted(set(new).difference(old.words[: old.outputs])):
        console.log(f"added {len(added)} words to the vocabulary: {_listed(added)}")
    if missing := [
        word for word, _ in unwritable_words(checkpoint.vocabulary, train).most_common()
    ]:
        console.log(
            f"{len(missing)} words of the questions cannot be written, since they are not near "
            f"their answer and are numbers or too rare to learn: {_listed(missing)}"
        )


def report_scores(start: Checkpoint, tuned: Checkpoint, dev: Sequence[Pair]) -> None:
    ours = read_windows(read_rows(GATE_ROWS), start.annotator.annotator(), start.config.features)
    for name, pairs in (("your dev rows", dev), ("our general rows", ours)):
        before, after = bleu4(start, pairs), bleu4(tuned, pairs)
        console.log(f"BLEU-4 on {name}: {before:.1f} before, {after:.1f} after")


def _listed(words: Sequence[str]) -> str:
    shown = ", ".join(words[:_SHOWN_WORDS])
    return shown if len(words) <= _SHOWN_WORDS else f"{shown}, ..."
