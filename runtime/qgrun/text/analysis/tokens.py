"""Tokens with offsets into the original string."""

import re
import unicodedata
from dataclasses import dataclass
from functools import lru_cache

ARTICLES = ("a", "an", "the")

# Combining marks, soft hyphens and the vowel signs of other scripts stay inside their word.
_MARKS = (
    "\u00ad\u0300-\u036f\u0591-\u05c7\u064b-\u065f\u0900-\u0eff"
    "\u1ab0-\u1aff\u1dc0-\u1dff\u20d0-\u20ff\ufe00-\ufe0f"
)
_INVISIBLE = "\x00-\x1f\x7f-\x9f\u00ad\u200b-\u200f\u202a-\u202e\u2060-\u2069\ufeff\ud800-\udfff"
_ABBREVIATIONS = (
    "Mr|Mrs|Ms|Dr|Prof|Rev|St|Mt|Ft|Jr|Sr|Gen|Col|Lt|Capt|Sgt|Gov|Sen|Rep|Inc|Ltd|Co|Corp|Bros"
    "|Jan|Feb|Aug|Sept|Oct|Nov|Dec|Ph\\.D|vs|v|c|ca|cf|approx"
)
_CLITIC = r"(?i:s|re|ve|ll|d|m)\b"
_LETTER = rf"[\w{_MARKS}]"

# Every repeat is bounded, so the scan is linear and an endless word is cut into pieces.
_TOKEN = re.compile(
    rf"""
      [a-z]{{2,64}}(?=[ ,])
    | (?:{_ABBREVIATIONS})\.(?!\w)
    | (?:[A-Za-z]\.){{2,8}}
    | [A-HJ-Z]\.(?=\s[A-Z])
    | (?:No|Op|Vol|pp?)\.(?=\s?\d)
    | \d{{1,20}}(?:[.,:]\d{{1,20}}){{1,8}}
    | (?i:do|does|did|is|are|was|were|has|have|had|could|would|should|ca|wo)(?=n['’]t\b)
    | n['’]t\b
    | (?<=\S)['’]{_CLITIC}
    | \w{_LETTER}{{0,63}}(?:(?:['’](?!{_CLITIC})|&){_LETTER}{{1,64}})?
    | \.{{2,3}} | -{{2,3}}
    | [^\s{_INVISIBLE}][\u0300-\u036f\ufe00-\ufe0f]{{0,4}}
    """,
    re.VERBOSE,
)
_PLAIN = str.maketrans("‘’‚‛′`´“”„‟«»‐‑−", "'''''''\"\"\"\"\"\"---", "\u00ad")


@dataclass(frozen=True, slots=True)
class Tokens:
    """`text[starts[i]:ends[i]] == spellings[i]`; `words[i]` is the form that models see."""

    spellings: list[str]
    words: list[str]
    starts: list[int]
    ends: list[int]

    def __len__(self) -> int:
        return len(self.words)

    def __getitem__(self, span: slice) -> "Tokens":
        return Tokens(self.spellings[span], self.words[span], self.starts[span], self.ends[span])

    def glued(self, index: int) -> bool:
        """Whether token `index` touches the one before it."""
        return index > 0 and self.starts[index] == self.ends[index - 1]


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


def tokenize(text: str) -> Tokens:
    matches = list(_TOKEN.finditer(text))
    spellings = [match[0] for match in matches]
    return Tokens(
        spellings,
        list(map(normal_form, spellings)),
        [match.start() for match in matches],
        [match.end() for match in matches],
    )
