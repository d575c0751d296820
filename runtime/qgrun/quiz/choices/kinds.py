"""Our lists of things of one kind, and which of them a phrase is on."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from pathlib import Path

from qgrun.quiz.words import plural, singular, words_of
from qgrun.text.analysis.tokens import ARTICLES


@dataclass(frozen=True, slots=True)
class Member:
    text: str
    article: str
    names: frozenset[str]  # as `name_key` gives them

    @property
    def is_plural(self) -> bool:
        head = self.text.partition(" of ")[0]
        return self.article not in ("a", "an") and singular(head) != head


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
    def words(self) -> list[str]:
        return [word for member in self.members for word in words_of(member.text)]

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
            kinds.append(Kind(tuple(labels.split()), tuple(map(member_of, members.split(", ")))))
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


def member_of(entry: str) -> Member:
    names = entry.split("/")
    article, _, text = names[0].partition(" ")
    if article not in ARTICLES:
        article, text = "", names[0]
    return Member(text, article, frozenset(map(name_key, names)))
