"""What every document format is first reduced to."""

import re
from dataclasses import dataclass

# Bold text stands between these marks, so that its place survives joining and cleaning.
BOLD, END_BOLD = "\x02", "\x03"
CONTROLS = re.compile("[\x00-\x08\x0e-\x1f\x7f\ud800-\udfff\ufffe\uffff]")
SUPERSCRIPTS = str.maketrans("0123456789-−", "⁰¹²³⁴⁵⁶⁷⁸⁹⁻⁻")
MONOSPACED = re.compile(r"mono(?!type)|courier|consol|menlo|monaco|typewriter|cmtt|sftt", re.I)

_SENTENCE_END = re.compile(r"[.?!:…][\"'”’)\]⁰¹²³⁴-⁹]*$")
_CAPTION = re.compile(
    r"(?i:figure|fig\.|table|listing|plate|map|chart|diagram|photo|image|exhibit)"
    r" ?[A-Z]?\d+(?:[.-]\d+)*[a-z]?(?:$|[.:](?!\d)| [—–|-]| [A-Z])"
    r"|(?i:figure|table|source|photo|image|credit): |©|Copyright (?:©|\(|\d)"
)


@dataclass(frozen=True, slots=True)
class Block:
    """A paragraph, a list item or a heading."""

    text: str
    level: int = 0  # of a heading, from 1
    is_item: bool = False
    page: int | None = None


def unmarked(text: str) -> str:
    return text.replace(BOLD, "").replace(END_BOLD, "")


def ends_sentence(text: str) -> bool:
    return bool(_SENTENCE_END.search(unmarked(text[-40:]).rstrip()))


def is_caption(text: str) -> bool:
    """Captions and credits. "Figure 2 shows" opens a sentence, and is neither."""
    return bool(_CAPTION.match(unmarked(text[:60])))
