"""What the critic sees of a question: its shape, and how it fits the sentence that it came from."""

from bisect import bisect_right
from collections.abc import Container, Iterator, Sequence
from functools import cache
from itertools import pairwise
from types import SimpleNamespace

from qgrun.text.analysis.candidates import PRONOUNS, VAGUE_NOUNS
from qgrun.text.analysis.cleaning import names_a_reference
from qgrun.text.analysis.entities import root_of
from qgrun.text.analysis.people import names_people
from qgrun.text.analysis.tree import SUBJECTS, VERBS, Tree
from qgrun.text.features.window import Window
from qgrun.text.wording.spelling import Word
from qgrun.text.wording.verbs import DO

_CONTENT = frozenset({"NOUN", "PROPN", "VERB", "ADJ", "NUM", "ADV", "X"})
_NOUNS = ("NOUN", "PROPN")
_POINTERS = PRONOUNS | {"such", "there", "here", "other", "same", "another", "you", "your", "both"}
_SILENT = frozenset({"punct", "det", "cc", "mark", "aux", "case", "intj"})  # free to come and go
_BE = ("is", "are", "was", "were")
_CONTENT_STEPS = (1, 2, 3, 4, 5, 7, 9, 12)
LEXICON = SimpleNamespace(  # what the C++ twin needs to know of English
    pronouns=PRONOUNS,
    pointers=_POINTERS,
    vague_nouns=VAGUE_NOUNS,
    names_people=names_people,
    names_a_reference=names_a_reference,
)


def at_least(name: str, value: float, steps: tuple[float, ...]) -> list[str]:
    """A number as traits, one for each step that it reaches, so that their weights add up."""
    return _step_traits(name, steps)[: bisect_right(steps, value)]


@cache
def _step_traits(name: str, steps: tuple[float, ...]) -> list[str]:
    return [f"{name}>={step:g}" for step in steps]


class Checker:
    """Gives the traits of any number of questions about one answer."""

    def __init__(self, window: Window, common: Container[str]) -> None:
        self._window, self._common = window, common
        self._tree = tree = Tree(window.tokens, window.annotation)
        self._head = head = root_of(window.annotation, window.answer)
        self._verb = next(
            (i for i in tree.above(head) if tree.pos[i] in VERBS and tree.relation[i] != "xcomp"),
            head,
        )
        first = window.answer.start
        if tree.pos[first] in ("ADP", "SCONJ", "PART"):
            self._type = tree.words[first]
        else:
            is_person = names_people(tree.words[head])
            self._type = "people" if is_person else tree.entity[head][2:] or tree.pos[head]
        self._answer_words = {tree.words[i] for i in window.answer if tree.pos[i] in _CONTENT}
        self._phrase = " ".join(self._blurred(i) for i in window.answer[:4])
        self._shared = self._answer_traits()

    def __call__(self, words: Sequence[Word]) -> list[str]:
        used = {word.source for word in words if word.source is not None}
        return [
            *self._shared,
            *self._shape(words),
            *self._content(words),
            *self._verbs(words),
            *self._fit(words, used),
        ]

    def _answer_traits(self) -> list[str]:
        tree, head, window = self._tree, self._head, self._window
        answer, sentence = window.answer, tree.words[window.sentence.start : window.sentence.stop]
        opener = tree.words[answer.start] if tree.pos[answer.start] not in _CONTENT else ""
        is_common = all(word in self._common for word in self._answer_words)
        traits = [
            "bias",
            f"answer={self._type}",
            f"role={tree.relation[head]}",
            f"clause={tree.relation[self._verb]} {tree.tag[self._verb]}",
            f"verb={tree.words[self._verb]}",
            f"phrase={opener} {min(len(self._answer_words), 3)} {is_common:d}",
            f"pattern={self._phrase}",
            f"last={self._blurred(answer[-1])} {head == answer[-1]:d}",
            f"previous={self._blurred(answer.start - 1)}",
            f"next={self._blurred(answer.stop)}",
            *at_least("answer_length", len(answer), (2, 4, 7, 11)),
            *at_least("sentence_length", len(sentence), (10, 16, 24, 34, 48)),
        ]
        if not PRONOUNS.isdisjoint(tree.words[answer.start : answer.stop]):
            traits.append("answer_pronoun")
        if tree.words[head] in VAGUE_NOUNS:
            traits.append("answer_vague")
        return traits + [
            f"sentence_has={w}"
            for w in ('"', "i", "we", "you", "not", "if", ";", ":", "(")
            if w in sentence
        ]

    def _blurred(self, i: int) -> str:
        tree = self._tree
        return tree.tag[i] if 0 <= i < len(tree.pos) and tree.pos[i] in _CONTENT else tree.word(i)

    def _shape(self, words: Sequence[Word]) -> list[str]:
        """The question's pattern of function words and tags, and how it opens for this answer."""
        tree = self._tree
        pattern = [w.form if w.source is None else self._blurred(w.source) for w in words]
        opener = (
            " ".join(pattern[:2])
            if pattern[0] not in ("who", "when", "where", "why")
            else pattern[0]
        )
        head, is_named = tree.words[self._head], tree.pos[self._head] == "PROPN"
        return [
            f"opens={' '.join(pattern[:3])}",
            f"asks={opener} {self._type}",
            f"asks_role={opener} {tree.relation[self._head]}",
            f"asks_first={pattern[0]} {self._type}",
            f"asks_ending={pattern[0]} {head[-3:]} {is_named:d}",
            f"asks_verb={pattern[0]} {tree.words[self._verb]}",
            f"asks_phrase={opener} {self._phrase}",
            f"ends={pattern[-1]}",
            f"ends_for={pattern[-1]} {self._type}",
            f"closes={' '.join(pattern[-3:])}",
            *(f"pair={a} {b}" for a, b in pairwise([*pattern, "?"])),
            *at_least("length", len(words), (5, 7, 9, 12, 15, 19, 23)),
        ]

    def _content(self, words: Sequence[Word]) -> Iterator[str]:
        """Whether it says enough to stand alone, and not too much."""
        tree = self._tree
        content = [
            w.source for w in words if w.source is not None and tree.pos[w.source] in _CONTENT
        ]
        forms = [tree.words[i] for i in content]
        names = sum(tree.pos[i] == "PROPN" for i in content)
        rare = sum(form not in self._common for form in forms)
        yield from at_least("content", len(content), _CONTENT_STEPS)
        yield from at_least("nouns", sum(tree.pos[i] in _NOUNS for i in content), (1, 2, 3, 4))
        yield from at_least("names", names, (1, 2, 3))
        yield from at_least("rare", rare, (1, 2, 3))
        yield from at_least("repeats", len(forms) - len(set(forms)), (1, 2))
        yield from at_least("outside", sum(i not in self._window.sentence for i in content), (1, 2))
        if given := len(self._answer_words.intersection(forms)):
            is_kind = any(word.form in ("type", "which") for word in words[:2])
            yield f"gives={given == len(self._answer_words):d} {is_kind:d}"
        noun_seen = False
        for n, word in enumerate(words):
            at = word.source
            if word.form in _POINTERS:
                yield f"pointer={word.form}"
                if word.form in PRONOUNS:
                    yield f"pronoun={noun_seen:d} {min(names, 1)}"
            elif at is None:
                if n:
                    yield f"added={word.form}"
                    yield f"added_late={n > 3:d} {len(word.form) > 4:d}"
            elif tree.pos[at] == "NOUN":
                noun_seen = True
                following = words[n + 1].form if n + 1 < len(words) else ""
                if n and words[n - 1].form == "the" and following not in ("of", "that"):
                    yield f"the_noun={tree.relation[at] in SUBJECTS:d} {min(names, 1)}"
                    yield f"the={word.form}"
                if word.form in VAGUE_NOUNS:
                    yield "vague_noun"
            elif tree.pos[at] == "PROPN":
                noun_seen = True
            if word.form[0] in "0123456789" and n and names_a_reference(words[n - 1].spelling):
                yield "reference"

    def _verbs(self, words: Sequence[Word]) -> Iterator[str]:
        """The auxiliary, and the form that the sentence gives the first verb."""
        tree = self._tree
        auxiliary = next((w.form for w in words[:7] if w.form in DO or w.form in _BE), "")
        verbs = [w.source for w in words if w.source is not None and tree.pos[w.source] == "VERB"]
        kind = "be" if auxiliary in _BE else auxiliary
        if not verbs:
            yield f"verbs={kind} none {tree.words[self._verb] in _BE:d}"
            return
        verb = self._verb if self._verb in verbs else verbs[0]
        is_passive = tree.child(verb, "auxpass") is not None
        is_subject = tree.relation[self._head] in SUBJECTS
        yield f"verbs={kind} {tree.tag[verb]} {is_passive:d}"
        yield f"voice={kind} {is_passive:d} {is_subject:d} {verb == self._verb:d}"
        yield from at_least(
            "finite", sum(tree.tag[i] in ("VBD", "VBZ", "VBP") for i in verbs), (2, 3)
        )

    def _fit(self, words: Sequence[Word], used: set[int]) -> Iterator[str]:
        """A faithful question is one connected piece of the tree, with a gap for the answer."""
        tree, head, answer = self._tree, self._head, self._window.answer
        forms = {word.form for word in words}

        def is_present(i: int) -> bool:
            return i in used or i in answer or tree.words[i] in forms

        pieces = 0
        for i in sorted(used):
            if tree.pos[i] not in _CONTENT and tree.pos[i] != "ADP":
                continue
            if i in answer:
                continue
            if not is_present(tree.head[i]):
                pieces += 1
                yield f"orphan={tree.relation[i]}"
            for child in tree.children[i]:
                relation = tree.relation[child]
                if relation not in _SILENT and not is_present(child):
                    yield f"lacks={tree.pos[i]} {relation} {tree.is_set_off(child):d}"
                    if i == self._verb:
                        yield f"verb_lacks={relation}"
        yield from at_least("orphans", pieces, (1, 2, 3))

        governor = tree.head[head]
        is_preposition = tree.pos[governor] == "ADP"
        above = is_present(tree.head[governor]) if is_preposition else True
        yield f"link={is_preposition:d} {is_present(governor):d} {above:d} {words[0].form}"
        yield f"has_verb={is_present(self._verb):d}"
        for child in tree.children[head]:
            if child not in answer and tree.relation[child] != "punct":
                yield f"answer_lacks={tree.relation[child]} {is_present(child):d}"
        sources = [word.source for word in words if word.source is not None]
        steps = [b - a for a, b in pairwise(sources)]
        unused = sum(tree.pos[i] in _CONTENT and not is_present(i) for i in self._window.sentence)
        yield from at_least("unused", unused, (1, 2, 4, 7, 12))
        yield from at_least("jumps", sum(step != 1 for step in steps), (1, 2, 3, 4, 6))
        yield from at_least("returns", sum(step < 0 for step in steps), (1, 2, 3))
