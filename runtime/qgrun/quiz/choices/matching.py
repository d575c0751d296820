"""Making four choices look alike, so that their form does not betray the right one."""

from dataclasses import dataclass, field

from qgrun.quiz.phrases import Phrase
from qgrun.quiz.words import capitalised, hints_at, stems_of

_LENGTH_TELL = 1.4  # how much longer or shorter than all the others an answer may be
_UNSEEN_LENGTH = 4  # and by how many characters more, which matters only among single words


@dataclass(frozen=True, slots=True)
class Choices:
    answer: str  # as the context has it, perhaps with fewer of its opening words
    wrong: list[str]
    fit: float  # 1 is as good as a teacher's own
    measures: dict[str, float] = field(default_factory=dict)  # what else the ranking weighs


@dataclass(frozen=True, slots=True)
class Offer:
    text: str
    article: str
    fit: float
    kinship: float = 1  # of its sort and the answer's
    is_term: bool = False  # of the input
    is_mate: bool = False  # of the answer, in our glossary


def stands_out(right: str, wrong: list[str]) -> bool:
    """By its length."""
    shortest, longest = min(map(len, wrong)), max(map(len, wrong))
    slack = _UNSEEN_LENGTH * (len(right.split()) < 3)
    return not shortest / _LENGTH_TELL - slack <= len(right) <= longest * _LENGTH_TELL + slack


def opened(answer: Phrase) -> str:
    """The answer with its article and its preposition."""
    before = bool(answer.article) + bool(answer.preposition)
    return answer.sentence.text_of(range(answer.span.start - before, answer.span.stop))


def matched(
    answer: Phrase, chosen: list[Offer], asked: frozenset[str], bare: bool
) -> Choices | None:
    """Give the four one opening, or none if `bare`, and one case. None if the answer would still
    stand out."""
    echoed = answer.stems & asked
    unechoing = sum(not echoed <= stems_of(offer.text) for offer in chosen)
    if unechoing > (len(chosen) - 1) * answer.is_term:
        return None
    articles = {x.removesuffix("n") for x in (answer.article, *(y.article for y in chosen))}
    with_opening = not bare and (not answer.article or len(articles) == 1)
    right, wrong = opened(answer) if with_opening else answer.text, []
    for offer in chosen:
        words = [offer.text]
        if offer.article and with_opening and (answer.article or answer.preposition):
            words.insert(0, offer.article)
        if answer.preposition and with_opening:
            words.insert(0, answer.preposition)
        text = " ".join(words)
        is_capital = right[0].isupper() and not right[1:2].isupper()
        wrong.append(capitalised(text) if is_capital else text)
    sizes = {len(text.split()) for text in wrong}
    if stands_out(right, wrong) or (right[0].islower() and all(x[0].isupper() for x in wrong)):
        return None
    if right.isupper() and not any(text.isupper() for text in wrong):
        return None
    is_odd = len(sizes) == 1 and len(right.split()) not in sizes
    is_hinted = hints_at(answer.text, asked) and not any(hints_at(x, asked) for x in wrong)
    fits = [min(offer.fit, 1) for offer in chosen]
    fit = (min(fits) + sum(fits) / len(fits)) / 2
    measures = {
        "least fit": min(fits),
        "least kinship": min(offer.kinship for offer in chosen),
        "kinship": sum(offer.kinship for offer in chosen) / len(chosen),
        "terms offered": sum(offer.is_term for offer in chosen) / len(chosen),
        "mates offered": sum(offer.is_mate for offer in chosen) / len(chosen),
        "alone in hinting": is_hinted,
        "unechoing": unechoing / 2,
    }
    return Choices(right, wrong, fit - 0.06 * (is_odd + unechoing) - 0.25 * is_hinted, measures)
