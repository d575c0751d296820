"""One word list for input and output: a model can write the first `outputs` words."""

from collections.abc import Iterable, Sequence
from functools import cached_property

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
        index = self.index
        return [index.get(word, UNKNOWN) for word in words]

    def input_ids(self, words: Iterable[str]) -> list[int]:
        """Like `ids`, but an unknown compound is read as its last part."""
        index = self.index
        return [index.get(word) or index.get(last_part(word), UNKNOWN) for word in words]

    def forms(self, ids: Iterable[int], source: Sequence[str]) -> list[str]:
        """The words that output ids stand for, given the words of the source."""
        return [self.words[i] if i < self.outputs else source[i - self.outputs] for i in ids]
