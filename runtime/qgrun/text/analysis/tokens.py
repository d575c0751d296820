"""Tokens with offsets into the original string."""

import unicodedata
from functools import lru_cache

from msgspec import Struct

from qgkernels.text import native_text
from qgrun.text.analysis.cleaning import HIDDEN, SWALLOWED
from qgrun.text.analysis.patterns import token_pattern

ARTICLES = ("a", "an", "the")

_NATIVE_CHARACTERS = 50_000  # the C++ would keep the GIL from other threads through a longer text
_PLAIN = str.maketrans("‘’‚‛′`´“”„‟«»‐‑−", "'''''''\"\"\"\"\"\"---", "\u00ad")


class Tokens(Struct, frozen=True):
    """Token `i` lies at `text[starts[i]:ends[i]]`; `words[i]` is the form that models see."""

    spellings: list[str]
    words: list[str]
    starts: list[int]
    ends: list[int]
    glue: list[bool]  # whether no space parts a token from the one before it
    version: int  # of the text features

    def __len__(self) -> int:
        return len(self.words)

    def __getitem__(self, span: slice) -> "Tokens":
        glue = self.glue[span]
        if glue:
            glue[0] = False
        columns = self.spellings[span], self.words[span], self.starts[span], self.ends[span]
        return Tokens(*columns, glue, self.version)


def word_set(words: str) -> frozenset[str]:
    return frozenset(words.split())


def plain_quotes(text: str) -> str:
    """Replace typographic quotes and hyphens by ASCII ones, and drop soft hyphens."""
    return text.translate(_PLAIN)


def composed(spelling: str) -> str:
    """With each accent joined to its letter, so that it is not taken for punctuation."""
    return unicodedata.normalize("NFC", spelling)


@lru_cache(maxsize=32768)
def normal_form(spelling: str) -> str:
    """One form for all the spellings that differ in case, quote style or composition."""
    return unicodedata.normalize("NFKC", plain_quotes(spelling)).lower()


def last_part(word: str) -> str:
    """What stands in for an unknown compound: "known" for "well-known"."""
    head, _, tail = word.rpartition("-")
    return tail if head.strip("-") and tail else word


def tokenize(text: str, version: int = 1) -> Tokens:
    """From version 2, `text` may have been through `clean`."""
    pattern = token_pattern(version)
    if (native := native_text()) and len(text) <= _NATIVE_CHARACTERS:
        spellings, words, starts, ends, glue = native.scan_tokens(text, pattern.search, normal_form)
        tokens = Tokens(spellings, words, starts, ends, glue, version)
    else:
        tokens = plain_scan(text, version)
    spellings = tokens.spellings
    if version > 1 and SWALLOWED in text:
        spellings[:] = [spelling.replace(SWALLOWED, "") for spelling in spellings]
    if version > 1 and HIDDEN in text:
        for i in range(1, len(tokens)):
            gap = text[tokens.ends[i - 1] : tokens.starts[i]]
            if gap.endswith(HIDDEN):  # "heart (Figure 2)." and "<b>heart</b>'s"
                has_space = gap.strip(HIDDEN) or _both_words(spellings, i)
                tokens.glue[i] = spellings[i] in ".,;:)" or not has_space
    return tokens


def plain_scan(text: str, version: int) -> Tokens:
    spans = [match.span() for match in token_pattern(version).finditer(text)]
    spellings = [text[start:end] for start, end in spans]
    starts, ends = [start for start, _ in spans], [end for _, end in spans]
    glue = [start == end for start, end in zip(starts, [-1, *ends], strict=False)]
    return Tokens(spellings, [normal_form(x) for x in spellings], starts, ends, glue, version)


def _both_words(spellings: list[str], i: int) -> bool:
    return spellings[i - 1][-1].isalnum() and spellings[i][0].isalnum()
