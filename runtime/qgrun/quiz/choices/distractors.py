"""Choosing three wrong choices that are like the answer and that nobody could defend."""

import math
import random
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from difflib import SequenceMatcher

from qgrun.quiz.choices.fit import fit_of
from qgrun.quiz.choices.kinds import Kind, all_kinds, kinds_called, kinds_of, name_key
from qgrun.quiz.choices.matching import Choices, Offer, matched, opened
from qgrun.quiz.choices.numbers import wrong_numbers
from qgrun.quiz.choices.pool import Entry, Pool
from qgrun.quiz.choices.rivals import Rivals
from qgrun.quiz.choices.sorts import sort_name
from qgrun.quiz.choices.vectors import WordVectors
from qgrun.quiz.definitions import Definitions
from qgrun.quiz.items import BLANK, CHOICES
from qgrun.quiz.phrases import Phrase
from qgrun.quiz.sentences import Sentences
from qgrun.quiz.wording import GENERAL_NOUNS, asked_noun, asked_stems
from qgrun.quiz.words import FUNCTION_WORDS, roots_of, stems_of, words_of
from qgrun.text.analysis.tokens import word_set

_LEAST_FIT = 0.45  # of a wrong choice; 1 is as good as a teacher's own
_LEAST_TERM_FIT = 0.35
_SAME_SPELLING = 0.88
_SUPPORTING = 0.6  # a sentence with this share of a question's words may answer it
_LENGTH_COST = 0.2
_ECHO_WORTH = 0.3  # of repeating a word of the question, where the answer does
_TOPIC = 0.06  # a name in this share of the sentences is their subject, and so anybody's guess
_REUSE_COST = 0.08  # a choice that is wrong again and again is soon known for it
_ADDING = word_set("also too another other others similarly likewise addition")
_WHO = re.compile(r"\bwho(?:m|se)?\b", re.I)
_WHERE = re.compile(r"(?:Where|When) ")
_PLACES = ("GPE", "LOC", "FAC")


class Distractors:
    def __init__(
        self, sentences: Sentences, vectors: WordVectors, definitions: Definitions
    ) -> None:
        self._sentences, self._vectors = sentences, vectors
        self._pool = Pool(sentences, vectors, definitions)
        self._rivals = Rivals(self._pool, vectors, definitions.sorts)
        self._uses: Counter[str] = Counter()

    def note_use(self, wrong: Iterable[str]) -> None:
        """Later questions will prefer other choices."""
        self._uses.update(map(_last_word, wrong))

    def __call__(self, answer: Phrase, question: str, chance: random.Random) -> Choices | None:
        """None if there are not three good ones."""
        in_gap = BLANK in question
        if answer.form in ("description", "other"):
            return None
        if answer.form == "number" and not kinds_of(answer.text):
            text = answer.text if in_gap else opened(answer)
            is_asked = answer.is_measure or "how" in words_of(question)
            wrong = wrong_numbers(text, chance, answer.is_year) if is_asked else []
            return Choices(text, wrong, 1) if wrong else None
        entry, asked = self._pool.entry(answer), asked_stems(question)
        if not in_gap and _is_misasked(entry, question):
            return None
        if answer.form == "name" and not entry.is_person and self._is_topic(answer):
            return None
        kind = self._kind(entry, question)
        if answer.form == "noun" and not (kind or entry.is_term):
            return None  # an everyday noun is seldom the only one that would answer
        if entry.is_term:
            offers = [x for x in self._rivals(entry, kind, in_gap) if x.fit >= _LEAST_TERM_FIT]
        else:
            offers = [] if answer.form == "noun" else list(self._from_input(entry, kind))
            offers += self._from_list(entry, kind) if kind else ()

        if in_gap and answer.form == "name" and not entry.is_term:  # "the _____" must suit all four
            offers = [x for x in offers if bool(x.article) == bool(answer.article)]
        echo = answer.stems & asked

        def cost(offer: Offer) -> float:
            length_gap = abs(math.log(len(offer.text) / len(answer.text)))
            return (
                _LENGTH_COST * length_gap
                + _REUSE_COST * self._uses[_last_word(offer.text)]
                - _ECHO_WORTH * bool(echo & stems_of(offer.text))
                - offer.fit
            )

        chosen: list[Offer] = []
        for offer in sorted(offers, key=cost):
            taken = [answer.text, *(x.text for x in chosen)]
            if any(_overlap(offer.text, text) for text in taken):
                continue
            if not self._may_be_right(offer, answer, asked):
                chosen.append(offer)
            if len(chosen) == CHOICES - 1:
                return matched(answer, chosen, asked, bare=in_gap)
        return None

    def _is_topic(self, answer: Phrase) -> bool:
        return len(self._sentences.holding(answer.stems)) > max(
            3, _TOPIC * len(self._sentences.all)
        )

    def _kind(self, entry: Entry, question: str) -> Kind | None:
        """Of the lists that hold the answer or that it is said to belong to, the likeliest."""
        answer, noun = entry.phrase, asked_noun(question)
        kinds = [kind for kind in kinds_of(answer.text) if self._is_meant(kind, entry, noun)]
        if not kinds and entry.is_person:
            kinds = [kind for kind in all_kinds() if kind.is_of_people]
        elif not kinds and answer.form == "name":
            labels = {noun, *self._pool.called(answer.text)} - GENERAL_NOUNS
            kinds = [x for label in sorted(labels) for x in kinds_called(label) if x.is_of_names]
        if not kinds:
            return None
        nearby = self._sentences.all[
            max(answer.sentence.number - 4, 0) : answer.sentence.number + 5
        ]
        words = (word for x in nearby for word in x.tokens.words if word not in FUNCTION_WORDS)
        topic = self._vectors.mean(words) + entry.meaning / 2

        def suits(kind: Kind) -> float:
            centre = self._vectors.mean(kind.labels[1:] if kind.is_of_people else kind.words)
            named = self._mentioned(kind) / len(kind.members)
            return float(centre @ topic) + (noun in kind.labels) + named / 2

        return max(kinds, key=suits)

    def _mentioned(self, kind: Kind) -> int:
        """How many of its members the input names."""
        return sum(self._holds(member.text) for member in kind.members)

    def _holds(self, text: str) -> bool:
        return bool(self._sentences.holding(stems_of(text)))

    def _is_meant(self, kind: Kind, answer: Entry, noun: str) -> bool:
        """A word such as "base" has many senses, so something must speak for the list's."""
        if kind.is_of_names or answer.is_rare or len(answer.phrase.span) > 1 or noun in kind.labels:
            return True
        paragraph = words_of(answer.phrase.sentence.context)
        return self._mentioned(kind) > 1 or kind.labels[0] in paragraph

    def _from_list(self, entry: Entry, kind: Kind) -> Iterator[Offer]:
        answer = entry.phrase
        if kind.is_of_people:  # a famous name is easily ruled out, among people who are not famous
            least = 0.75 if kind in kinds_of(answer.text) else 0.5
        else:
            least = 0.85 if kind in kinds_of(answer.text) else 0.7
        for member in kind.like(answer.text):
            if name_key(answer.text) not in member.names:
                likeness = float(self._vectors.mean(words_of(member.text)) @ entry.meaning)
                fit = least + likeness / 10 + 0.15 * self._holds(member.text)
                yield Offer(_as_named(member.text, answer, kind), member.article, fit)

    def _from_input(self, entry: Entry, kind: Kind | None) -> Iterator[Offer]:
        answer = entry.phrase
        for other in self._pool.like(entry, answer.form):
            phrase, fit = other.phrase, fit_of(entry, other, kind)
            if len(answer.span) > 3 and not 0.5 <= len(phrase.text) / len(answer.text) <= 2:
                continue
            fit += 0.05 * (phrase.sentence.section == answer.sentence.section)
            if fit < _LEAST_FIT:
                continue
            article = "the" if phrase.article and phrase.form == "name" else phrase.article
            yield Offer(_as_named(phrase.uncapitalised, answer, kind), article, fit)

    def _may_be_right(self, offer: Offer, answer: Phrase, asked: frozenset[str]) -> bool:
        """The answer's own sentence holds its list mates, its other names and the rest of its
        cast. Any other sentence may state the same thing of the offer."""
        stems, own = stems_of(offer.text), answer.sentence
        telling = stems - answer.stems
        if self._pool.are_contrasted(offer.text, answer.text):
            return telling <= asked
        if telling <= own.stems | asked or self._pool.are_equated(offer.text, answer.text):
            return True
        if answer.is_term and roots_of(telling) <= roots_of(asked):
            return True
        if not answer.is_term and 2 * len(telling & own.stems) >= len(telling):
            return True
        for number in self._sentences.holding(stems):
            other = self._sentences.all[number]
            if len(asked & other.stems) >= _SUPPORTING * len(asked):
                return True
            if answer.is_term and number == own.number + 1 and not other.term_spans:
                return True  # what follows a definition is often a list of its cases
            later = other if number > own.number else own
            if abs(number - own.number) == 1 and not _ADDING.isdisjoint(later.tokens.words):
                return True
            if answer.entity in _PLACES and other.context is own.context:
                return True  # one place may lie within the other
        return False


def _is_misasked(entry: Entry, question: str) -> bool:
    """Whether it asks "which city" of a country, "who" of a thing or "where" of a process."""
    answer, noun = entry.phrase, asked_noun(question)
    is_process = answer.form == "noun" and sort_name(entry.sort) == "process"
    if is_process and not answer.preposition and _WHERE.match(question):
        return True
    if answer.form != "name":
        return bool(_WHO.match(question)) and sort_name(entry.sort) not in ("person", "group")
    if entry.is_person:
        return not (_WHO.search(question) or noun)
    if _WHO.match(question) and not answer.is_plural:
        return True
    own, named = kinds_of(answer.text), kinds_called(noun)
    return bool(own and named) and not any(kind in named for kind in own)


def _is_alias(one: str, other: str) -> bool:
    names = {name_key(one), name_key(other)}
    return any(names <= member.names for kind in kinds_of(one) for member in kind.members)


def _as_named(text: str, answer: Phrase, kind: Kind | None) -> str:
    """Beside a surname, other people have only their surnames too."""
    *_, last = text.split()
    is_surname = kind and kind.is_of_people and len(answer.span) == 1
    return last if is_surname and last.istitle() and len(last) > 1 and " the " not in text else text


def _last_word(text: str) -> str:
    return text.rpartition(" ")[2].lower()


def _overlap(one: str, other: str) -> bool:
    """Whether one is a part, a spelling or another name of the other."""
    a, b = name_key(one), name_key(other)
    if a in b or b in a or stems_of(a) <= stems_of(b) or stems_of(b) <= stems_of(a):
        return True
    initials = {"".join(x[0] for x in key.split() if x not in FUNCTION_WORDS) for key in (a, b)}
    if a in initials or b in initials or _is_alias(one, other):
        return True
    spellings = SequenceMatcher(None, a, b)
    return spellings.quick_ratio() > _SAME_SPELLING and spellings.ratio() > _SAME_SPELLING
