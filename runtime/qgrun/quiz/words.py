"""Comparing texts by the words that carry their meaning."""

import re
import unicodedata
from functools import lru_cache

from qgrun.text.analysis.tokens import word_set

FUNCTION_WORDS = word_set(
    "a an the this that these those some any each every all both no not nor other another such "
    "own same i we you he she it they me us him her them my our your his its their itself "
    "themselves what which who whom whose when where why how is are was were be been being am do "
    "does did have has had can could may might must shall should will would and or but if than "
    "then so because while although though as of in on at by for to from with without into onto "
    "over under up down out off about around through between among during before after since "
    "until upon within across along against toward towards there also only very more most much "
    "many often usually sometimes now still just s t"
)
_UNCOUNTED = word_set(
    "equipment machinery software information knowledge evidence research advice behaviour "
    "behavior damage support help money wealth land waste water energy heat discomfort"
)
_ROOT_LETTERS = 6
_PREFIX = re.compile("co[mn]|inter|trans|pr[eo]|dis|sub")
_SUFFIX = re.compile("(?:ion|ent|ant|[ae]nc|it|ity|ical?|er|or|al|ic|at|ur|iv|ism|ar|ary|ory)$")
_PLURALS = (
    ("(species|series|corps)", r"\1"),
    ("(nucle|ol|ul|ch)us", r"\1i"),
    ("(?<=[rl]i)um|(?<=[de]ri)on", "a"),
    ("(?<=s)is", "es"),
    ("(?<=[^aeiou])y", "ies"),
    ("(?<=lea|hal|hel)f", "ves"),
    ("(?<!hu)man", "men"),
    ("(s|x|(?<!ma|ar)ch|sh|[dng]o)", r"\1es"),
)
_SINGULARS = (
    (
        "(species|series|goods|savings|rickets|measles|mumps|diabetes|rabies|\\blens|\\bgas|ics"
        "|corps|bias|alias|atlas|canvas|[siu]s)",
        r"\1",
    ),
    ("(?<=..)ies", "y"),
    ("(?<=lea|hal|hel)ves", "f"),
    ("(ss|x|ch|sh|[bcdgt]o|[cm]ano|ero)es", r"\1"),
    ("(?<=..)s", ""),
)


@lru_cache(maxsize=8192)
def words_of(text: str) -> tuple[str, ...]:
    """In lower case, with no accents."""
    letters = unicodedata.normalize("NFKD", text.casefold())
    return tuple(re.findall(r"\d+(?:[.,]\d+)*|[^\W_]+", re.sub("[\u0300-\u036f]", "", letters)))


@lru_cache(maxsize=8192)
def stems_of(text: str) -> frozenset[str]:
    return frozenset(stem(word) for word in words_of(text) if word not in FUNCTION_WORDS)


@lru_cache(maxsize=32768)
def stem(word: str) -> str:
    """One form for a word's plural and its regular tenses. It need not be a word itself."""
    word = re.sub(r"(?<=..)(?:ies|ied)$", "y", word)
    word = re.sub(r"(?<=..[^sui])s$", "", word)
    word = re.sub(r"(?<=...)(?:ing|ed|e)$", "", word)
    return re.sub(r"(?<=..)([^\W\d])\1$", r"\1", word)


def roots_of(stems: frozenset[str]) -> set[str]:
    """One for "diffusion" and "diffuses"."""
    return {x[:_ROOT_LETTERS] for x in stems}


def alike(one: frozenset[str], other: frozenset[str], share: float) -> bool:
    """Whether they have at least that share of their stems in common."""
    return len(one & other) >= share * len(one | other)


def hints_at(term: str, stems: frozenset[str]) -> bool:
    """Whether a word of the term is plainly akin to one of `stems`, as "liquefaction" is to
    "liquid" and "longship" to "warship"."""
    return any(
        own[:4] == other[:4] or (own[-4:] == other[-4:] and not _SUFFIX.search(own))
        for own in stems_of(term)
        for other in stems
        if min(len(own), len(other)) >= 4 and not (own != other and _PREFIX.match(own))
    )


@lru_cache(maxsize=8192)
def plural(noun: str) -> str:
    """Of the last word."""
    for ending, replacement in _PLURALS:
        if re.search(f"{ending}$", noun):
            return re.sub(f"{ending}$", replacement, noun)
    return noun + "s"


@lru_cache(maxsize=8192)
def singular(noun: str) -> str:
    """Of the last word, if it has a regular plural's ending."""
    for ending, replacement in _SINGULARS:
        if re.search(f"{ending}$", noun):
            return re.sub(f"{ending}$", replacement, noun)
    return noun


def indefinite(text: str) -> str:
    """The article that goes before it."""
    return "an" if re.match(r"(?!eu|uni|use|one\b)[aeiou]|hour|hon|heir", text, re.I) else "a"


def with_article(noun: str) -> str:
    return f"{indefinite(noun)} {noun}"


def pointed_at(noun: str) -> str:
    """What may stand for "this" and the noun phrase: "a fall in price", "the bending of light"."""
    head = noun.partition(" of ")[0].rpartition(" ")[2]
    if head in _UNCOUNTED:
        return noun
    return f"the {noun}" if head.endswith("ing") else with_article(noun)


def capitalised(text: str) -> str:
    return text[0].upper() + text[1:]
