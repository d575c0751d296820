"""Growing a model's output vocabulary from a user's questions."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import torch

from qgrun.text.analysis.tokens import tokenize
from qgrun.text.features.vocabulary import Vocabulary
from qgrun.text.wording.verbs import with_source_verb
from qgtrain.checkpoint import Checkpoint
from qgtrain.examples import Pair
from qgtrain.models.network import Network
from qgtrain.words import can_open

MAX_NEW_WORDS = 1000
_MIN_USES = 2  # a word that one question uses teaches the model nothing about when to write it


def unwritable_words(vocabulary: Vocabulary, pairs: Sequence[Pair]) -> Counter[str]:
    """How many questions use each word that can be neither generated nor copied."""
    outputs = set(vocabulary.words[: vocabulary.outputs])
    counts: Counter[str] = Counter()
    for window, question in pairs:
        question = with_source_verb(question, window, vocabulary.index)
        counts.update(sorted(set(question) - outputs.union(window.tokens.words)))
    return counts


def grown(checkpoint: Checkpoint, pairs: Sequence[Pair], questions: Sequence[str]) -> Checkpoint:
    """The same model, able to write the words that several of the user's questions add.

    Numbers are left out, so that the model can never make one up.
    """
    old = checkpoint.vocabulary
    wanted = unwritable_words(old, pairs).most_common(MAX_NEW_WORDS)
    added = [word for word, uses in wanted if uses >= _MIN_USES and not word[0].isdigit()]
    if not added:
        return checkpoint
    closed = [*old.words[: old.openers], *(word for word in added if not can_open(word))]
    outputs = [*closed, *old.words[old.openers : old.outputs], *filter(can_open, added)]
    spellings = _capitalised(set(added), questions, checkpoint.annotator.spec.features_version)
    vocabulary = Vocabulary(
        list(dict.fromkeys([*outputs, *old.words])),
        len(closed),
        len(outputs),
        old.spellings | spellings,
    )
    return replace(checkpoint, network=_widened(checkpoint, vocabulary), vocabulary=vocabulary)


def _capitalised(words: set[str], questions: Sequence[str], version: int) -> dict[str, str]:
    """The usual spelling inside a question, of those of `words` that have a capital in it."""
    seen: Counter[tuple[str, str]] = Counter()
    for question in questions:
        tokens = tokenize(question, version)[1:]
        seen.update(zip(tokens.words, tokens.spellings, strict=True))
    usual = {word: spelling for (word, spelling), _ in reversed(seen.most_common())}
    return {word: usual[word] for word in sorted(words & usual.keys()) if usual[word] != word}


@torch.no_grad()
def _widened(checkpoint: Checkpoint, vocabulary: Vocabulary) -> Network:
    """Each word keeps its rows. A word that the model never read gets a fresh vector."""
    old, network = checkpoint.vocabulary, Network(checkpoint.config, vocabulary)
    before, after = checkpoint.network.state_dict(), network.state_dict()
    places = torch.tensor([vocabulary.index[word] for word in old.words])

    table = torch.cat([after["words.common"], after["words.rare"]])
    table[places] = torch.cat([before["words.common"], before["words.rare"]])[: len(places)]
    changed = {
        "words.common": table[: vocabulary.outputs],
        "words.rare": table[vocabulary.outputs :],
    }
    after["decoder.bias"].fill_(before["decoder.bias"].mean())
    for name in {"decoder.bias", "decoder.output.weight"} & before.keys():
        changed[name] = after[name].index_copy(0, places[: old.outputs], before[name])
    network.load_state_dict(before | changed)
    return network.eval()
