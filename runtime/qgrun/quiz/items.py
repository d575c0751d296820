"""A quiz's questions, and where their right choices stand."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

CHOICES = 4
BLANK = "_____"


@dataclass(frozen=True, slots=True)
class QuizItem:
    """`choices` holds the answer; it is empty where the answer is typed."""

    question: str
    answer: str
    choices: tuple[str, ...] = ()
    feedback: str = ""  # the sentence that the answer comes from
    extra: dict[str, Any] = field(default_factory=dict)  # the other fields of its row

    def to_dict(self) -> dict[str, Any]:
        """The row of a quiz in JSON Lines."""
        row = self.extra | {"question": self.question, "answer": self.answer}
        if self.choices:
            row["choices"] = list(self.choices)
        return row | {"feedback": self.feedback}


def answer_places(seed: int) -> Iterator[int]:
    """Each place comes twice in every eight, so that no letter is a good guess."""
    chance = random.Random(seed)
    while True:
        yield from chance.sample(2 * list(range(CHOICES)), 2 * CHOICES)


def arranged(answer: str, wrong: Sequence[str], place: int) -> tuple[str, ...]:
    if not wrong:
        return ()
    place %= len(wrong) + 1
    return (*wrong[:place], answer, *wrong[place:])


def accepted(answer: str) -> list[str]:
    """What a pupil may type: the answer, with or without its article, with plain apostrophes."""
    article, _, rest = answer.partition(" ")
    forms = [answer, rest] if rest and article.lower() in ("a", "an", "the") else [answer]
    return list(dict.fromkeys([*forms, *(form.replace("’", "'") for form in forms)]))
