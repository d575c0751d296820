"""How well one of the input's phrases would serve as a wrong choice for another, from 0 to 1."""

from qgrun.quiz.choices.kinds import Kind, kinds_of
from qgrun.quiz.choices.pool import Entry
from qgrun.quiz.phrases import Phrase
from qgrun.quiz.wording import is_landmark
from qgrun.quiz.words import words_of
from qgrun.text.analysis.candidates import PRONOUNS

_SYNONYMS = 0.72  # the cosine above which two phrases may mean the same


def fit_of(answer: Entry, other: Entry, kind: Kind | None) -> float:
    """`kind` is the list that the answer belongs to."""
    if answer.phrase.form == "name":
        return _name_fit(answer, other, kind)
    return _clause_fit(answer, other)


def _name_fit(answer: Entry, other: Entry, kind: Kind | None) -> float:
    ours, theirs = answer.phrase, other.phrase
    if kind and kind.is_of_people:
        is_as_full = len(theirs.span) > 1 or len(ours.span) == 1
        if _is_monarch(theirs) and not _is_monarch(ours):
            return 0
        acts = theirs.sentence.labels.relation[theirs.root] != "pobj"
        is_peer = acts and (is_landmark(theirs) or not is_landmark(ours))
        return (0.95 if is_peer else 0.85) if other.is_person and is_as_full else 0
    if kind:
        return 0.95 if any(x.labels[0] == kind.labels[0] for x in kinds_of(theirs.text)) else 0
    if ours.head == theirs.head:
        return 1
    if bool(ours.article) != bool(theirs.article) or kinds_of(theirs.text) or other.is_person:
        return 0
    likeness = float(answer.meaning @ other.meaning)
    if ours.is_plural != theirs.is_plural:
        return 0
    return 0.4 + likeness / 2 if answer.entity == other.entity != "" else 0


def _is_monarch(person: Phrase) -> bool:
    return not person.head.strip("ivx")


def _clause_fit(answer: Entry, other: Entry) -> float:
    """A pronoun from another sentence would point at nothing."""
    ours, theirs = (set(words_of(x.phrase.text)) for x in (answer, other))
    likeness = float(answer.meaning @ other.meaning)
    if not theirs & PRONOUNS <= ours or likeness > _SYNONYMS:
        return 0
    return 0.4 + likeness / 2
