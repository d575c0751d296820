"""The input's definitions, and the two questions that each one gives."""

from dataclasses import dataclass, replace
from functools import cached_property

from qgrun.quiz.choices.glossary import Listing
from qgrun.quiz.choices.sorts import Sort, Sorts, kinship
from qgrun.quiz.choices.vectors import Vector, WordVectors, unit
from qgrun.quiz.defining import wording_of
from qgrun.quiz.describing import Description
from qgrun.quiz.extents import (
    PARTITIVES,
    stand_ins,
)
from qgrun.quiz.glosses import Gloss
from qgrun.quiz.phrases import Phrase
from qgrun.quiz.references import SUMMING_UP
from qgrun.quiz.sentences import Sentences
from qgrun.quiz.terms import sort_by_name, terms_in
from qgrun.quiz.words import (
    roots_of,
    singular,
    stems_of,
)

BRIEF_STEMS = 3  # so few words may be true of other things too

_SAME_SORT = 0.8


@dataclass(frozen=True, eq=False)
class Definition:
    term: Phrase
    wording: Gloss | Description
    meaning: Vector
    sort: Sort  # of what the wording seems to describe
    is_rare: bool  # so that only a reader knows what sort of thing its term is
    chance: float  # that a teacher would choose these words
    listing: Listing
    agreement: float | None  # with the glossary
    as_one: bool = False  # though the input defines the term in the plural

    @cached_property
    def text(self) -> str:
        return self.forms[False][-1] if self.as_one else self.wording.text

    @cached_property
    def forms(self) -> dict[bool, list[str]]:
        """As a wrong choice, by whether it must be plural."""
        return {in_plural: self.wording.forms(in_plural) for in_plural in (False, True)}

    @property
    def singular(self) -> "Definition | None":
        """The same said of one, for which more definitions can serve as wrong choices."""
        forms = self.forms[False] if self.is_plural else []
        is_whole = forms and len(stems_of(forms[-1])) >= len(stems_of(self.text))
        is_regular = singular(self.term.text) != self.term.text or not self.term.is_plural
        return replace(self, as_one=True) if is_whole and is_regular else None

    @cached_property
    def stems(self) -> frozenset[str]:
        """Of the input's own words."""
        return stems_of(self.wording.sentence.text_of(self.wording.span))

    @property
    def is_quoted(self) -> bool:
        """Whether the input has it word for word."""
        return isinstance(self.wording, Gloss) and self.wording.is_quoted and not self.as_one

    @property
    def is_statement(self) -> bool:
        return isinstance(self.wording, Description)

    @property
    def is_event(self) -> bool:
        return isinstance(self.wording, Description) and self.wording.is_clause

    @property
    def is_guess(self) -> bool:
        return isinstance(self.wording, Description) and self.wording.is_guess

    @property
    def names_no_kind(self) -> bool:
        return not self.wording.noun

    @property
    def is_in_passing(self) -> bool:
        """Whether it is only one more thing said of the term: "They paid taxes", or of "a group"
        whose members are not named."""
        wording, source = self.wording, self.wording.sentence
        opener, verb = source.tokens.words[0], source.labels.tag[wording.span.start]
        if self.is_event or not self.is_statement:
            return False
        if source is not self.term.sentence:
            return opener in ("it", "they")
        is_told = wording.noun in SUMMING_UP and (opener == "this" or verb == "VBD")
        return is_told or wording.noun in PARTITIVES

    @property
    def is_vague(self) -> bool:
        return len(self.stems | stems_of(self.wording.noun)) < BRIEF_STEMS

    @property
    def is_wide(self) -> bool:
        """Whether other terms may be cases of it: "any microbe that causes disease"."""
        return self.text.startswith("any")

    @property
    def is_brief(self) -> bool:
        return len(self.stems) <= BRIEF_STEMS and not self.is_statement

    @property
    def is_plural(self) -> bool:
        return self.wording.is_plural and not self.as_one

    @property
    def meaning_question(self) -> str:
        name = singular(self.term.uncapitalised) if self.as_one else self.term.uncapitalised
        if self.is_statement or self.is_vague:
            return f'Which description best fits the term "{name}"?'
        return f'What does the term "{name}" refer to?'

    @property
    def term_question(self) -> str:
        return self.wording.question


class Definitions:
    """`stand_ins` are phrases that define nothing, but could pass for a brief definition."""

    def __init__(self, sentences: Sentences, vectors: WordVectors) -> None:
        self._vectors, self.sorts = vectors, Sorts(vectors)
        self.terms = list(terms_in(sentences, vectors, self.sorts))
        self.all = [
            self._definition(term.phrase, *worded, term.sort, term.listing)
            for term in self.terms
            if (worded := wording_of(term))
        ]
        defining = {x.wording.sentence for x in self.all}
        spare = (x for y in sentences.all if y not in defining for x in stand_ins(y))
        self.stand_ins = [
            self._definition(
                x,
                Gloss(x, x.sentence, span, x.span[-1]),
                0,
                sort_by_name(x, [], self.sorts),
                Listing(),
            )
            for x, span in spare
        ]

    def _definition(
        self,
        term: Phrase,
        wording: Gloss | Description,
        chance: float,
        sort: Sort,
        listing: Listing,
    ) -> Definition:
        rest = self._vectors.of_text(wording.sentence.text_of(wording.span))
        agreement = listing.agreement(wording.text, self._vectors)
        meaning = unit(2 * rest + self._vectors.mean([wording.noun]))
        is_rare = self.sorts.is_unfamiliar(term.head)
        return Definition(term, wording, meaning, sort, is_rare, chance, listing, agreement)


def may_overlap(one: Definition, other: Definition) -> bool:
    """Whether what defines either may be true of the other."""
    pairs = (one, other), (other, one)
    if any(a.is_wide or roots_of(a.term.stems) <= roots_of(b.stems) for a, b in pairs):
        return kinship(one.sort, other.sort) > _SAME_SORT
    is_process = one.term.is_process and other.term.is_process
    return is_process and (may_be_case_of(one, other) or may_be_case_of(other, one))


def may_be_case_of(other: Definition, right: Definition) -> bool:
    """What is said of abrasion is true of erosion too, if erosion is named in the same sentence or
    in the heading, or is the process that opens the paragraph."""
    sentence, own = other.term.sentence, right.term.sentence
    if not isinstance(other.wording, Description):
        return False
    is_topic = own.context is sentence.context and own.tokens.starts[0] == 0
    if is_topic and right.term.is_process and other.wording.is_clause:
        return True
    return right.term.stems <= sentence.stems | stems_of(sentence.section[1])
