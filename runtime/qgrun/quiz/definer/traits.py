"""What the definer reads: a term's sentence and those beside it, as traits of each token."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

from qgrun.bundle.manifest import Bundle
from qgrun.bundle.shipped import DEFAULT_MODEL
from qgrun.quiz.choices.sorts import Sorts
from qgrun.quiz.choices.vectors import Vector, WordVectors
from qgrun.quiz.sentences import Sentence
from qgrun.quiz.words import singular, stem, stems_of

_REACH = 60  # tokens on either side of the term
_LINK = 4  # the most words between a token and the term that are spelled out
_DISTANCES = (1, 2, 3, 4, 6, 9, 14, 22)
_ARTICLES = {"an": "a"}


@dataclass(frozen=True, slots=True)
class Surroundings:
    tokens: list[tuple[Sentence, int]]
    term: range  # among those tokens

    @property
    def words(self) -> list[str]:
        return [sentence.tokens.words[i] for sentence, i in self.tokens]


@dataclass(frozen=True, slots=True)
class Inputs:
    traits: list[list[str]]  # of each token
    vectors: Vector  # [S, dimensions]


@cache
def _lexicon() -> tuple[WordVectors, Sorts]:
    """The definer learned from the default model's vectors, whichever model asks the questions."""
    vectors = WordVectors.of(Bundle.open(DEFAULT_MODEL))
    return vectors, Sorts(vectors)


def surroundings(near: list[Sentence], sentence: Sentence, term: range) -> Surroundings:
    tokens = [(x, i) for x in near for i in range(len(x.tokens))]
    start = tokens.index((sentence, term.start))
    first = max(start - _REACH, 0)
    place = range(start - first, start - first + len(term))
    return Surroundings(tokens[first : start + len(term) + _REACH], place)


def inputs_of(seen: Surroundings) -> Inputs:
    vectors, sorts = _lexicon()
    own, first = seen.tokens[seen.term.start]
    span = range(first, first + len(seen.term))
    stems, words = stems_of(own.text_of(span)), seen.words
    marked = {x: set[int]().union(*x.term_spans) for x in {x for x, _ in seen.tokens}}

    def of_token(place: int) -> Iterator[str]:
        sentence, i = seen.tokens[place]
        word, labels = words[place], sentence.labels
        yield from (f"word {word}", f"ending {word[-3:]}", f"tag {labels.tag[i]}")
        yield from (f"relation {labels.relation[i]}", f"sentence {sentence.number - own.number}")
        yield f"governor {labels.tag[labels.head[i]]} {labels.head[i] > i:d}"
        yield f"opens {i == 0:d} {sentence.tokens.spellings[i][0].isupper():d}"
        if labels.tag[i].startswith("NN") or place in seen.term:
            yield from (f"sort {name}" for name in sorts.likely(word))
        if word == "," and sentence.is_list_comma(i):
            yield "list comma"
        if place in seen.term:
            yield from (
                "term",
                f"term's ending {word[-2:]}",
                f"term's entity {labels.entity[i][2:]}",
            )
            return
        is_after = place >= seen.term.stop
        between = words[seen.term.stop : place] if is_after else words[place + 1 : seen.term.start]
        yield f"distance {is_after:d} {sum(len(between) >= x for x in _DISTANCES)}"
        yield f"commas {is_after:d} {min(between.count(','), 3)}"
        if len(between) <= _LINK:
            yield f"link {is_after:d} {' '.join(_ARTICLES.get(x, x) for x in between)}"
        if i in marked[sentence]:
            yield "other term"
        if stem(word) in stems:
            yield "repeats the term"

    traits = [list(of_token(place)) for place in range(len(words))]
    return Inputs(traits, vectors.each([x if x in vectors else singular(x) for x in words]))
