"""The model's own questions about prose of ours, learned again beside the user's so that it does
not forget how to ask them; and the scores that show whether it did."""

import random
from collections.abc import Sequence
from importlib.resources import files
from pathlib import Path

from sacrebleu.metrics import BLEU

from qgrun.options import Options
from qgrun.text.analysis.passage import Passage, annotate
from qgrun.text.analysis.picking import shipped_picker
from qgrun.text.features.paths import automatic_path
from qgrun.text.features.window import Window, cut_window
from qgrun.text.wording.spelling import spell
from qgtrain.checkpoint import Checkpoint
from qgtrain.data import read_texts
from qgtrain.examples import Pair
from qgtrain.oracle import Oracle

PROSE = Path(__file__).parent.with_name("prose.jsonl")
GATE_ROWS = Path(str(files("qgcalib") / "gate_rows.json"))  # the accuracy gate's own dev set

_ANSWERS_A_PASSAGE = 4
_SCORED_ROWS = 100


def rehearsal(checkpoint: Checkpoint, count: int, seed: int) -> list[tuple[Pair, bool]]:
    """Up to `count` windows with the model's greedy question, and whether that is in the style
    for picked answers."""
    texts, rng = read_texts(PROSE), random.Random(seed)
    annotator, spec = checkpoint.annotator.annotator(), checkpoint.config.features
    chosen = rng.sample(texts, min(-(-count // _ANSWERS_A_PASSAGE), len(texts)))
    passages = [Passage(text, annotator.features_version) for text in chosen]
    annotate(annotator, ((passage, range(len(passage.tokens))) for passage in passages))
    greedy = checkpoint.defaults.changed(beam=1, n_best=1, patience=1)
    rehearsed = []
    for passage in passages:
        for pick in shipped_picker()(passage, _ANSWERS_A_PASSAGE, annotator.ranks):
            window = cut_window(passage, pick.span, spec.before, spec.after, spec.max_source)
            picked = rng.random() < 0.4
            if words := ask(checkpoint, window, greedy, picked):
                rehearsed.append(((window, words), picked))
    return rehearsed


def bleu4(checkpoint: Checkpoint, pairs: Sequence[Pair]) -> float:
    """Of the plain decoder's questions, on at most a hundred evenly spread rows."""
    pairs = pairs[:: -(-len(pairs) // _SCORED_ROWS)]
    asked = [" ".join([*ask(checkpoint, window, checkpoint.defaults), "?"]) for window, _ in pairs]
    wanted = [" ".join([*words, "?"]) for _, words in pairs]
    return float(BLEU(tokenize="none", force=True).corpus_score(asked, [wanted]).score)


def ask(
    checkpoint: Checkpoint, window: Window, options: Options, picked: bool = False
) -> list[str]:
    path = automatic_path(window) if checkpoint.config.features.paths else None
    style = checkpoint.config.features.picked_style if picked else None
    found = Oracle(checkpoint, checkpoint.featurizer()(window, path, style), options).search()
    if not found:
        return []
    return [word.form for word in spell(found[0].ids[:-1], window, checkpoint.vocabulary)]
