"""A run of tokens with its dependency tree, for code that walks down as well as up."""

from collections.abc import Container, Iterator

from qgrun.text.analysis.annotator import Annotation
from qgrun.text.analysis.tokens import Tokens

SUBJECTS = ("nsubj", "nsubjpass", "csubj")
VERBS = ("VERB", "AUX")


class Tree:
    """Relations have spaCy's English names. A token on a cycle of heads belongs to no root."""

    def __init__(self, tokens: Tokens, labels: Annotation) -> None:
        self.tokens, self.words = tokens, tokens.words
        self.pos, self.tag, self.entity = labels.pos, labels.tag, labels.entity
        self.relation, self.head = labels.relation, labels.head
        self.children: list[list[int]] = [[] for _ in self.head]
        for i, head in enumerate(self.head):
            if head != i:
                self.children[head].append(i)

    def word(self, i: int) -> str:
        """Empty beyond either end."""
        return self.words[i] if 0 <= i < len(self.words) else ""

    def child(self, i: int, *relations: str) -> int | None:
        """The first child with one of `relations`."""
        for child in self.children[i]:
            if self.relation[child] in relations:
                return child
        return None

    def below(self, i: int, without: Container[int] = ()) -> list[int]:
        """`i` and all that hangs from it, in reading order, less the branches in `without`."""
        found = [i]
        for node in found:
            found += [c for c in self.children[node] if c != i and c not in without]
        return sorted(found)

    def above(self, i: int) -> Iterator[int]:
        """The heads from that of `i` up to the root."""
        seen = {i}
        while (i := self.head[i]) not in seen:
            seen.add(i)
            yield i

    def start(self, i: int) -> int:
        """The first token of the phrase that `i` heads."""
        while self.children[i] and self.children[i][0] < i:
            i = self.children[i][0]
        return i

    def is_set_off(self, i: int) -> bool:
        """Whether a comma, a dash or a bracket opens the phrase that `i` heads."""
        start = self.start(i)
        return self.word(start - 1) in _ASIDES or self.words[start] in _ASIDES


_ASIDES = frozenset([",", "(", "[", "—", "–", "--", "-", ":", ";"])
