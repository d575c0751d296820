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
_PLURALS = (
    ("(nucle|ol|ul|ch)us", r"\1i"),
    ("(?<=[rl]i)(?:um|on)", "a"),
    ("(?<=s)is", "es"),
    ("(?<=[^aeiou])y", "ies"),
    ("(?<=lea|hal)f", "ves"),
    ("(?<!hu)man", "men"),
    ("(s|x|(?<!ma|ar)ch|sh|[dn]o)", r"\1es"),
)


def words_of(text: str) -> list[str]:
    """In lower case, with no accents."""
    letters = unicodedata.normalize("NFKD", text.casefold())
    return re.findall(r"\d+(?:[.,]\d+)*|[^\W_]+", re.sub("[\u0300-\u036f]", "", letters))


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


def plural(noun: str) -> str:
    """Of the last word."""
    for ending, replacement in _PLURALS:
        if re.search(f"{ending}$", noun):
            return re.sub(f"{ending}$", replacement, noun)
    return noun + "s"


def indefinite(text: str) -> str:
    """The article that goes before it."""
    return "an" if re.match(r"(?!eu|uni|use|one\b)[aeiou]|hour|hon|heir", text, re.I) else "a"


def capitalised(text: str) -> str:
    return text[0].upper() + text[1:]
