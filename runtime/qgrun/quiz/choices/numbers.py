"""Wrong numbers and dates, written as the right one is."""

import random
import re
from collections.abc import Callable, Iterator
from decimal import Decimal
from itertools import islice

from qgrun.quiz.items import CHOICES

_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_CARDINALS = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen "
    "sixteen seventeen eighteen nineteen"
)
_ORDINALS = (
    "zeroth first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth "
    "thirteenth fourteenth fifteenth sixteenth seventeenth eighteenth nineteenth twentieth"
)
_SMALL, _ORDINAL_WORDS = _CARDINALS.split(), _ORDINALS.split()
_CARDINAL_WORDS = _SMALL + [
    f"{ten}-{_SMALL[n]}" if n else ten for ten in _TENS.split() for n in range(10)
]
_SPELLED = "|".join(sorted(_CARDINAL_WORDS + _ORDINAL_WORDS, key=len, reverse=True))
_NUMBER = re.compile(
    rf"(?<![\w.,])(?:(?:\d{{1,3}}(?:,\d{{3}}){{1,4}}|\d{{1,12}})(?:\.\d{{1,6}})?(?![.,]?\d)"
    rf"(?:(?:st|nd|rd|th)\b)?|(?:{_SPELLED})\b)",
    re.I,
)
_MONTH = re.compile(r"(?:uary|March|April|May|June|July|August|(?:em|o)ber)\b")
_ERA = re.compile(r"\b(?:B\.?C\.?E?|A\.?D|C\.?E)\b")
_FRACTION = re.compile(r"\b(?:half|thirds?|quarters?|fifths?|tenths?)\b(?! century)|\d[/:]\d")
_LAST_YEAR = 2025  # wrong dates for a past event stay in the past

Ladder = Callable[[int], Iterator[int]]  # the neighbours in one direction, -1 or 1, nearest first


def wrong_numbers(text: str, chance: random.Random, is_year: bool = False) -> list[str]:
    """Three neighbours of the number in `text`, or none. The right one's rank among the four is
    drawn first, so that neither the middle nor an end is a good guess."""
    found = list(_NUMBER.finditer(text))
    if not found or _FRACTION.search(text):
        return []
    years = [match for match in found if _is_year(match, text) or (is_year and match[0] == text)]
    changed = years or found
    if len(changed) > 2 or (len(changed) == 2 and not _is_range(text, *changed)):
        return []
    places = max(len(match[0].partition(".")[2]) for match in changed)
    values = [int(_value(match[0]).scaleb(places)) for match in changed]
    ladder = _year_ladder(values, text, chance) if years else _ladder(values, places, text, chance)
    below, above = (list(islice(ladder(way), CHOICES - 1)) for way in (-1, 1))
    ranks = [n for n in range(CHOICES) if n <= len(below) and CHOICES - 1 - n <= len(above)]
    if not ranks:
        return []
    rank = chance.choice(ranks)

    def written(first: int) -> str:
        result = text
        for match, value in reversed(list(zip(changed, values, strict=True))):
            number = _like(match[0], Decimal(value + first - values[0]).scaleb(-places))
            result = result[: match.start()] + number + result[match.end() :]
        return result

    return [written(value) for value in below[:rank] + above[: CHOICES - 1 - rank]]


def _is_year(match: re.Match[str], text: str) -> bool:
    if not match[0].isdigit():
        return False
    has_unit = re.match(r" ?(?!and |to |s\b)[a-z%°]", text[match.end() :])
    is_money = re.search("[$£€¥]", text)
    return bool(_ERA.search(text)) or (1000 <= int(match[0]) <= 2100 and not (has_unit or is_money))


def _is_range(text: str, first: re.Match[str], last: re.Match[str]) -> bool:
    is_joined = text[first.end() : last.start()].strip() in ("to", "and", "or", "-", "–")
    return is_joined and _value(first[0]) < _value(last[0])


def _value(number: str) -> Decimal:
    for words in (_CARDINAL_WORDS, _ORDINAL_WORDS):
        if number.lower() in words:
            return Decimal(words.index(number.lower()))
    return Decimal(re.sub(r"[^\d.]", "", number))


def _year_ladder(years: list[int], text: str, chance: random.Random) -> Ladder:
    """Steps are wider in the distant past, and round years have round neighbours."""
    is_ancient = bool(_ERA.search(text)) or years[0] < 1500
    grain = 10 if years[0] % 10 == 0 else 1
    if years[0] % 100 == 0 and (is_ancient or text.endswith("00s")):
        grain = 100
    least, most = (11, 37) if is_ancient else (3, 11)
    if _MONTH.search(text):  # so exact a date comes from a close account of a few years
        grain, least, most = 1, 1, 2
    span = years[-1] - years[0]
    latest = _LAST_YEAR - span if years[-1] <= _LAST_YEAR and "B" not in text else 10**6

    def ladder(way: int) -> Iterator[int]:
        year = years[0]
        while True:
            year += way * (span + (grain if grain > 10 else chance.randint(least, most)))
            year += way * (-way * year % grain)
            if not 0 < year <= latest:
                return
            yield year

    return ladder


def _ladder(values: list[int], places: int, text: str, chance: random.Random) -> Ladder:
    """Neighbours are as round as the number, and far enough that "about" fits only one."""
    value, span = values[0], values[-1] - values[0]
    grain = 10 ** (len(str(value)) - len(str(value).rstrip("0"))) if value else 1
    if value <= 2 * grain and grain > 1:
        grain //= 2 if value == 2 * grain else 5
    is_share = bool(re.search(r"%|per ?cent", text)) and values[-1] <= 100 * 10**places
    is_ordinal = any(re.search(r"(?:st|nd|rd|th)$", x, re.I) for x in _NUMBER.findall(text))
    is_day = bool(_MONTH.search(text))
    is_bare = _NUMBER.fullmatch(text) or is_share or is_ordinal or is_day or places
    lowest, highest = (1 if is_bare else 2), 10**15
    if value == 1 and not is_bare and not text.endswith("illion"):
        highest = 0  # "one day" has no neighbours in the singular
    elif is_share:
        highest = 99 * 10**places - span
    elif is_day or is_ordinal:
        highest = 28 if is_day else len(_ORDINAL_WORDS) - 1
        if not is_day and re.search(r"\d", text):
            highest += value
    elif not re.search(r"\d", text):
        highest = len(_CARDINAL_WORDS) - 1 - span

    def ladder(way: int) -> Iterator[int]:
        number = value
        while True:
            ratio = chance.uniform(1.25, 1.6) ** way
            step = abs(number * ratio - number)
            if is_share:
                step = min(step, chance.uniform(9, 18) * 10**places)
            step = 1 if is_ordinal and not is_day else step
            number += way * (span + grain * max(round(step / grain), 1))
            if not lowest <= number <= highest:
                return
            yield number

    return ladder


def _like(model: str, value: Decimal) -> str:
    """`value` in the spelling of the number `model`."""
    for words in (_CARDINAL_WORDS, _ORDINAL_WORDS):
        if model.lower() in words and value < len(words):
            word = words[int(value)]
            return word.capitalize() if model[0].isupper() else word
    if model[-1].isalpha():
        last = 0 if value % 100 in (11, 12, 13) else int(value % 10)
        return f"{value}" + {1: "st", 2: "nd", 3: "rd"}.get(last, "th")
    is_grouped = "," in model or (len(model) < 4 and value > 9999)
    return f"{value:,f}" if is_grouped else f"{value:f}"
