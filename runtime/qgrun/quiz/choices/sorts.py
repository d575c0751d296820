"""What sort of thing a noun names, and how well one sort passes for another."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable
from functools import cache, lru_cache
from pathlib import Path

import numpy as np

from qgrun.quiz.choices.vectors import Vector, WordVectors
from qgrun.quiz.words import singular

Sort = Vector  # how likely each line of sorts.txt is; all zero if nothing is known

_TANGIBLE = "creature anatomy substance device building place"
_PEOPLE = "person group"
_AKIN = {
    0.85: "process/method quantity/quality idea/system method/system",
    0.7: "process/event idea/method writing/sign event/period building/place "
    "process/quality group/system quality/idea anatomy/creature",
    0.55: "person/group anatomy/substance device/building money/quantity process/disease "
    "quality/disease device/sign idea/writing money/method sign/system "
    "person/creature device/system event/disease",
}
_BOTH_ABSTRACT, _BOTH_TANGIBLE, _UNKNOWN = 0.5, 0.25, 0.4
_ENDINGS = {
    "disease": "itis|a?emia|osis|phobia|pathy|lepsy|somnia",
    "process": "[ts]ion|sis|ing|[ae]nce|ment",
    "idea": "ism|ology|sophy",
    "system": "cracy|archy",
    "quality": "ity|ness|[ae]ncy",
    "person": "ist|ian|[^e]er|(?<!ac)[ta]or",
    "device": "meter|scope|graph|phone",
    "substance": "[ao]se|[^aeiou]ine?|[iy]de|gen|ium|ol",
    "anatomy": "cyte|some|plast",
    "creature": "vore|troph|pod",
}
_NEIGHBOURS = 5
_LIKELY = 0.15
_GUESS = 0.6  # the weight of a noun that is not listed, beside one that is


@cache
def _nouns() -> dict[str, list[str]]:
    lines = Path(__file__).with_name("sorts.txt").read_text(encoding="utf-8").splitlines()
    pairs = (line.split(": ") for line in lines if line and not line.startswith("#"))
    return {name: nouns.split() for name, nouns in pairs}


@cache
def _kinships() -> Vector:
    names = list(_nouns())
    is_tangible = np.isin(names, _TANGIBLE.split())
    is_abstract = ~is_tangible & ~np.isin(names, _PEOPLE.split())
    table = _BOTH_ABSTRACT * np.outer(is_abstract, is_abstract)
    table += _BOTH_TANGIBLE * np.outer(is_tangible, is_tangible)
    for worth, pairs in _AKIN.items():
        for pair in pairs.split():
            one, other = map(names.index, pair.split("/"))
            table[one, other] = table[other, one] = worth
    np.fill_diagonal(table, 1)
    return table.astype(np.float32)


def kinship(one: Sort, other: Sort) -> float:
    """1 for two things of one sort, and 0 if anybody could tell which of them a question wants."""
    if not (one.any() and other.any()):
        return _UNKNOWN
    ours = one @ _kinships()
    return float(ours @ other) / math.sqrt((ours @ one) * (other @ _kinships() @ other))


@lru_cache(maxsize=8192)
def _sorts_of(noun: str) -> list[str]:
    one = singular(noun)
    return [name for name, nouns in _nouns().items() if one in nouns]


def is_of_sort(noun: str, name: str) -> bool:
    """Whether sorts.txt says so."""
    return name in _sorts_of(noun)


def is_tangible(noun: str) -> bool:
    return any(name in f"{_TANGIBLE} person".split() for name in _sorts_of(noun))


def only_sort(noun: str) -> str:
    """Nothing, unless sorts.txt has it on just one line."""
    names = _sorts_of(noun)
    return names[0] if len(names) == 1 else ""


def sort_names() -> list[str]:
    return list(_nouns())


def sort_name(sort: Sort) -> str | None:
    return list(_nouns())[int(sort.argmax())] if sort.any() else None


class Sorts:
    def __init__(self, vectors: WordVectors) -> None:
        self._vectors = vectors
        self._listed: dict[str, Sort] = defaultdict(self._nothing)
        for place, nouns in enumerate(_nouns().values()):
            for noun in nouns:
                self._listed[noun][place] = 1
        self._sorts = np.stack([x / x.sum() for x in self._listed.values()])
        self._meanings = vectors.each(list(self._listed))
        self._of_noun = cache(self._guess)

    def of(self, head: str, called: Iterable[str] = ()) -> Sort:
        """`called` has the nouns that are applied to the thing, which say more than its name. Of
        a noun's senses, those that the others share count most."""
        found = [self._of_noun(head), *(2 * self._of_noun(noun) for noun in called)]
        weights = np.sum(found, axis=0) ** 2
        return np.asarray(weights / max(weights.sum(), 1e-6), np.float32)

    def likely(self, noun: str) -> list[str]:
        """The names of the sorts that it may well be of."""
        sort = self._of_noun(noun)
        return [name for name, x in zip(_nouns(), sort.tolist(), strict=True) if x > _LIKELY]

    def is_unfamiliar(self, noun: str) -> bool:
        """Whether only a reader knows what sort of thing it names."""
        return self._vectors.is_rare(noun) and not _sorts_of(noun)

    def _guess(self, noun: str) -> Sort:
        for form in (noun, singular(noun)):
            if form in self._listed:
                return np.asarray(self._listed[form] / self._listed[form].sum(), np.float32)
        sort = self._nothing()
        for name, ending in _ENDINGS.items():
            sort[list(_nouns()).index(name)] = bool(re.search(f"...(?:{ending})$", singular(noun)))
        if (meaning := self._vectors.mean([noun])).any():
            nearest = np.argsort(self._meanings @ meaning)[-_NEIGHBOURS:]
            near = 1.5 * self._sorts[nearest].mean(0)
            near[list(_nouns()).index("person")] *= 0.3  # "census" is near "citizen" too
            sort += near
        return np.asarray(_GUESS * sort / max(sort.sum(), 1), np.float32)

    @staticmethod
    def _nothing() -> Sort:
        return np.zeros(len(_nouns()), np.float32)
