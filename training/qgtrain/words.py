"""Choosing a model's vocabulary from its training data."""

from collections import Counter
from collections.abc import Sequence

from qgrun.text.features.vocabulary import SPECIALS, Vocabulary
from qgrun.text.features.window import Window
from qgtrain.models.config import ModelConfig

_GENERAL_WORDS = 20_000
_GENERAL_BONUS = 3
_TAUGHT_STRIDE = 20


def choose_vocabulary(
    config: ModelConfig,
    pairs: Sequence[tuple[Window, list[str]]],
    with_vectors: Sequence[str] = (),
    taught: Sequence[tuple[Window, list[str]]] = (),
) -> Vocabulary:
    """Pick output and input words from (window, question words) pairs.

    A model that copies needs only the words that questions add to their source. It gets no names
    or numbers, so that it cannot make one up. `with_vectors` lists words by general frequency.
    `taught` pairs are many and alike, so only a sample of their questions has a say.
    """
    passages: dict[str, set[str]] = {}
    capitals: Counter[str] = Counter()
    asked: Counter[str] = Counter()
    for window, _ in taught:
        passages.setdefault(window.text, set()).update(window.tokens.words)
    for window, question in (*pairs, *taught[::_TAUGHT_STRIDE]):
        words = window.tokens.words
        passages.setdefault(window.text, set()).update(words, question)
        asked.update(set(question).difference(words) if config.copy else question)
        for i in window.sentence[1:]:
            capitals[words[i]] += 1 if window.tokens.spellings[i][0].isupper() else -1

    def can_write(word: str) -> bool:
        is_name = capitals[word] > 0 or any(c.isdigit() for c in word)
        return word != "?" and not (config.copy and is_name)

    written = [word for word, _ in _ranked(asked) if can_write(word)]
    written = written[: config.output_words - len(SPECIALS)]
    written.sort(key=can_open)

    spread = Counter(word for words in passages.values() for word in words)
    if with_vectors:
        spread.update(dict.fromkeys(with_vectors[:_GENERAL_WORDS], _GENERAL_BONUS))
        spread = Counter({word: spread[word] for word in with_vectors if word in spread})
    known = dict.fromkeys([*SPECIALS, *written, *(word for word, _ in _ranked(spread))])
    return Vocabulary(
        list(known)[: config.input_words],
        openers=len(SPECIALS) + sum(not can_open(word) for word in written),
        outputs=len(SPECIALS) + len(written),
    )


def _ranked(counts: Counter[str]) -> list[tuple[str, int]]:
    """Ties go by spelling, since the order of a set of strings differs between processes."""
    return sorted(counts.items(), key=lambda item: (-item[1], item[0]))


def can_open(word: str) -> bool:
    return word.isalpha() and word[0].upper().isupper()
