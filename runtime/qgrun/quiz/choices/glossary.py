"""Our glossary: sets of terms that pupils confuse, each with a definition.

It supplies wrong choices, and at most one noun of a question or a right answer.
glossary_sets/README.md gives the format.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import takewhile
from pathlib import Path

from qgrun.quiz.choices.kinds import Member, member_of, name_key
from qgrun.quiz.choices.sorts import only_sort
from qgrun.quiz.choices.vectors import WordVectors
from qgrun.quiz.extents import PARTITIVES
from qgrun.quiz.phrases import Phrase
from qgrun.quiz.sentences import Sentences
from qgrun.quiz.words import FUNCTION_WORDS, roots_of, singular, stems_of, words_of

FOLDER = Path(__file__).with_name("glossary_sets")

_NEAR = 40  # sentences on either side that show the topic
_AS_LIKELY = 0.3  # the evidence that a set may lack, beside the likeliest
_TELLING = 3  # shared words that show two definitions to agree
_SAME_SENSE = 0.63  # the least evidence that the input uses a term as a set does


@dataclass(frozen=True, slots=True)
class Headword:
    member: Member
    definitions: tuple[str, ...]  # cut short, and whole; an adjective has none

    @property
    def keys(self) -> set[str]:
        return set(map(singular, self.member.names))

    @property
    def noun(self) -> str:
        return _opening_noun(self.definitions[0]) if self.definitions else ""

    @property
    def names(self) -> frozenset[str]:
        """The stems of the places, peoples and the like that its definition names."""
        return stems_of(" ".join(re.findall(r"\b[A-Z][a-z]+", " ".join(self.definitions[-1:]))))


@dataclass(frozen=True, slots=True)
class Listing:
    """What the glossary has on one of the input's terms. All are empty if it has nothing."""

    definitions: tuple[str, ...] = ()
    mates: tuple[Headword, ...] = ()  # the terms that it is confused with
    foreign: tuple[Headword, ...] = ()  # those of them that belong to another place or people

    @property
    def noun(self) -> str:
        """What sort of thing it says the term is, if that is a plain one."""
        noun = _opening_noun(self.definitions[0]) if self.definitions else ""
        return noun if only_sort(noun) and noun not in PARTITIVES else ""

    def agreement(self, text: str, vectors: WordVectors) -> float | None:
        """From 0 to about 1: how far the text says of the term what the glossary does."""
        if not self.definitions:
            return None
        stems, ours = roots_of(stems_of(text)), " ".join(self.definitions)
        shared = min(len(stems & roots_of(stems_of(ours))), _TELLING) / _TELLING
        return (shared + float(vectors.of_text(text) @ vectors.of_text(ours))) / 2


def _opening_noun(definition: str) -> str:
    """ "Vessel", in "a wide vessel leading to the heart"."""
    first, *rest = words_of(re.sub(r"^(?:an?|the) |(?<=\w\w\w\w\w), .*", "", definition))
    run = takewhile(lambda x: x not in FUNCTION_WORDS and not x.endswith(("ing", "ed")), rest)
    return [first, *run][-1]


def key_of(term: str) -> str:
    """The same in either number, and without an abbreviation in brackets."""
    return singular(name_key(re.sub(r" \(.*", "", term)))


def listing_of(term: Phrase, sentences: Sentences, vectors: WordVectors) -> Listing:
    """From each set that has the term in the input's sense."""
    key, senses = key_of(term.text), []
    for lines in _sets_by_term().get(key, ()):
        headwords = headwords_of(lines)
        own = next(x for x in headwords if key in x.keys)
        others = [x for x in headwords if x is not own]
        senses.append((_evidence(term, own, others, sentences, vectors), own, others))
    least = max([_SAME_SENSE, *(found - _AS_LIKELY for found, *_ in senses)])
    meant = [(own, others) for found, own, others in senses if found >= least]
    mates = {min(x.keys): x for _, others in meant for x in others if key not in x.keys}
    foreign = tuple(x for x in mates.values() if not all(sentences.holding([y]) for y in x.names))
    return Listing(
        tuple(x for own, _ in meant for x in own.definitions[-1:]), tuple(mates.values()), foreign
    )


def _evidence(
    term: Phrase, own: Headword, others: list[Headword], sentences: Sentences, vectors: WordVectors
) -> float:
    """The text around must be on the set's topic, or say of the term what the set does. A long or
    rare term needs less, since it seldom has two senses."""
    number = term.sentence.number
    near = frozenset[str]().union(
        *(x.stems for x in sentences.all[max(number - _NEAR, 0) : number + _NEAR])
    )
    named = sum(stems_of(x.member.text) <= near for x in others) / len(others)
    found = 0.3 * named + 0.2 * (len(term.span) > 1 or vectors.is_rare(term.head))
    if not own.definitions:
        return 2 * found + 0.5 * term.is_adjective
    told = " ".join(x.text for x in sentences.around(term.sentence))
    ours, theirs = (
        vectors.mean(x for x in words_of(text) if x not in FUNCTION_WORDS and not term.is_in(x))
        for text in (own.definitions[-1], told)
    )
    stems = stems_of(own.definitions[-1]) - term.stems
    topic = stems_of(" ".join(x.definitions[-1] for x in others)) | stems
    found += 0.3 * (len(stems & stems_of(told)) + len(stems & near)) / len(stems)
    return found + 0.4 * float(ours @ theirs) + 0.6 * len(topic & near) / len(topic)


def sets() -> Iterator[str]:
    """Each has a line for each of its terms."""
    for path in sorted(FOLDER.glob("*.txt")):
        for block in path.read_text(encoding="utf-8").strip().split("\n\n"):
            yield block.partition("\n")[2]


@lru_cache(maxsize=1024)
def headwords_of(lines: str) -> list[Headword]:
    found = []
    for line in lines.splitlines():
        names, _, definition = line.partition(": ")
        short, _, rest = definition.partition("|")
        found.append(Headword(member_of(names), (short, short + rest) if definition else ()))
    return found


@cache
def _sets_by_term() -> dict[str, list[str]]:
    found = defaultdict(list)
    for lines in sets():
        names = (x for line in lines.splitlines() for x in line.partition(": ")[0].split("/"))
        for key in {singular(name_key(name)) for name in names}:
            found[key].append(lines)
    return dict(found)
