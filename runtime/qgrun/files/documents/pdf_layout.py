"""From a PDF's lines to paragraphs and headings, across columns and pages."""

import re
from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

from qgrun.files.documents.blocks import BOLD, END_BOLD, Block, ends_sentence, is_caption, unmarked
from qgrun.files.documents.pdf_lines import MARKER, Line, Page

_SMALL, _LARGE = 0.87, 1.08  # against the body's type: notes and captions, and headings
_COLUMN_CHARACTERS = 24  # in a line of a column of prose, at least
_COLUMN_LINES = 3
_CELL_REACH = 8  # how many lines apart two cells of one row may be drawn
_MARGIN = 0.09  # of a page's height
_WORD = re.compile(r"[^\W\d_]+(?:-[^\W\d_]+)?")
_BROKEN = re.compile(r"([^\W\d_]{1,40})[-‐]\n([^\W\d_]{1,40})")


@dataclass(frozen=True, slots=True)
class _Body:
    """The type that most of the document is set in."""

    size: float
    monospaced: bool
    leading: float  # from one baseline to the next, in sizes


@dataclass(frozen=True, slots=True)
class _Placed:
    line: Line
    page: int
    column: tuple[int, int]  # which band of the page, and which column of the band
    indent: float
    room: float  # left unused at the line's end
    is_cell: bool


def pdf_blocks(pages: list[Page]) -> list[Block]:
    body = _body(pages)
    heads = _running_heads(pages, body)
    paragraphs: list[list[_Placed]] = []
    gutters: list[float] = []
    for number, page in enumerate(pages, 1):
        lines = [x for x in page.lines if (number, x) not in heads and x.size >= _SMALL * body.size]
        if not gutters or any(x.left < gutter < x.right for x in lines for gutter in gutters):
            gutters = _gutters(lines)  # otherwise the last page's still hold
        for placed in _in_reading_order(lines, gutters, number):
            if placed.line.monospaced and not body.monospaced and not _is_code_in_prose(placed):
                continue
            if paragraphs and _continues(paragraphs[-1], placed, body):
                paragraphs[-1].append(placed)
            else:
                paragraphs.append([placed])
    paragraphs = _rejoined([p for p in paragraphs if not _is_inset(p, body)], body)

    texts = ["\n".join(placed.line.text for placed in paragraph) for paragraph in paragraphs]
    sizes = sorted({round(p[0].line.size) for p in paragraphs}, reverse=True)
    blocks = []
    for (first, *rest), text in zip(paragraphs, _unbroken(texts), strict=True):
        is_large = first.line.size > _LARGE * body.size and _WORD.search(text)
        if is_large and len(rest) < 3 and not unmarked(text).endswith("."):
            blocks.append(Block(text, sizes.index(round(first.line.size)) + 1, page=first.page))
        elif marker := MARKER.match(unmarked(text)):
            blocks.append(Block(text.replace(marker[0], "", 1), is_item=True, page=first.page))
        else:
            blocks.append(Block(text, page=first.page))
    return blocks


def _body(pages: list[Page]) -> _Body:
    types: Counter[tuple[float, bool]] = Counter()
    for page in pages:
        for line in page.lines:
            types[line.size, line.monospaced] += sum(map(str.isalpha, line.text))
    size, monospaced = types.most_common(1)[0][0]
    steps = Counter(
        round((b.y - a.y) / size, 1)
        for page in pages
        for a, b in pairwise(page.lines)
        if a.size == b.size == size and b.y - a.y > size / 2 > 0 and not ends_sentence(a.text)
    )
    return _Body(size, monospaced, steps.most_common(1)[0][0] if steps else 1.2)


def _running_heads(pages: list[Page], body: _Body) -> set[tuple[int, Line]]:
    """Lines at a page's top or foot that recur there, or that stand apart in its margin."""
    found = set()
    recurring = defaultdict(list)
    for number, page in enumerate(pages, 1):
        rows = sorted({round(line.y) for line in page.lines})
        for line in page.lines:
            y = round(line.y)
            if line.size > _LARGE * body.size or y not in rows[:2] + rows[-2:]:
                continue
            nearest = min((abs(y - row) for row in rows if row != y), default=0)
            is_apart = nearest > 1.5 * body.leading * body.size
            in_margin = not _MARGIN < y / page.height < 1 - _MARGIN
            is_number = re.fullmatch(r"\W*(?:page )?\d+(?: of \d+)?\W*", line.text.lower())
            if is_apart and (is_number or (in_margin and not _may_be_text(line))):
                found.add((number, line))
            elif is_apart or in_margin or not ends_sentence(line.text):
                recurring[re.sub(r"\d+", "0", line.text), y].append((number, line))
    return found.union(*(same for same in recurring.values() if same[0][0] != same[-1][0]))


def _may_be_text(line: Line) -> bool:
    """A paragraph's last line or a bold heading, on a page with narrow margins."""
    return ends_sentence(line.text) or line.text.startswith(BOLD)


def _in_reading_order(lines: list[Line], gutters: list[float], page: int) -> Iterator[_Placed]:
    """Lines that cross a gutter cut the page into bands, and each band is read column by column.
    Within a column, lines keep the order in which they were drawn."""
    sides = [(bisect_right(gutters, x.left), bisect_right(gutters, x.right)) for x in lines]
    across = sorted(x.y for x, (first, last) in zip(lines, sides, strict=True) if first != last)
    crossed = set(across)
    beside = sorted(x.y for x in lines if x.y not in crossed)
    columns = defaultdict(list)
    for line, (side, _) in zip(lines, sides, strict=True):
        if line.y in crossed:
            columns[bisect_left(beside, line.y), -1].append(line)
        else:
            above = bisect_left(across, line.y)
            columns[bisect_left(beside, across[above - 1]) if above else 0, side].append(line)
    for column, own in sorted(columns.items()):
        long = [line for line in own if _is_long(line)] or own
        left = min(line.left for line in long)
        right = sorted(line.right for line in long)[len(long) * 9 // 10]  # a few may overrun
        for i, line in enumerate(own):
            near = own[max(i - _CELL_REACH, 0) : i + _CELL_REACH + 1]
            is_cell = any(x is not line and _side_by_side(x, line) for x in near)
            yield _Placed(line, page, column, line.left - left, right - line.right, is_cell)


def _gutters(lines: list[Line]) -> list[float]:
    """Just left of each place where several long lines start, and several others have ended."""
    long = [line for line in lines if _is_long(line)]
    gutters: list[float] = []
    for left, count in sorted(Counter(round(line.left) for line in long).items()):
        start = gutters[-1] if gutters else float("-inf")
        if count >= _COLUMN_LINES:
            ends = [line.right for line in long if line.left > start and line.right < left - 2]
            if len(ends) >= _COLUMN_LINES:
                gutters.append((max(ends) + left) / 2)
    return gutters


def _is_long(line: Line) -> bool:
    return len(line.text) >= _COLUMN_CHARACTERS


def _side_by_side(one: Line, other: Line) -> bool:
    is_level = abs(one.y - other.y) < 0.7 * one.size
    return is_level and not (MARKER.fullmatch(one.text) or MARKER.fullmatch(other.text))


def _is_code_in_prose(placed: _Placed) -> bool:
    """A sentence's last line may hold nothing but a file's or a command's name."""
    return " " not in placed.line.text and placed.line.text.endswith(".")


def _continues(paragraph: list[_Placed], placed: _Placed, body: _Body) -> bool:
    last, line = paragraph[-1], placed.line
    if abs(line.size - last.line.size) > 0.04 * line.size:
        return False
    is_below = (placed.page, placed.column) == (last.page, last.column)
    if is_below and not 0 < line.y - last.line.y < (body.leading + 0.25) * line.size:
        return False
    if placed.is_cell != last.is_cell and (placed.is_cell or placed.indent < line.size / 2):
        return not (placed.is_cell or ends_sentence(last.line.text)) and not _is_long(line)
    text = unmarked(line.text)
    first_word = (line.right - line.left) * (len(text.partition(" ")[0]) + 1) / len(text)
    stops_short = last.room > first_word + line.size
    ended = ends_sentence(last.line.text)
    in_item = bool(MARKER.match(unmarked(paragraph[0].line.text)))
    if MARKER.match(text) and (ended or stops_short or in_item or not text[0].isalnum()):
        return text[0] in "–—" and not (ended or stops_short or in_item)
    if stops_short and (ended or not text[0].islower() or last.room > last.line.right - line.left):
        return line.size > _LARGE * body.size and is_below
    if is_caption(paragraph[0].line.text) and (ended or not is_below):
        return False
    if is_caption(text) and not is_below:
        return False
    shift = (placed.indent - last.indent) / line.size
    is_indented = shift > 0.6 and not (in_item and len(paragraph) == 1)
    is_outdented = shift < -0.6 and (in_item or len(paragraph) > 1)
    return not (ended and (is_indented or is_outdented))


def _is_inset(paragraph: list[_Placed], body: _Body) -> bool:
    """A table's cell, a caption or a footnote."""
    first = paragraph[0]
    is_cell = first.is_cell and first.line.size <= _LARGE * body.size
    return is_cell or is_caption(first.line.text) or first.line.text[0] in "¹²³⁴⁵⁶⁷⁸⁹"


def _rejoined(paragraphs: list[list[_Placed]], body: _Body) -> list[list[_Placed]]:
    """Mend the sentences that a figure, a table or a footnote cut in two."""
    joined: list[list[_Placed]] = []
    for paragraph in paragraphs:
        if joined and _is_cut(joined[-1][-1], paragraph[0], body):
            joined[-1] += paragraph
        else:
            joined.append(paragraph)
    return joined


def _is_cut(last: _Placed, first: _Placed, body: _Body) -> bool:
    if not last.line.size == first.line.size == body.size or MARKER.match(first.line.text):
        return False
    is_full = _is_long(last.line) and last.room < 5 * body.size
    return is_full and not ends_sentence(last.line.text) and unmarked(first.line.text)[0].islower()


def _unbroken(texts: list[str]) -> list[str]:
    """Join lines. The document's other words tell whether a hyphen at a line's end is the word's
    own, as in "well-known", or only the typesetter's."""
    texts = [text.replace(f"{END_BOLD}\n{BOLD}", "\n").replace("\u00ad\n", "") for text in texts]
    whole = unmarked("\n".join(texts)).lower()
    words = set(_WORD.findall(_BROKEN.sub(" ", whole)))
    hyphenates = any(start + end in words for start, end in _BROKEN.findall(whole))

    def mended(match: re.Match[str]) -> str:
        start, end = match[1].lower(), match[2].lower()
        is_compound = f"{start}-{end}" in words or not match[2].islower()
        if not is_compound and start + end not in words:
            is_compound = not hyphenates or (len(end) > 3 and {start, end} <= words)
        return f"{match[1]}-{match[2]}" if is_compound else match[1] + match[2]

    texts = [re.sub(r"(?<=\S[-‐–—/])\n", "", _BROKEN.sub(mended, text)) for text in texts]
    return [text.replace("\n", " ") for text in texts]
