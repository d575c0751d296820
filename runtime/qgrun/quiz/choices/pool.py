"""Everything in the input that could serve as a wrong choice, and what the input says of it."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from qgrun.quiz.choices.glossary import Listing
from qgrun.quiz.choices.kinds import is_famous_surname, kinds_of, name_key
from qgrun.quiz.choices.sorts import Sort
from qgrun.quiz.choices.vectors import Vector, WordVectors, unit
from qgrun.quiz.definitions import Definition, Definitions, may_overlap
from qgrun.quiz.phrases import Form, Phrase, phrases_in
from qgrun.quiz.sentences import Sentence, Sentences
from qgrun.quiz.terms import sort_by_name
from qgrun.quiz.words import FUNCTION_WORDS, singular, stem

_EQUATING = (
    ["called"],
    ["known", "as"],
    ["termed"],
    ["such", "as"],
    ["is"],
    ["are"],
    ["was"],
    ["were"],
    ["like"],
    ["including"],
)
_PLACING = ("in", "at", "near", "into", "across", "beside")
_ENTITY_NOUNS = {"GPE": "town", "LOC": "region", "NORP": "people", "PERSON": "person"}
_NEAREST = 80  # how many of the input's phrases are weighed for one answer


@dataclass(frozen=True, slots=True)
class Entry:
    """A phrase, with what all its mentions say about it."""

    phrase: Phrase
    is_term: bool
    entity: str
    meaning: Vector
    nouns: list[str]  # that the input applies to it
    sort: Sort
    is_counted: bool | None  # None if no mention shows
    is_person: bool
    definition: Definition | None
    is_rare: bool  # so that only a reader knows what sort of thing it is
    listing: Listing


class Pool:
    def __init__(
        self, sentences: Sentences, vectors: WordVectors, definitions: Definitions
    ) -> None:
        self._defined = {name_key(x.term.text): x for x in definitions.all}
        read = [x for x in definitions.terms if x.phrase.is_term]
        self._terms = {name_key(x.phrase.text): x for x in reversed(read)}
        self._vectors, self._sorts = vectors, definitions.sorts
        self._equated: dict[str, set[str]] = defaultdict(set)  # by key, the heads of its aliases
        self._mentions: dict[str, list[Phrase]] = defaultdict(list)
        self._entities: dict[str, Counter[str]] = defaultdict(Counter)  # by a name's last word
        for sentence in sentences.all:
            phrases = [x for x in phrases_in(sentence) if x.form not in ("number", "other")]
            for phrase in phrases:
                self._mentions[name_key(phrase.text)].append(phrase)
                if phrase.form == "name" and phrase.entity:
                    self._entities[phrase.head][phrase.entity] += len(phrase.span)
                if phrase.entity == "PERSON":  # a first name and a surname are one person
                    self._equated[sentence.tokens.words[phrase.span.start]].add(phrase.head)
            for one, other in _equated(sentence, phrases):
                self._equated[name_key(one.text)].add(other.head)
                self._equated[name_key(other.text)].add(one.head)
        self._entries: dict[Form, list[Entry]] = defaultdict(list)
        for mentions in self._mentions.values():
            best = max(mentions, key=lambda phrase: (phrase.span.start > 0, phrase.is_term))
            self._entries[best.form].append(self.entry(best))
        terms = (x for entries in self._entries.values() for x in entries if x.is_term)
        self._keys = set(map(singular, self._mentions))
        self._classes = {singular(noun) for term in terms for noun in term.nouns}
        self._meanings = {
            form: np.stack([entry.meaning for entry in entries])
            for form, entries in self._entries.items()
        }

    def entry(self, phrase: Phrase) -> Entry:
        mentions = self._mentions.get(name_key(phrase.text), [])
        entities = self._entities.get(phrase.head)
        entity = entities.most_common(1)[0][0] if entities else ""
        defined = self._defined.get(name_key(phrase.text))
        marked = (
            defined.term if defined else next((x for x in [phrase, *mentions] if x.is_term), None)
        )
        term = self._terms.get(name_key(phrase.text))
        noun = (defined.wording.noun if defined else "") or (term.noun if term else "")
        nouns = [noun] * bool(noun)
        if not nouns and phrase.form == "name" and entity in _ENTITY_NOUNS:
            nouns = [_ENTITY_NOUNS[entity]]
        head = self._vectors.mean([phrase.head])
        if not head.any():  # a rare term is like what the input calls it
            head = self._vectors.mean([*nouns, *self.called(phrase.text)])
        rest = self._vectors.of_text(phrase.text)
        meaning = unit(head + rest)
        if defined:
            meaning = unit(meaning + defined.meaning)
        elif marked:
            told = (x for x in marked.sentence.tokens.words if x not in FUNCTION_WORDS)
            meaning = unit(
                meaning + self._vectors.mean(filter(str.isalpha, told)) * np.float32(0.5)
            )
        known = defined or term
        mentions = [marked or phrase, *mentions[:_NEAREST]]
        return Entry(
            phrase,
            bool(marked),
            entity,
            meaning,
            nouns,
            known.sort if known else sort_by_name(phrase, nouns, self._sorts),
            _is_counted(mentions),
            not marked and _is_person(mentions, entity),
            defined,
            self._sorts.is_unfamiliar(phrase.head),
            known.listing if known else Listing(),
        )

    def like(self, answer: Entry, form: Form) -> list[Entry]:
        """Phrases of that form: those nearest to the answer in meaning, and in the text."""
        place = answer.phrase.sentence.number
        if not (entries := self._entries.get(form)):
            return []
        distances = np.array([abs(entry.phrase.sentence.number - place) for entry in entries])
        distances //= np.array([8 if entry.is_term else 1 for entry in entries])
        by_meaning = np.argsort(-self._meanings[form] @ answer.meaning, kind="stable")
        by_place = np.argsort(distances, kind="stable")
        return [entries[i] for i in np.union1d(by_meaning[:_NEAREST], by_place[:_NEAREST])]

    def has(self, text: str) -> bool:
        return name_key(text) in self._mentions

    def has_term(self, key: str) -> bool:
        return key in self._keys

    def is_class(self, phrase: Phrase) -> bool:
        """Whether it is what some term is said to be, as "organelle" may be."""
        return singular(phrase.text.lower()) in self._classes

    def called(self, text: str) -> list[str]:
        """The nouns that the input applies to it, as "gas" in "a gas called ozone"."""
        return sorted(self._equated.get(name_key(text), ()))

    def are_contrasted(self, one: str, other: str) -> bool:
        """Whether one sentence gives each a definition of its own, which makes the best of wrong
        choices."""
        a, b = (self._defined.get(name_key(x)) for x in (one, other))
        if not (a and b and a.term.sentence is b.term.sentence is a.wording.sentence):
            return False
        is_apart = b.wording.sentence is a.term.sentence and set(a.wording.span).isdisjoint(
            b.wording.span
        )
        return is_apart and not may_overlap(a, b)

    def are_equated(self, one: str, other: str) -> bool:
        """Whether the input says that one is the other, or a sort of it."""
        return any(
            stem(head) == stem(name_key(b).rpartition(" ")[2])
            for a, b in ((one, other), (other, one))
            for head in self.called(a)
        )


def _is_counted(mentions: list[Phrase]) -> bool | None:
    if any(x.is_plural or x.article in ("a", "an") for x in mentions):
        return True
    return False if mentions[0].is_bare else None


def _is_person(mentions: list[Phrase], entity: str) -> bool:
    """The annotator takes many a place for a person, but nothing happens "in" a person."""
    first = mentions[0]
    if first.form != "name" or (entity != "PERSON" and not is_famous_surname(first.head)):
        return False
    if any(not kind.is_of_people for kind in kinds_of(first.text)):
        return False
    before = {x.sentence.tokens.words[x.span.start - 1] for x in mentions}
    if (
        any(x.article for x in mentions)
        or not before.isdisjoint('"“')
        or not before.isdisjoint(_PLACING)
    ):
        return False
    if all(x.span == range(1) for x in mentions) and first.head.endswith("ing"):
        return False  # "Drawing on his notes, he"
    acts = any(x.sentence.labels.relation[x.root] == "nsubj" for x in mentions)
    return acts or "by" in before or len(first.span) > 1


def _equated(sentence: Sentence, phrases: list[Phrase]) -> Iterator[tuple[Phrase, Phrase]]:
    """Pairs such as "a liquid called brine", "alum, a chemical" and "sodium chloride (salt)"."""
    words, labels = sentence.tokens.words, sentence.labels
    nouns = [phrase for phrase in phrases if phrase.form in ("noun", "name", "description")]
    for one in nouns:
        for other in nouns:
            if 0 < other.span.start - one.span.stop <= 6:
                between = [
                    word
                    for word in words[one.span.stop : other.span.start]
                    if word not in ("a", "an", "the", "also", "often", "which", "'", '"')
                ]
                plain = [word for word in between if word != ","]
                is_apposed = between == [","] and labels.relation[other.root] != "conj"
                is_named = plain in _EQUATING or plain[1:] in _EQUATING[:3]
                if words[one.span.stop] in ("is", "are", "was", "were"):
                    is_named = labels.relation[one.root] != "pobj" and is_named  # not the subject
                if is_apposed or is_named or between in ([",", "or"], ["("]):
                    yield one, other
