"""One word list for input and output: a model can write the first `outputs` words."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import repeat

import msgspec

from qgkernels.search.beams import UNKNOWN
from qgrun.text.analysis.tokens import last_part

VOCABULARY_FILE = "vocabulary.json"
SPECIALS = ("<pad>", "<start>", "<end>", "<unknown>")  # the tokeniser splits these in text


class Vocabulary(msgspec.Struct, frozen=True, dict=True, omit_defaults=True):
    """Specials, then output words that cannot open a question, then from `openers` those that can.

    The order lets the search express its rules as ranges of ids.
    """

    words: list[str]
    openers: int
    outputs: int
    spellings: dict[str, str] = {}  # of the output words that take a capital

    def __post_init__(self) -> None:
        if not len(SPECIALS) <= self.openers <= self.outputs <= len(self.words):
            raise ValueError("its counts do not fit its words")

    @cached_property
    def index(self) -> dict[str, int]:
        return {word: i for i, word in enumerate(self.words)}

    def ids(self, words: Iterable[str]) -> list[int]:
        return list(map(self.index.get, words, repeat(UNKNOWN)))

    def for_input(self, words: Sequence[str], ids: Sequence[int]) -> list[int]:
        """The words' `ids`, but with an unknown compound read as its last part."""
        return [
            self.index.get(last_part(word), UNKNOWN) if i == UNKNOWN else i
            for word, i in zip(words, ids, strict=True)
        ]

    def forms(self, ids: Iterable[int], source: Sequence[str]) -> list[str]:
        """The words that output ids stand for, given the words of the source."""
        return [self.words[i] if i < self.outputs else source[i - self.outputs] for i in ids]
