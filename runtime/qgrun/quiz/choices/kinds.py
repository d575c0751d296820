"""What sort of thing a phrase names: a member of one of our lists, or of a broad class."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from pathlib import Path

import numpy as np

from qgrun.quiz.choices.vectors import Vector, WordVectors
from qgrun.quiz.words import plural, words_of
from qgrun.text.analysis.tokens import ARTICLES

# A noun belongs to the class whose examples its vector is nearest to.
_CLASSES = {
    "person": "worker farmer soldier scientist king merchant teacher doctors citizens owners",
    "group": "government army company council church parliament bank union court",
    "creature": "animal bird insect fish tree plant bacteria species mammals",
    "substance": "liquid gas acid metal salt sand oil protein chemical mineral sugar",
    "anatomy": "organ muscle tissue nerve bone cell membrane artery gland",
    "device": "machine tool engine pump wire wheel instrument weapon lens circuit",
    "structure": "building bridge wall road tower canal tunnel temple ship",
    "place": "valley mountain river coast region island ocean town desert forest",
    "process": "process formation removal reaction growth movement absorption conversion",
    "event": "war battle revolution election storm earthquake famine crisis",
    "quantity": "temperature speed pressure size amount rate density price cost",
    "disease": "disease infection fever illness cancer injury",
    "idea": "theory principle belief law freedom doctrine science philosophy",
    "writing": "book letter poem document map painting song record",
    "method": "method practice strategy policy system technique right power",
    "money": "money tax income debt goods trade wages",
}
TANGIBLE = ("creature", "substance", "anatomy", "device", "structure", "place")


@dataclass(frozen=True, slots=True)
class Member:
    text: str
    article: str
    names: frozenset[str]  # as `name_key` gives them


@dataclass(frozen=True, eq=False)
class Kind:
    labels: tuple[str, ...]
    members: tuple[Member, ...]

    @property
    def is_of_people(self) -> bool:
        return self.labels[0] == "person"

    @property
    def is_of_names(self) -> bool:
        return self.members[0].text[0].isupper()

    @cached_property
    def plurals(self) -> tuple[Member, ...]:
        counted = (member for member in self.members if member.article in ("a", "an"))
        return tuple(Member(plural(x.text), "", frozenset(map(plural, x.names))) for x in counted)

    def like(self, text: str) -> tuple[Member, ...]:
        """Its members, in the plural if `text` is a member's plural."""
        is_plural = any(name_key(text) in member.names for member in self.plurals)
        return self.plurals if is_plural else self.members


@lru_cache(maxsize=8192)
def name_key(text: str) -> str:
    words = words_of(text)
    return " ".join(words[1:] if len(words) > 1 and words[0] in ARTICLES else words)


@cache
def all_kinds() -> list[Kind]:
    kinds = []
    for line in Path(__file__).with_name("kinds.txt").read_text(encoding="utf-8").splitlines():
        if line and not line.startswith("#"):
            labels, members = line.split(": ")
            kinds.append(Kind(tuple(labels.split()), tuple(map(_member, members.split(", ")))))
    return kinds


def kinds_of(text: str) -> list[Kind]:
    """Capitals count, so that mercury is no planet."""
    listed = _by_name().get(name_key(text), [])
    return [kind for kind in listed if not kind.is_of_names or not text.islower()]


def is_famous_surname(word: str) -> bool:
    return word in _surnames()


def kinds_called(label: str) -> list[Kind]:
    return [kind for kind in all_kinds() if label in kind.labels and not kind.is_of_people]


@cache
def _by_name() -> dict[str, list[Kind]]:
    found = defaultdict(list)
    for kind in all_kinds():
        for name in {name for member in (*kind.members, *kind.plurals) for name in member.names}:
            found[name].append(kind)
    return dict(found)


@cache
def _surnames() -> frozenset[str]:
    people = (member for kind in all_kinds() if kind.is_of_people for member in kind.members)
    return frozenset(person.text.lower().rpartition(" ")[2] for person in people)


def _member(entry: str) -> Member:
    names = entry.split("/")
    article, _, text = names[0].partition(" ")
    if article not in ARTICLES:
        article, text = "", names[0]
    return Member(text, article, frozenset(map(name_key, names)))


class Classes:
    def __init__(self, vectors: WordVectors) -> None:
        self._centres = np.stack([vectors.mean(words.split()) for words in _CLASSES.values()])

    def of(self, meaning: Vector) -> str | None:
        return list(_CLASSES)[int(np.argmax(self._centres @ meaning))] if meaning.any() else None
