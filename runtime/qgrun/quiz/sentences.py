"""The input as annotated sentences, with an index from words to the sentences that hold them."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from qgrun.quiz.words import stems_of
from qgrun.text.analysis.annotator import Annotation
from qgrun.text.analysis.passage import Passage
from qgrun.text.analysis.tokens import Tokens


@dataclass(frozen=True, slots=True, eq=False)
class Sentence:
    number: int  # in the whole input
    context: str
    section: tuple[str, str]  # its source and its heading
    tokens: Tokens
    labels: Annotation
    terms: tuple[tuple[int, int], ...]  # the context's bold or defined terms
    stems: frozenset[str]

    @property
    def text(self) -> str:
        return self.text_of(range(len(self.tokens)))

    def text_of(self, span: range) -> str:
        return self.context[self.tokens.starts[span[0]] : self.tokens.ends[span[-1]]]

    def tokens_at(self, start: int, end: int) -> range:
        return range(
            bisect_right(self.tokens.ends, start), bisect_right(self.tokens.starts, end - 1)
        )


class Sentences:
    def __init__(self) -> None:
        self.all: list[Sentence] = []
        self._holding: dict[str, set[int]] = defaultdict(set)

    def add(
        self, passage: Passage, section: tuple[str, str], terms: tuple[tuple[int, int], ...]
    ) -> list[Sentence]:
        """Add the sentences of a passage that is wholly annotated, and return them."""
        first, marked = len(self.all), (*terms, *passage.terms)
        for number, span in enumerate(passage.sentences(), first):
            tokens, labels = passage.tokens[span.start : span.stop], passage.annotation(span)
            stems = stems_of(passage.text[tokens.starts[0] : tokens.ends[-1]])
            self.all.append(Sentence(number, passage.text, section, tokens, labels, marked, stems))
            for stem in stems:
                self._holding[stem].add(number)
        return self.all[first:]

    def holding(self, stems: Iterable[str]) -> set[int]:
        """The numbers of the sentences that hold every one of `stems`."""
        found = sorted((self._holding.get(stem, set()) for stem in stems), key=len)
        return found[0].intersection(*found[1:]) if found else set()
