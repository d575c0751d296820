"""Prose as people paste it: hide what is not part of a sentence, and find where blocks start.

The cleaned text is as long as the original, so that offsets hold for both. Markup becomes `HIDDEN`,
which separates tokens without putting a space between them. What a word swallows, such as a
line-end hyphen, becomes `SWALLOWED`.
"""

import html
import re
from collections.abc import Iterator

from msgspec import Struct

HIDDEN = "\0"
SWALLOWED = "\u00ad"  # the soft hyphen, which tokens hold and spellings drop

_REFERENCE_WORDS = (
    r"(?:Fig(?:ure)?s?\.?|Tables?|Chapters?|Sections?|Appendix|Equations?|Eq\.|Examples?|Listing"
    r"|Exhibit|Box|Exercises?|[Pp]ages?|pp?\.)"
)
_REFERENCE_WORD = re.compile(_REFERENCE_WORDS)
_REFERENCE = rf"{_REFERENCE_WORDS}\s?\(?[A-Z]?[\dIVX][\d.–-]{{0,9}}[a-z]?"
_BLOCK_TAGS = "p|div|br|hr|li|ul|ol|dl|dt|dd|h[1-6]|table|tr|td|th|blockquote|section|body|html|pre"
_INLINE_TAGS = "a|b|i|u|em|strong|span|code|tt|sub|sup|small|mark|img|font|abbr|cite|kbd|var|dfn"
_TARGET = r"\((?:[^()\n]|\([^()\n]{0,99}\)){0,500}\)"

# Every repeat is bounded, so the scan is linear. A name tells `_Cleaner` what to do with a match.
_NOISE = re.compile(
    rf"""
      (?: `{{1,2}}(?P<code>[^`\n]{{1,200}})`{{1,2}}(?!`)
      | (?P<block>(?i:</?(?:{_BLOCK_TAGS})(?:\s[^<>]{{0,500}})?/?>)|[•▪●◦‣])
      | (?P<hide>
          (?i:<(?:sup|ref)\b[^<>]{{0,200}}>\[?\d[^<>]{{0,9}}</sup>(?<=\]</sup>))
        | (?i:</?(?:{_INLINE_TAGS})(?:\s[^<>]{{0,500}})?/?>) | <!--.{{0,500}}?-->
        | !\[[^\]\n]{{0,300}}\]{_TARGET}
        | \[(?:\^\w{{1,20}}|[1-9]\d{{0,2}}(?:\s?[,–-]\s?\d{{1,3}}){{0,9}}|(?<=[.,\]]\[)[a-z]
            |(?:note|nb|n)\ \d{{1,3}}|edit|sic|[a-z\ ]{{1,20}}(?:needed|\?))\](?:{_TARGET})?
        | (?:(?<=[a-z]{{3}}[.,;])|(?<=[a-z][.,]["”]))
          \d{{1,3}}(?:[,–-]\d{{1,3}}){{0,9}}(?=\s{{1,9}}[A-Z]|\s{{0,9}}\Z|(?<=,\d)\s|(?<=,\d\d)\s)
        | (?:(?<=[a-z]{{4}})|(?<=[.,;]))[¹²³⁰⁴-⁹]{{1,3}}
        | \((?:[Ss]ee\ (?:also\ )?|cf\.\ )?{_REFERENCE}[^()\n]{{0,60}}\)
        | \((?:[Ss]ee|cf\.)\ [^()\n]{{1,80}}\)
        | \((?:[A-Z][\w-]{{1,30}}(?:\ et\ al\.,?|(?:\ (?:and|&)\ [A-Z][\w-]{{1,30}}),?|,)
            \ (?:19|20)\d\d[a-z]?(?:,\ pp?\.\ ?[\d–-]{{1,9}})?(?:;\ )?){{1,5}}\)
        | \b[Aa]s\ (?:[a-z]{{2,12}}\ ){{1,4}}(?:in|by|on)\ {_REFERENCE},?
        | \bAs\ {_REFERENCE}\ [a-z]{{2,12}}s,
        | \\(?=[*_\#\[\]])
      )
      | \[(?P<link>[^\[\]\n]{{1,300}})\]{_TARGET}
      | \[\[(?:[^\[\]|\n]{{1,200}}\|)?(?P<wiki>[^\[\]|\n]{{1,200}})\]\]
      | (?P<entity>&(?:[a-zA-Z]{{2,8}}|\#\d{{2,6}}|\#x[0-9a-fA-F]{{2,5}});)
      | (?<![\w*])\*{{2,3}}(?P<bold>[^\s*][^*]{{0,200}})\*{{2,3}}
      | (?<![\w*])\*(?P<italic>\w[^*\n]{{0,200}})(?<=\S)\*(?!\w)
      | (?<!\w)(?!__\w{{1,40}}__)_{{1,2}}(?P<underlined>[^\W_][^_\n]{{0,200}})_{{1,2}}(?!\w)
      | (?:(?<=[a-z][.:]\ ))(?P<item>\(?\d{{1,2}}[.)])(?=\ [A-Z])
      )
    """,
    re.VERBOSE,
)
# Where a match of that can start. A scan for these is quick, and lets go of the GIL between them.
_MAY_BE_NOISE = re.compile(r"[`<&\[!*_(¹²³⁰-⁹\d•▪●◦‣\\Aa](?:(?<![Aa])|(?=s ))")
_HTML_BOLD = re.compile(r"<(b|strong|dfn)>([^<>]{1,200})</\1>", re.IGNORECASE)
_BROKEN_WORD = re.compile(r"(?<=[^\W\d_])[-‐\u00ad][ \t]{0,9}\r?\n[ \t]{0,40}(?=\w)")
_COMPOUND = re.compile(r"\b\w{1,40}-\w{1,40}")
_COMPOUND_HEADS = re.compile(
    r"\b(?:well|self|half|cross|ill|so|high|low|long|short|full|twenty|thirty|forty|fifty|sixty"
    r"|seventy|eighty|ninety|one|two|three|four|five)$|-\w*$",
    re.IGNORECASE,
)
_LINE = re.compile(r"^.*$", re.MULTILINE)
_MARKER = re.compile(
    r"[ \t]{0,40}(?:(?P<heading>#{1,6}|={2,6})|>{1,4}|[-*+–·]|\(?(?:\d{1,3}|[a-z]|[ivx]{2,4})\)"
    r"|(?:\d{1,3}|[a-z])\.|\d{1,2}(?:\.\d{1,2}){1,3}\.?(?=[ \t]+[A-Z][a-z]))[ \t]+(?=\S)"
)
_NOT_PROSE = re.compile(r"\s{0,40}(?:[-=*_~]{3,}\s*|\|.*\|\s*|\[[^\]]{1,99}\]:\s*\S+\s*)")
SENTENCE_OPENERS = (
    "The|A|An|It|Its|He|She|They|We|You|This|These|That|Those|There|In|On|At|If|When|But|And|As|For"
    "|Then|However|Some|Many|Most|Each|His|Her|Their|After|Before|Because"
)
_OPENS_SENTENCE = re.compile(rf"(?:{SENTENCE_OPENERS})\b")
_RUNS_ON = re.compile(
    r"(?:\b(?:a|an|the|of|in|on|at|to|by|for|from|with|as|and|or|but|is|are|was|were|that|than)"
    r"|[,-])$"
)
_SHORT_LINE = 48  # characters; a wrapped line is longer


class Cleaned(Struct):
    text: str
    blocks: list[int] = []  # offsets of headings, items and paragraphs
    terms: list[tuple[int, int]] = []  # the spans in bold


def clean(text: str) -> Cleaned:
    cleaned = Cleaned(text)
    if "\n" in text:
        cleaned.text = _with_words_joined(text)
    if "\n" in text or _MARKER.match(text):
        _mark_lines(cleaned)
    if "</" in text:
        cleaned.terms += [match.span(2) for match in _HTML_BOLD.finditer(text)]
    parts, end = [], 0
    for match in _noise_in(cleaned.text):
        parts += [cleaned.text[end : match.start()], _without_noise(match, cleaned)]
        end = match.end()
    cleaned.text = "".join([*parts, cleaned.text[end:]])
    return cleaned


def names_a_reference(word: str) -> bool:
    """True of "Figure" and the like, which with a number point to something outside the prose."""
    return _REFERENCE_WORD.fullmatch(word) is not None


def _noise_in(text: str) -> Iterator[re.Match[str]]:
    """What `_NOISE.finditer` gives."""
    at = 0
    while place := _MAY_BE_NOISE.search(text, at):
        match = _NOISE.match(text, place.start())
        if match:
            yield match
        at = (match or place).end()


def _without_noise(match: re.Match[str], cleaned: Cleaned) -> str:
    kind, size = str(match.lastgroup), len(match[0])
    if kind in ("block", "item"):
        cleaned.blocks.append(match.start())
        return " " * size
    if kind == "hide":
        return HIDDEN * size
    if kind == "entity":
        character = html.unescape(match[0])
        return character.ljust(size, " " if character.isspace() else SWALLOWED)
    if kind == "bold":
        cleaned.terms.append(match.span(kind))
    inner = match[kind]
    if kind != "code":
        inner = re.sub(r"[*`]", HIDDEN, inner)
    return (HIDDEN * (match.start(kind) - match.start()) + inner).ljust(size, HIDDEN)


def _with_words_joined(text: str) -> str:
    """A line-end hyphen goes, unless the word is a compound that has one anyway."""
    if not _BROKEN_WORD.search(text):
        return text
    compounds = set(_COMPOUND.findall(text))

    def joined(match: re.Match[str]) -> str:
        before = text[max(match.start() - 40, 0) : match.start()]
        after = text[match.end() : match.end() + 40]
        word = re.split(r"\W", before)[-1] + "-" + re.split(r"\W", after)[0]
        is_compound = word in compounds or not after[0].islower() or _COMPOUND_HEADS.search(before)
        kept = "-" if is_compound and match[0][0] != SWALLOWED else ""
        return kept.ljust(len(match[0]), SWALLOWED)

    return _BROKEN_WORD.sub(joined, text)


def _mark_lines(cleaned: Cleaned) -> None:
    """Hide list markers, rules, tables and fenced code, and note the lines that start a block."""
    lines = []
    previous, previous_kind, fenced = "", "", False
    for match in _LINE.finditer(cleaned.text):
        line, kind = match[0], ""
        is_fence = line.lstrip().startswith(("```", "~~~"))
        if fenced or is_fence or _NOT_PROSE.fullmatch(line):
            fenced ^= is_fence
            line = " " * len(line)
        elif (marker := _MARKER.match(line)) and not (previous and _RUNS_ON.search(previous)):
            kind = "heading" if marker["heading"] else "quote" if ">" in marker[0] else "item"
            line = " " * marker.end() + line[marker.end() :]
            if kind == "heading":
                line = line.rstrip("#= \r").ljust(len(line))
        starts_block = kind in ("heading", "item") or previous_kind == "heading" or not previous
        if starts_block or _stands_apart(previous, line.strip(), previous_kind == "item"):
            cleaned.blocks.append(match.start())
        lines.append(line)
        previous, previous_kind = line.strip(), kind
    cleaned.text = "\n".join(lines)


def _stands_apart(line: str, following: str, is_item: bool) -> bool:
    """Whether `line` is a heading or an item, and not the first half of a wrapped sentence."""
    if not following[:1].isupper() or _RUNS_ON.search(line[-9:]):
        return False
    if line[-1] in ".?!\"”'’":
        return is_item
    if is_item or line[-1] == ":" or _OPENS_SENTENCE.match(following):
        return True
    if len(line) > _SHORT_LINE:
        return False
    words = line.split()
    is_title = all(not word.islower() or len(word) < 4 for word in words)
    has_verb = re.search(r"\b(?:is|was|are|were|has|had)\b", line)
    return (is_title and not has_verb) or not words[-1][0].isupper()
