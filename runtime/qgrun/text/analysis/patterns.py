"""What a token is, in each version of the text features. A released pattern never changes.

Every repeat is bounded, so a scan is linear and an endless word is cut into pieces.
"""

import re
from functools import cache

from qgrun.text.analysis.cleaning import SENTENCE_OPENERS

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

_VERSION_1 = rf"""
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
    """

# A capital after one of these is a label, so a full stop after it ends the sentence.
_LABELLED = (
    *("vitamin", "hepatitis", "influenza", "type", "plan", "group", "class", "appendix", "phase"),
    *("grade", "point", "drive", "model", "option", "section", "part", "side", "zone", "level"),
    *("letter", "key", "protein", "axis", "degrees", "block", "row", "column", "gate"),
)
_AFTER_LABEL = "|".join(rf"(?<=\b(?i:{word})\ .)" for word in _LABELLED)
_NUMBER = r"\d{1,20}(?:[.,:/]\d{1,20}){0,8}"
_WORD = rf"\w{_LETTER}{{0,63}}(?:(?:['’](?!{_CLITIC})|&\u00ad{{0,9}}){_LETTER}{{1,64}})?"
_HYPHENATED = rf"(?:[-‐‑]{_LETTER}{{1,64}}(?:\.\d{{1,9}}){{0,3}}){{0,6}}"

# Whatever must be copied whole is one token: compounds, ranges, signed numbers and identifiers.
_VERSION_2 = rf"""
      [A-Za-z][a-z]{{1,64}}(?=[ ,])
    | (?:https?://|www\.)[^\s<>"{_INVISIBLE}]{{1,300}}(?<![.,;:!?)\]'])
    | [\w.+-]{{1,64}}@\w[\w-]{{0,63}}(?:\.\w{{1,63}}){{1,5}}
    | (?:{_ABBREVIATIONS}|Figs?|Eq|Dept|Ave|Ph\.D|al(?<=et\ al))\.(?!\w)
    | (?:[A-Za-z]\.){{2,8}}(?![a-z])
    | [A-HJ-Z](?=\.\s[A-Z])(?!{_AFTER_LABEL}|\.\s(?:{SENTENCE_OPENERS})\ )\.
    | (?:No|Op|Vol|pp?)\.(?=\s?\d)
    | °[CFK]\b
    | (?<![^\s(\["“\0])
      (?: (?:[-−–+±][$£€]?|[-−]?\.)(?=\d){_NUMBER}
        | --?[A-Za-z][\w-]{{0,63}}(?<!-)
        | (?:[~.]{{0,2}}/|[A-Z]:\\|\\)[\w.-]{{1,64}}(?:[/\\][\w.-]{{1,64}}){{0,12}}(?<!\.)/?
        | \*?\.[A-Za-z]\w{{0,63}}(?:\.\w{{1,63}}){{0,4}}
        | \$[A-Z_]{{2,64}}\b
      )
    | {_NUMBER}[–-]{_NUMBER}(?:-\d{{1,4}})?(?![^\W\d]|-\w)
    | \d{{1,20}}(?:[.,:/]\d{{1,20}}){{1,8}}{_HYPHENATED}
    | (?i:do|does|did|is|are|was|were|has|have|had|could|would|should|ca|wo)(?=n['’]t\b)
    | n['’]t\b
    | (?<=\S)['’]{_CLITIC}
    | [A-Z]\+\+ | [CF]\#
    | (?=\w{{1,64}}[.(:/\[])
      (?: [A-Za-z_]\w{{0,63}}(?:(?:\.(?![A-Z][a-z]{{0,20}}\b)|::)\w{{1,64}}){{1,8}}(?:\(\))?
        | \w{{1,64}}(?:\(\)|\[\w{{1,9}}\])
        | (?:[A-Z]{{1,8}}/\w{{1,20}}|(?!and/|his/|he/|him/)\w{{1,3}}/\w{{1,3}}\b)
          (?:/\w{{1,20}}){{0,4}}
      )
    | {_WORD}{_HYPHENATED}
    | \.{{2,3}} | -{{2,3}}
    | [^\s{_INVISIBLE}][\u00ad\u0300-\u036f\ufe00-\ufe0f]{{0,9}}
    """


@cache
def token_pattern(version: int) -> re.Pattern[str]:
    return re.compile({1: _VERSION_1, 2: _VERSION_2}[version], re.VERBOSE)
