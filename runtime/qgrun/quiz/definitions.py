"""Asking what a term means, with the meanings of the input's other terms as wrong choices.

"What is a pale liquid that carries salts?" names the kind of its answer, so it needs three other
liquids, which a chapter seldom has. Asked the other way round, any three definitions will do.
"""

import random
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from qgrun.quiz.choices.vectors import Vector, WordVectors
from qgrun.quiz.items import CHOICES
from qgrun.quiz.phrases import Phrase, phrase_at
from qgrun.quiz.sentences import Sentence, Sentences
from qgrun.quiz.words import FUNCTION_WORDS, stems_of, words_of
from qgrun.text.analysis.candidates import phrase_end
from qgrun.text.analysis.tokens import word_set
from qgrun.text.analysis.tree import SUBJECTS, Tree

_TOKENS = range(5, 22)
_NAMING = ("called", "termed", "known", "named")
_POINTING = word_set("this these those such another them")
_NEAREST = 60  # definitions in the text that are weighed as wrong choices
_LENGTH_TELL = 1.4
_REUSE_COST = 0.15


@dataclass(frozen=True, slots=True)
class Definition:
    term: Phrase
    text: str
    start: int
    meaning: Vector

    @property
    def question(self) -> str:
        term = _uncapitalised(self.term.text, self.term.form == "name")
        return f'What does the term "{term}" refer to?'


class Definitions:
    def __init__(self, sentences: Sentences, vectors: WordVectors) -> None:
        self.all: list[Definition] = []
        self._uses: Counter[str] = Counter()
        for sentence in sentences.all:
            for term, span in _defined(sentence):
                text = sentence.text_of(span)
                meaning = vectors.mean(x for x in words_of(text) if x not in FUNCTION_WORDS)
                self.all.append(Definition(term, text, sentence.tokens.starts[span.start], meaning))

    def wrong(self, number: int, rng: random.Random) -> list[str] | None:
        """Three definitions of like length that cannot be meant, opening as the right one does."""
        right = self.all[number]
        others = [
            other
            for other in self.all[max(number - _NEAREST, 0) : number + _NEAREST]
            if right.term.stems.isdisjoint(other.term.stems | stems_of(other.text))
            and other.term.stems.isdisjoint(stems_of(right.text))
        ]

        def cost(other: Definition) -> float:
            gap = abs(len(other.text) - len(right.text)) / len(right.text)
            gap += 0.5 * (other.term.is_plural != right.term.is_plural)
            return gap + _REUSE_COST * self._uses[other.text] - float(other.meaning @ right.meaning)

        chosen = sorted(others, key=cost)[: CHOICES - 1]
        lengths = [len(other.text) for other in chosen]
        if len(chosen) < CHOICES - 1:
            return None
        if not min(lengths) / _LENGTH_TELL <= len(right.text) <= max(lengths) * _LENGTH_TELL:
            return None
        self._uses.update(other.text for other in chosen)
        texts = [_uncapitalised(other.text) for other in rng.sample(chosen, len(chosen))]
        return [text[0].upper() + text[1:] for text in texts] if right.text[0].isupper() else texts


def _uncapitalised(text: str, is_name: bool = False) -> str:
    return text[0].lower() + text[1:] if not is_name and not text[1:2].isupper() else text


def _defined(sentence: Sentence) -> Iterator[tuple[Phrase, range]]:
    """Each marked term of the sentence that it also describes, with the description's tokens."""
    tree = Tree(sentence.tokens, sentence.labels)
    for start, end in dict.fromkeys(sentence.terms):
        span = sentence.tokens_at(start, end)
        if not span or end > sentence.tokens.ends[-1] or start < sentence.tokens.starts[0]:
            continue
        term = phrase_at(sentence, span)
        if term.form not in ("noun", "name") or (head := _describing(tree, term.root)) is None:
            continue
        first, stop = tree.start(head), phrase_end(tree, head)
        if head < term.root < stop:  # "a liquid in the blood called plasma"
            stop = max((i for i in range(head, span.start) if tree.words[i] in _NAMING), default=0)
        words = tree.words[first:stop]
        stands_alone = _POINTING.isdisjoint(words) and term.stems.isdisjoint(
            stems_of(" ".join(words))
        )
        is_whole = words and tree.pos[stop - 1] in ("NOUN", "PROPN", "VERB", "ADJ", "ADV", "NUM")
        if len(words) in _TOKENS and tree.pos[head] == "NOUN" and stands_alone and is_whole:
            yield term, range(first, stop)


def _describing(tree: Tree, term: int) -> int | None:
    """The noun that the term is said to be, or to be the name of."""
    relation, above = tree.relation[term], tree.head[term]
    if tree.child(term, "conj") is not None or tree.child(above, "neg") is not None:
        return None
    if relation == "pobj" and tree.words[above] == "as":
        above = tree.head[above]
    if tree.words[above] in _NAMING and above < term:
        return tree.head[above] if tree.relation[above] == "acl" else tree.child(above, *SUBJECTS)
    if tree.words[above] in ("is", "are") and relation in ("nsubj", "attr"):
        return tree.child(above, "attr" if relation == "nsubj" else "nsubj")
    return above if relation == "appos" else tree.child(term, "appos")
