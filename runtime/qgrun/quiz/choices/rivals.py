"""Wrong choices for a term: other terms of its sort, from the input, our glossary or our lists."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

from qgrun.quiz.choices.kinds import Kind, Member, kinds_called, kinds_of, name_key
from qgrun.quiz.choices.matching import Offer
from qgrun.quiz.choices.pool import Entry, Pool
from qgrun.quiz.choices.sorts import Sort, Sorts, kinship
from qgrun.quiz.choices.vectors import Vector, WordVectors
from qgrun.quiz.definitions import may_overlap
from qgrun.quiz.phrases import Phrase
from qgrun.quiz.wording import GENERAL_NOUNS
from qgrun.quiz.words import FUNCTION_WORDS, indefinite, plural, singular, stem, stems_of, words_of

_SYNONYMS = 0.66  # the cosine above which a word that the author did not mark may mean the same
_LIKE = 0.55  # and above which it is as like as a wrong choice need be
_WIDER = 0.7  # the kinship of a class that may include the answer
_MATE_FIT = 0.82  # of a term that our glossary sets beside the answer
_NAMED_WORTH = 0.08  # of its being in the input too
_LIKE_WORTH = 0.25  # of its definition being like that of the answer
_UNLIKE_COST = 0.25  # of its being another sort of thing
_FOREIGN_COST = 0.08
_BESIDE_MATES = 0.12
_UNFAMILIAR = 0.8
_ON_TOPIC = 0.5  # the cosine of a list that is about the same subject as a passage
_SOME = ("some", "many", "most", "one", "others")  # of what the sentence before has named
_CLASSIFYING = re.compile(
    r"(?!ordinary|typical|normal|usual|general|special)\w+(?:-|(?:al|ic|ary|ory|ive)$)"
)
# Words that tell the kinds of a thing apart. One may take another's place in a term.
_CONTRASTS = [
    line.split()
    for line in (
        "first second third fourth",
        "primary secondary tertiary",
        "old middle new",
        "upper middle lower",
        "inner outer",
        "internal external",
        "positive negative neutral",
        "direct indirect",
        "active passive",
        "strong weak",
        "high low",
        "open closed",
        "fixed variable",
        "static dynamic",
        "absolute relative",
        "natural artificial",
        "public private",
        "local global regional",
        "major minor",
        "gross net",
        "formal informal",
        "explicit implicit",
        "intrinsic extrinsic",
        "dominant recessive",
        "horizontal vertical",
        "physical chemical",
        "quantitative qualitative",
        "short-term long-term",
    )
]


@dataclass(frozen=True, slots=True)
class _Rival:
    text: str
    article: str
    is_plural: bool
    is_counted: bool | None  # None if the input does not show
    sort: Sort
    meaning: Vector
    is_term: bool = False
    is_mate: bool = False


class Rivals:
    def __init__(self, pool: Pool, vectors: WordVectors, sorts: Sorts) -> None:
        self._pool, self._vectors, self._sorts = pool, vectors, sorts
        self._members = cache(self._members_of)
        self._found: dict[
            object, list[tuple[_Rival, float]]
        ] = {}  # a term is asked in several ways

    def __call__(self, answer: Entry, kind: Kind | None, in_gap: bool) -> Iterator[Offer]:
        """`kind` is the list that the answer is on."""
        key = answer.phrase.sentence, answer.phrase.span, kind
        if key not in self._found:
            self._found[key] = self._rivals_of(answer, kind)
        return filter(None, (_offered(*rival, answer, in_gap) for rival in self._found[key]))

    def _rivals_of(self, answer: Entry, kind: Kind | None) -> list[tuple[_Rival, float]]:
        others = self._pool.like(answer, "noun") + self._pool.like(answer, "name")
        found = (*self._from_input(answer, others, kind), *self._from_lists(answer, kind))
        barred = {singular(name_key(x.phrase.text)) for x in others if self._overlaps(x, answer)}
        rivals = [*found, *self._contrasts(answer)]
        mates = list(self._from_glossary(answer))
        if mates:  # the others must be very like the answer, to do as well
            rivals = [*mates, *((x, fit - _BESIDE_MATES) for x, fit in rivals)]
        return [(x, fit) for x, fit in rivals if singular(name_key(x.text)) not in barred]

    def _from_glossary(self, answer: Entry) -> Iterator[tuple[_Rival, float]]:
        own = self._vectors.of_text(" ".join(answer.listing.definitions))
        sorts = [answer.sort, *map(self._sorts.of, answer.nouns)]
        for mate in answer.listing.mates:
            member, is_named = mate.member, any(map(self._pool.has_term, mate.keys))
            grammar = member.article, member.is_plural, _is_counted(member)
            sort = self._sorts.of(mate.noun) if mate.noun else answer.sort
            akin = max(kinship(sort, x) for x in sorts)
            rival = _Rival(member.text, *grammar, answer.sort, answer.meaning, is_named, True)
            told = self._vectors.of_text(" ".join(mate.definitions[-1:]))
            fit = _MATE_FIT + _NAMED_WORTH * is_named + _LIKE_WORTH * float(told @ own)
            yield (
                rival,
                fit - _UNLIKE_COST * (1 - akin) - _FOREIGN_COST * (mate in answer.listing.foreign),
            )

    def _overlaps(self, other: Entry, answer: Entry) -> bool:
        """Whether one term may be a case of the other."""
        if other.is_term and self._pool.is_class(other.phrase):
            return kinship(other.sort, answer.sort) > _WIDER
        ours, theirs = answer.definition, other.definition
        return bool(ours and theirs and may_overlap(ours, theirs))

    def _from_input(
        self, answer: Entry, others: list[Entry], kind: Kind | None
    ) -> Iterator[tuple[_Rival, float]]:
        own = answer.phrase.sentence
        for other in others:
            phrase = other.phrase
            is_listed = kind in kinds_of(phrase.text)
            if not (other.is_term or is_listed or self._is_technical(other, answer)):
                continue
            if phrase.is_adjective != answer.phrase.is_adjective and not is_listed:
                continue
            text = phrase.uncapitalised
            rival = _Rival(
                text,
                phrase.article,
                phrase.is_plural,
                other.is_counted,
                other.sort,
                other.meaning,
                other.is_term,
            )
            fit = _fit(answer, rival, is_listed) + (0.08 if other.is_term else -0.05)
            fit += 0.04 * (phrase.sentence.section == own.section)
            fit += 0.04 * (phrase.sentence.context is own.context)
            if other.is_rare and other.is_term and phrase.is_process == answer.phrase.is_process:
                fit += max(_UNFAMILIAR - fit, 0) * (0.6 if answer.is_rare else 0.25)
            if not (other.is_term and _may_include(phrase, answer.phrase, is_listed)):
                yield rival, fit

    def _is_technical(self, other: Entry, answer: Entry) -> bool:
        """Whether it could pass for a term, though the author did not mark it."""
        phrase = other.phrase
        if other.is_person or phrase.form != answer.phrase.form:
            return False
        if phrase.form == "noun":  # "tidal power", beside "solar power"
            first, tag = phrase.text.split()[0], phrase.sentence.labels.tag[phrase.span.start]
            is_noun = tag == "NN" and phrase.span.start > 0  # or else it may be an imperative
            is_kind = len(phrase.span) == 2 and (is_noun or _CLASSIFYING.match(first))
            is_sibling = singular(phrase.head) == singular(answer.phrase.head)
            return bool(is_kind) and is_sibling and len(answer.phrase.span) > 1
        return not kinds_of(phrase.text) and other.entity == answer.entity != ""

    def _from_lists(self, answer: Entry, kind: Kind | None) -> Iterator[tuple[_Rival, float]]:
        """Of its own list, and of those that are named by what it is called."""
        phrase = answer.phrase
        labels = sorted({singular(x) for x in (phrase.head, *answer.nouns)} - GENERAL_NOUNS)
        words = (x for x in words_of(phrase.sentence.context) if x not in FUNCTION_WORDS)
        topic = self._vectors.mean(x for x in words if singular(x) not in labels)
        for rival in self._members(kind) if kind else ():
            yield rival, _fit(answer, rival, is_listed=True)
        for other in dict.fromkeys(x for label in labels for x in kinds_called(label)):
            if other is not kind and other.is_of_names == (phrase.form == "name"):
                is_named = any(self._pool.has(member.text) for member in other.members)
                distance = 0.06 * (not is_named) + max(
                    _ON_TOPIC
                    - float(self._vectors.mean(x for x in other.words if x not in labels) @ topic),
                    0,
                )
                for rival in self._members(other):
                    if rival.meaning @ answer.meaning < _SYNONYMS:
                        yield rival, _fit(answer, rival, is_listed=False) - 0.08 - 3 * distance

    def _members_of(self, kind: Kind) -> list[_Rival]:
        return [
            _Rival(
                member.text,
                member.article,
                member.is_plural,
                _is_counted(member),
                self._sorts.of(words_of(member.text)[-1], kind.labels[:1]),
                self._vectors.mean(words_of(member.text)),
            )
            for member in kind.members
        ]

    def _contrasts(self, answer: Entry) -> Iterator[tuple[_Rival, float]]:
        """ "Secondary source", for "primary source"."""
        phrase = answer.phrase
        first, _, rest = phrase.uncapitalised.partition(" ")
        for words in _CONTRASTS if len(rest.split()) == 1 else ():
            for word in words if first.lower() in words else ():
                text = f"{word.title() if first.istitle() else word} {rest}"
                article = indefinite(text) if phrase.article in ("a", "an") else phrase.article
                grammar = article, phrase.is_plural, answer.is_counted
                yield _Rival(text, *grammar, answer.sort, answer.meaning), 0.88


def _is_counted(member: Member) -> bool | None:
    return {"": member.is_plural, "the": None}.get(member.article, True)


def _fit(answer: Entry, rival: _Rival, is_listed: bool) -> float:
    """`is_listed` if the two are on one list."""
    head, own = (singular(words_of(x)[-1]) for x in (rival.text, answer.phrase.text))
    akin = 1 if stem(head) == stem(own) else kinship(answer.sort, rival.sort)
    akin = 0.4 + 0.6 * akin if is_listed else akin
    is_known = rival.meaning.any() and answer.meaning.any()
    likeness = min(float(rival.meaning @ answer.meaning) / _LIKE, 1) if is_known else 0.6
    return 0.1 + 0.55 * akin + 0.22 * likeness + 0.12 * is_listed + 0.05 * (head[-3:] == own[-3:])


def _offered(rival: _Rival, fit: float, answer: Entry, in_gap: bool) -> Offer | None:
    """In the answer's number and case, unless it cannot be put in them."""
    phrase, text, article = answer.phrase, rival.text, rival.article
    if name_key(text) == name_key(phrase.text) or re.search(" (?:called|termed) ", text):
        return None
    if phrase.is_plural and not rival.is_plural:
        is_mass = rival.is_counted is None and (
            rival.is_mate or text.endswith(("tion", "sis", "ing"))
        )
        if rival.is_counted is False or is_mass or not text.islower() or " of " in text:
            return None
        text, article, fit = plural(text), "", fit - 0.2 * (rival.is_counted is None)
    elif rival.is_plural and not phrase.is_plural:
        # The glossary has a plural only where there is no singular, as in "damages".
        if rival.is_mate or singular(text) == text or not text.islower() or text.endswith("sses"):
            return None
        text, article, fit = singular(text), indefinite(text), fit - 0.03
        fit -= phrase.is_bare * (0.3 if in_gap else 0.05)
    elif in_gap and phrase.article in ("a", "an") and rival.is_mate and rival.is_counted is False:
        return None
    elif not phrase.is_plural and phrase.is_bare != (rival.is_counted is False):
        fit -= 0.3 if in_gap else 0.05
    if phrase.form == "name" and text.islower():
        text, fit = (
            " ".join(x if x in FUNCTION_WORDS else x.capitalize() for x in text.split()),
            fit - 0.15,
        )
    elif phrase.form != "name" and text[0].isupper():
        fit -= 0.1 if text.isupper() else 0.3
    return Offer(
        text, article, min(fit, 1), kinship(answer.sort, rival.sort), rival.is_term, rival.is_mate
    )


def _may_include(other: Phrase, term: Phrase, is_listed: bool) -> bool:
    """Whether `term` may be a case of `other`, which is introduced with it as an example, or
    names its section, or comes just before it as "market research" may before "desk research"."""
    sentence, own = other.sentence, term.sentence
    if sentence.number > own.number:
        return False
    if other.head != term.head and stem(term.head) in stems_of(
        sentence.context[other.end : sentence.tokens.ends[-1]]
    ):
        return True
    if sentence.number == own.number - 1 and own.tokens.words[0] in _SOME and other.is_plural:
        return True
    heading = stems_of(own.section[1])
    if is_listed or term.stems <= heading:
        return False
    is_contrast = sentence.labels.tag[other.span.start] in ("JJ", own.labels.tag[term.span.start])
    is_near = sentence.section == own.section and other.head == term.head and not is_contrast
    return is_near or other.stems <= heading
