"""Choosing three wrong choices that are like the answer and that nobody could defend."""

import math
import random
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from difflib import SequenceMatcher

from qgrun.quiz.choices.kinds import (
    Kind,
    all_kinds,
    is_famous_surname,
    kinds_called,
    kinds_of,
    name_key,
)
from qgrun.quiz.choices.numbers import wrong_numbers
from qgrun.quiz.choices.pool import Entry, Pool
from qgrun.quiz.choices.vectors import WordVectors
from qgrun.quiz.items import CHOICES
from qgrun.quiz.phrases import Phrase
from qgrun.quiz.sentences import Sentences
from qgrun.quiz.wording import GENERAL_NOUNS, asked_noun, asked_stems
from qgrun.quiz.words import FUNCTION_WORDS, stem, stems_of, words_of
from qgrun.text.analysis.candidates import PRONOUNS
from qgrun.text.analysis.tokens import word_set

_LEAST_FIT = 0.45  # of a wrong choice; 1 is as good as a teacher's own
_SYNONYMS = 0.72  # the cosine above which two nouns may mean the same
_SAME_SPELLING = 0.88
_SUPPORTING = 0.6  # a sentence with this share of a question's words may answer it
_LENGTH_TELL = 1.5  # how much longer or shorter than all the others an answer may be
_LENGTH_COST = 0.2
_REUSE_COST = 0.08  # a choice that is wrong again and again is soon known for it
_ADDING = word_set("also too another other others similarly likewise addition")
_WHO = re.compile(r"\bwho(?:m|se)?\b", re.I)
_NAMES_KIND = re.compile(r"(?:.*: )?What is an? ")
_WHERE = re.compile(r"(?:Where|When) ")
_PLACES = ("GPE", "LOC", "FAC")


@dataclass(frozen=True, slots=True)
class Choices:
    answer: str  # as the context has it, perhaps with fewer of its opening words
    wrong: list[str]
    fit: float


@dataclass(frozen=True, slots=True)
class _Offer:
    text: str
    article: str
    fit: float


class Distractors:
    def __init__(self, sentences: Sentences, vectors: WordVectors) -> None:
        self._sentences, self._vectors = sentences, vectors
        self._pool = Pool(sentences, vectors)
        self._uses: Counter[str] = Counter()

    def note_use(self, wrong: Iterable[str]) -> None:
        """Later questions will prefer other choices."""
        self._uses.update(map(_last_word, wrong))

    def __call__(self, answer: Phrase, question: str, chance: random.Random) -> Choices | None:
        """None if there are not three good ones."""
        if answer.form == "number" and not kinds_of(answer.text):
            text = _opened(answer, with_article=True)
            is_asked = answer.is_measure or "how" in words_of(question)
            wrong = wrong_numbers(text, chance) if is_asked else []
            return Choices(text, wrong, 1) if wrong else None
        entry, asked = self._pool.entry(answer), asked_stems(question)
        if _is_misasked(entry, question):
            return None
        kind = self._kind(entry, question)
        if not kind and answer.form == "noun" and _NAMES_KIND.match(question):
            return None  # only things of that kind would do, and the input seldom has three
        offers = [*self._from_input(entry, kind), *(self._from_list(entry, kind) if kind else ())]

        def cost(offer: _Offer) -> float:
            length_gap = abs(math.log(len(offer.text) / len(answer.text)))
            return (
                _LENGTH_COST * length_gap
                + _REUSE_COST * self._uses[_last_word(offer.text)]
                - offer.fit
            )

        chosen: list[_Offer] = []
        for offer in sorted(offers, key=cost):
            taken = [answer.text, *(x.text for x in chosen)]
            if offer.fit < _LEAST_FIT or any(_overlap(offer.text, text) for text in taken):
                continue
            if not self._may_be_right(offer, answer, asked):
                chosen.append(offer)
            if len(chosen) == CHOICES - 1:
                return _matched(answer, chosen, asked)
        return None

    def _kind(self, entry: Entry, question: str) -> Kind | None:
        """Of the lists that hold the answer or that it is said to belong to, the likeliest."""
        answer, noun = entry.phrase, asked_noun(question)
        kinds = kinds_of(answer.text)
        if not kinds and answer.form == "name" and _is_person(entry, question):
            kinds = [kind for kind in all_kinds() if kind.labels[0] == "person"]
        elif not kinds and (answer.form == "name" or entry.is_term):
            labels = {noun, *self._pool.called(answer.text)} - GENERAL_NOUNS
            named = [kind for label in sorted(labels) for kind in kinds_called(label)]
            kinds = [x for x in named if x.members[0].text[0].isupper() == (answer.form == "name")]
        if not kinds:
            return None
        nearby = self._sentences.all[
            max(answer.sentence.number - 1, 0) : answer.sentence.number + 2
        ]
        words = (word for x in nearby for word in x.tokens.words if word not in FUNCTION_WORDS)
        topic = self._vectors.mean(words) + entry.meaning / 2

        def suits(kind: Kind) -> float:
            members = (word for member in kind.members for word in words_of(member.text))
            centre = self._vectors.mean(kind.labels[1:] if kind.labels[0] == "person" else members)
            return float(centre @ topic) + (noun in kind.labels)

        return max(kinds, key=suits)

    def _from_list(self, entry: Entry, kind: Kind) -> Iterator[_Offer]:
        answer = entry.phrase
        if kind in kinds_of(answer.text):
            least = 0.8
        else:  # a famous name is easily ruled out, among people who are not famous
            least = 0.55 if kind.labels[0] == "person" else 0.7
        for member in kind.members:
            if name_key(answer.text) not in member.names:
                likeness = float(self._vectors.mean(words_of(member.text)) @ entry.meaning)
                fit = least + likeness / 10
                if self._sentences.holding(stems_of(member.text)):
                    fit += 0.2
                yield _Offer(_as_named(member.text, answer, kind), member.article, fit)

    def _from_input(self, entry: Entry, kind: Kind | None) -> Iterator[_Offer]:
        answer = entry.phrase
        for other in self._pool.like(entry):
            phrase = other.phrase
            if answer.form == "name":
                fit = _name_fit(entry, other, kind)
            elif answer.form in ("noun", "description"):
                fit = _noun_fit(entry, other, kind)
            else:
                fit = _clause_fit(entry, other)
            if len(answer.span) > 3 and not 0.5 <= len(phrase.text) / len(answer.text) <= 2:
                continue
            if phrase.sentence.section == answer.sentence.section:
                fit += 0.05
            article = "the" if phrase.article and phrase.form == "name" else phrase.article
            yield _Offer(_as_named(_uncapitalised(phrase), answer, kind), article, fit)

    def _may_be_right(self, offer: _Offer, answer: Phrase, asked: frozenset[str]) -> bool:
        """The answer's own sentence holds its list mates, its other names and the rest of its
        cast. Any other sentence may state the same thing of the offer."""
        stems, own = stems_of(offer.text), answer.sentence
        telling = stems - answer.stems
        if telling <= own.stems | asked or self._pool.are_equated(offer.text, answer.text):
            return True
        if 2 * len(telling & own.stems) >= len(telling):
            return True
        for number in self._sentences.holding(stems):
            other = self._sentences.all[number]
            if len(asked & other.stems) >= _SUPPORTING * len(asked):
                return True
            later = other if number > own.number else own
            if abs(number - own.number) == 1 and not _ADDING.isdisjoint(later.tokens.words):
                return True
            if answer.entity in _PLACES and other.context is own.context:
                return True  # one place may lie within the other
        return False


def _is_person(entry: Entry, question: str) -> bool:
    if _WHO.search(question):
        is_body = entry.entity == "ORG" and entry.broad_class is not None  # a common word
        is_body = is_body and not is_famous_surname(entry.phrase.text)
        return not (entry.phrase.article or is_body or entry.entity in ("GPE", "NORP"))
    is_asked = asked_noun(question) and not kinds_called(asked_noun(question))
    return entry.entity == "PERSON" and not entry.phrase.article and bool(is_asked)


def _is_misasked(entry: Entry, question: str) -> bool:
    """Whether it asks "which city" of a country, "who" of a thing or "where" of a process."""
    answer, noun = entry.phrase, asked_noun(question)
    is_process = answer.form == "noun" and entry.broad_class == "process"
    if is_process and not answer.preposition and _WHERE.match(question):
        return True
    if answer.form != "name":
        return bool(_WHO.match(question)) and entry.broad_class not in ("person", "group")
    if entry.entity == "PERSON" and re.match(r"What \w+ed ", question):
        return True
    own, named = kinds_of(answer.text), kinds_called(noun)
    return bool(own and named) and not any(kind in named for kind in own)


def _shares_label(text: str, kind: Kind) -> bool:
    return any(other.labels[0] == kind.labels[0] for other in kinds_of(text))


def _is_alias(one: str, other: str) -> bool:
    names = {name_key(one), name_key(other)}
    return any(names <= member.names for kind in kinds_of(one) for member in kind.members)


def _name_fit(answer: Entry, other: Entry, kind: Kind | None) -> float:
    ours, theirs = answer.phrase, other.phrase
    if kind and kind.labels[0] == "person":
        is_person = other.entity == "PERSON" and not theirs.article and theirs.text[0].isupper()
        is_listed_otherwise = kinds_of(theirs.text) and not _shares_label(theirs.text, kind)
        acts = theirs.sentence.labels.relation[theirs.root] == "nsubj"
        is_as_full = len(theirs.span) > 1 or (len(ours.span) == 1 and acts)
        return 0.9 if is_person and is_as_full and not is_listed_otherwise else 0
    if kind:
        return 0.95 if _shares_label(theirs.text, kind) else 0
    if ours.head == theirs.head:
        return 1
    if bool(ours.article) != bool(theirs.article) or kinds_of(theirs.text):
        return 0
    likeness = float(answer.meaning @ other.meaning)
    if answer.is_term and other.is_term:
        return 0.6 + likeness / 2
    is_alike = answer.entity == other.entity != "" and ours.is_plural == theirs.is_plural
    return 0.4 + likeness / 2 if is_alike else 0


def _noun_fit(answer: Entry, other: Entry, kind: Kind | None) -> float:
    ours, theirs = answer.phrase, other.phrase
    likeness = float(answer.meaning @ other.meaning)
    shares_head = stem(ours.head) == stem(theirs.head)
    are_terms = answer.is_term and other.is_term
    if kind and _shares_label(theirs.text, kind) and ours.is_plural == theirs.is_plural:
        return 0.95
    if ours.is_plural != theirs.is_plural or (theirs.head in GENERAL_NOUNS and not other.is_term):
        return 0
    if (likeness > _SYNONYMS or shares_head) and not are_terms:
        return 0
    if ours.form == "description":
        return 0.6 + likeness / 2 if _defines(ours) and _defines(theirs) else 0
    fit = min(likeness, 0.6) * 0.7
    if are_terms:
        fit += 0.45
    else:  # an everyday noun must be very like the answer to be worth offering
        fit -= 0.1 if answer.is_term else 0.15
    if answer.broad_class and answer.broad_class == other.broad_class:
        fit += 0.25
    elif {"person", "process"} & {answer.broad_class, other.broad_class}:
        fit -= 0.25
    elif answer.broad_class and other.broad_class:
        fit -= 0.15
    if ours.head[-3:] == theirs.head[-3:]:
        fit += 0.1
    if bool(ours.article) != bool(theirs.article) and not ours.is_plural:
        fit -= 0.1
    return min(fit, 0.7) if kind else fit


def _defines(phrase: Phrase) -> bool:
    return phrase.sentence.labels.relation[phrase.root] in ("attr", "appos")


def _clause_fit(answer: Entry, other: Entry) -> float:
    """A pronoun from another sentence would point at nothing."""
    ours, theirs = (set(words_of(x.phrase.text)) for x in (answer, other))
    likeness = float(answer.meaning @ other.meaning)
    if not theirs & PRONOUNS <= ours or likeness > _SYNONYMS:
        return 0
    return 0.4 + likeness / 2


def _uncapitalised(phrase: Phrase) -> str:
    """Without the capital that only opens its sentence."""
    text = phrase.text
    opens = phrase.span.start == 0 and phrase.form != "name"
    return text[0].lower() + text[1:] if opens and text[1:2].islower() else text


def _as_named(text: str, answer: Phrase, kind: Kind | None) -> str:
    """Beside a surname, other people have only their surnames too."""
    *_, last = text.split()
    is_surname = kind and kind.labels[0] == "person" and len(answer.span) == 1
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
    return SequenceMatcher(None, a, b).ratio() > _SAME_SPELLING


def _opened(answer: Phrase, with_article: bool) -> str:
    """The answer with its article and its preposition, or with neither."""
    before = bool(answer.article) + bool(answer.preposition) if with_article else 0
    return answer.sentence.text_of(range(answer.span.start - before, answer.span.stop))


def _matched(answer: Phrase, chosen: list[_Offer], asked: frozenset[str]) -> Choices | None:
    """Give the four one opening and one case. None if the answer would still stand out."""
    echoed = answer.stems & asked
    if not all(echoed <= stems_of(offer.text) for offer in chosen):
        return None
    articles = {x.removesuffix("n") for x in (answer.article, *(y.article for y in chosen))}
    keeps_articles = answer.form == "description" and "" not in articles
    with_article = not answer.article or len(articles) == 1 or keeps_articles
    right, wrong = _opened(answer, with_article), []
    for offer in chosen:
        words = [offer.text]
        if offer.article and with_article and (answer.article or answer.preposition):
            words.insert(0, offer.article)
        if answer.preposition and with_article:
            words.insert(0, answer.preposition)
        text = " ".join(words)
        wrong.append(text[0].upper() + text[1:] if right[0].isupper() else text)
    lengths = [len(text) for text in wrong]
    if not min(lengths) / _LENGTH_TELL - 2 <= len(right) <= max(lengths) * _LENGTH_TELL + 2:
        return None
    if right[0].islower() and all(text[0].isupper() for text in wrong):
        return None
    return Choices(right, wrong, min(1, *(offer.fit for offer in chosen)))
