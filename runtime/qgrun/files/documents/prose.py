"""From a document's blocks to records: which text is prose, and which terms it defines."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import groupby
from typing import Any

from qgrun.files.documents.blocks import BOLD, END_BOLD, Block, ends_sentence, is_caption, unmarked
from qgrun.records import HINTS, Hints

_CONTENTS = re.compile(r"(?:table of )?contents|list of (?:figures|tables)|on this page")
_APPARATUS = re.compile(
    r"(?:notes and )?(?:references|sources)(?: and (?:further reading|notes))?|bibliography"
    r"|works cited|(?:further|suggested|recommended) readings?|(?:foot|end)notes|see also"
    r"|external links|index|acknowledge?ments|learning (?:objectives|outcomes)"
    r"|(?:(?:chapter|section|review|discussion|study|practice|comprehension|critical thinking) )*"
    r"(?:exercises|questions|activities)(?: (?:for|to|and) [a-z ]+)?|exercise(?= \d)"
    r"|(?:practice|review|homework) problems|problem set|check your understanding"
    r"|(?:test|check) yourself|self-(?:check|test)|quiz|homework|answers|answer key"
)
_NUMBERING = re.compile(r"^(?:(?:chapter|section|part|appendix) \w+|[\d.]+|[a-z]\.|[ivx]+\.)\W* ")
_EXERCISE = re.compile(r"(?:Exercise|Problem|Question|Activity) \d+(?:\.\d+)*[.:)]")
_NOTE_MARK = re.compile(
    r"(?:(?<=[.,;”\"])| )\[\d{1,3}(?:[,–-] ?\d{1,3}){0,9}\](?=[ .,;]|$)"
    r"|(?<=[^\d][.,;”\"]) ?[⁰¹²³⁴-⁹]{1,3}(?= |$)"
)
_INVISIBLE = re.compile("[\u00ad\u200b\u2060\ufeff]")
_LIGATURE = re.compile("[\ufb00-\ufb06]")
_TERM_WORD = (
    r"(?!(?:and|or|but|that|which|who|when|where|because|since|is|are|was|were|in|on|at|by|for"
    r"|to|of|from|with|as|after|into|upon|it|this)\b)[^\W\d][\w-]{0,40}"
)
_DEFINED = re.compile(
    r"\b(?:(?<!so-)called|known as|termed|referred to as) (?:an? |the )?[“\"‘]?"
    rf"({_TERM_WORD}(?: {_TERM_WORD}){{0,2}})[”\"’]?(?=[.,;:)]| (?!{_TERM_WORD}))"
)
_BOLD_HEADING = 99  # the level of a bold line that stands for a heading
_HEADING_WORDS = 12
_TERM_WORDS = 6
_SENTENCE_WORDS = 3  # the fewest in a sentence
_UNSTOPPED_WORDS = 8  # the fewest in one that lacks its full stop


def passages(blocks: Iterable[Block], source: str) -> Iterator[dict[str, Any]]:
    for (_, section), group in groupby(_in_sections(map(_cleaned, blocks)), lambda x: x[0]):
        for block in _with_lists_joined([block for _, block in group]):
            context, terms = _terms(block.text)
            fields = dict(context=context, source=source, section=section, page=block.page)
            record: dict[str, Any] = {name: x for name, x in fields.items() if x is not None}
            if terms:
                record[HINTS] = Hints(terms)
            yield record


def _cleaned(block: Block) -> Block:
    text = _LIGATURE.sub(lambda m: unicodedata.normalize("NFKC", m[0]), block.text)
    text = _INVISIBLE.sub("", unicodedata.normalize("NFC", text))
    text = text.replace(BOLD + " ", " " + BOLD).replace(" " + END_BOLD, END_BOLD + " ")
    text = re.sub(f"{END_BOLD}( *){BOLD}|{BOLD}{END_BOLD}|{END_BOLD}{BOLD}", r"\1", text)
    text = " ".join(_NOTE_MARK.sub("", text).split())
    is_bold = re.fullmatch(f"{BOLD}[^{BOLD}]*{END_BOLD}:?", text)
    is_title = len(text.split()) <= _HEADING_WORDS and not unmarked(text).endswith(".")
    if is_bold and is_title and not (block.level or block.is_item):
        return replace(block, text=text, level=_BOLD_HEADING)
    return replace(block, text=text)


def _in_sections(blocks: Iterable[Block]) -> Iterator[tuple[tuple[int, str | None], Block]]:
    """Each block of body text, after the place and the words of its nearest heading."""
    section: tuple[int, str | None] = 0, None
    skipped_level = 0  # skipping ends at a heading of this level or a higher one
    for place, block in enumerate(blocks):
        text = unmarked(block.text)
        if not text or is_caption(text):
            continue
        if not block.level:
            if not skipped_level and not _EXERCISE.match(text):
                yield section, block
        elif not skipped_level or block.level <= skipped_level:
            section, skipped_level = (place, text.rstrip(": ¶")), 0
            title = _NUMBERING.sub("", text.lower().replace("&", "and"))
            apparatus = _APPARATUS.match(title)
            if _CONTENTS.fullmatch(title.rstrip(":")):
                skipped_level = _BOLD_HEADING
            elif apparatus and not re.search("[a-z]", title[apparatus.end() :]):
                skipped_level = block.level


def _with_lists_joined(blocks: list[Block]) -> Iterator[Block]:
    """Sentences stand alone. Items too short for that complete the sentence that leads in."""
    kept: list[Block] = []
    for is_prose, run in groupby(blocks, lambda block: _is_prose(block.text)):
        if is_prose:
            kept += (x for x in run if not (x.is_item and unmarked(x.text).endswith("?")))
            continue
        parts = [block for block in run if _is_wordy(block.text)]
        if parts and kept and unmarked(kept[-1].text).endswith(":"):
            kept[-1] = replace(kept[-1], text=f"{kept[-1].text} {_listed(parts)}")
        elif items := [part for part in parts if part.is_item]:
            kept.append(replace(items[0], text=_listed(items)))
    return (block for block in kept if _is_prose(block.text))


def _listed(items: list[Block]) -> str:
    texts = [item.text.rstrip(".,;") for item in items]
    separator = "; " if any("," in text for text in texts) else ", "
    return separator.join(texts) + "."


def _is_prose(text: str) -> bool:
    fewest = _SENTENCE_WORDS if ends_sentence(text) else _UNSTOPPED_WORDS
    return len(text.split(maxsplit=fewest)) >= fewest and _is_wordy(text)


def _is_wordy(text: str) -> bool:
    """Not a formula, a row of figures or an entry in a table of contents."""
    if ". . . ." in text or "....." in text or text.startswith("$$"):
        return False
    return 2 * sum(map(str.isalpha, text)) > len(unmarked(text).replace(" ", ""))


def _terms(marked: str) -> tuple[str, tuple[tuple[int, int], ...]]:
    """The plain text, and the spans of its bold terms and of those that it calls by name."""
    text, spans, start = unmarked(marked), [], 0
    for place, piece in enumerate(re.split(f"[{BOLD}{END_BOLD}]", marked)):
        term = piece.rstrip(" .,:;")
        if place % 2 and 0 < len(term.split()) <= _TERM_WORDS and not _is_label(term):
            spans.append((start, start + len(term)))
        start += len(piece)
    bold = {i for span in spans for i in range(*span)}
    spans += (m.span(1) for m in _DEFINED.finditer(text) if bold.isdisjoint(range(*m.span(1))))
    return text, tuple(sorted(spans))


def _is_label(term: str) -> bool:
    """Bold that is there for stress, or to open a note."""
    stressed = "note|tip|warning|caution|important|example|remember|not|never|always|all|only|must"
    return bool(re.fullmatch(stressed, term.lower()))
