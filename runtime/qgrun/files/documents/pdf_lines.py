"""The lines of text on a PDF's pages, with their places and type, in the order of drawing."""

import ctypes
import re
import threading
import warnings
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import groupby, pairwise
from typing import Any, NamedTuple

from qgrun.errors import QgError, quoted
from qgrun.files.documents.blocks import BOLD, CONTROLS, END_BOLD, MONOSPACED, SUPERSCRIPTS

_PDFIUM = threading.Lock()  # the library is not thread-safe, even across documents
_BOLD_FONT = re.compile(r"bold|black|heavy|demi|-medi(?!um)|cmbx|sfbx", re.I)
_FIXED_PITCH, _FORCE_BOLD = 1, 1 << 18  # flags of a font descriptor
_LINE_END_HYPHENS = (0x2, 0xFFFE)  # as PDFium reports them
MARKER = re.compile(r"[•◦▪▫■□●○‣⁃∙·*➢►✓\ue000-\uf8ff]|(?:[–—o-]|\(?(?:\d{1,2}|[a-z])[.)])(?= |$)")


@dataclass(frozen=True, slots=True)
class Line:
    """A run of text on one baseline; a wide gap, as between cells or columns, ends it."""

    text: str
    left: float
    right: float
    y: float  # of the baseline, as a distance below the top of the page
    size: float
    monospaced: bool


@dataclass(frozen=True, slots=True)
class Page:
    height: float
    lines: list[Line]


class _Font(NamedTuple):
    size: float
    bold: bool
    monospaced: bool


class _Glyph(NamedTuple):
    text: str
    spaced: bool  # whether a space comes before it
    left: float
    right: float
    y: float
    font: _Font


def read_pages(data: bytes, name: str) -> list[Page]:
    import pypdfium2

    pages, pictures = [], []
    try:
        with _PDFIUM, closing(pypdfium2.PdfDocument(data)) as document:
            for number, page in enumerate(document, 1):
                with closing(page):
                    pages.append(_page(page, pypdfium2.raw))
                    if not pages[-1].lines and pypdfium2.raw.FPDFPage_CountObjects(page):
                        pictures.append(number)
    except pypdfium2.PdfiumError as error:
        if error.err_code in (pypdfium2.raw.FPDF_ERR_PASSWORD, pypdfium2.raw.FPDF_ERR_SECURITY):
            raise QgError(f"{name} is locked with a password; save a copy without one") from error
        raise QgError(f"{name} is damaged or is not a PDF: {error}") from error
    if not any(page.lines for page in pages):
        raise QgError(f"{name} holds no text; if it is a scan, run text recognition (OCR) on it")
    if pictures:
        message = f"{name}: the pages {quoted(pictures)} hold no text; a scan needs OCR"
        warnings.warn(message, stacklevel=1)
    return pages


def _page(page: Any, pdfium: Any) -> Page:
    _, bottom, _, top = page.get_bbox()
    rows: list[list[_Glyph]] = []
    with closing(page.get_textpage()) as text:
        for glyph in _glyphs(text.raw, top, pdfium):
            if rows and _follows(rows[-1][-1], glyph):
                rows[-1].append(glyph)
            else:
                rows.append([glyph])
    dots = sorted(_dots(page, top, pdfium))
    return Page(top - bottom, [_bulleted(_line(x), dots) for row in rows for x in _cells(row)])


def _dots(page: Any, top: float, pdfium: Any) -> Iterator[tuple[float, float]]:
    """The y and x of each small, square shape: browsers draw bullets so, and not as text."""
    for shape in page.get_objects([pdfium.FPDF_PAGEOBJ_PATH], max_depth=1):
        left, lower, right, upper = shape.get_bounds()
        if 1.5 < right - left < 8 and abs(right - left - (upper - lower)) < 1:
            yield top - lower, left


def _bulleted(line: Line, dots: list[tuple[float, float]]) -> Line:
    level = dots[bisect_left(dots, (line.y - line.size / 2,)) : bisect_left(dots, (line.y + 1,))]
    if any(0 < line.left - x < 2 * line.size for _, x in level):
        return replace(line, text="• " + line.text)
    return line


def _glyphs(text: Any, top: float, pdfium: Any) -> Iterator[_Glyph]:
    box, x, y = pdfium.FS_RECTF(), ctypes.c_double(), ctypes.c_double()
    font, drawn_by, spaced = None, b"", False
    for i in range(pdfium.FPDFText_CountChars(text)):
        code = pdfium.FPDFText_GetUnicode(text, i)
        character = "-" if code in _LINE_END_HYPHENS else chr(min(code, 0x10FFFF))
        if character.isspace() or CONTROLS.match(character):
            spaced = spaced or character not in "\r\n"
            continue
        if (drawing := bytes(pdfium.FPDFText_GetTextObject(text, i))) != drawn_by:
            font, drawn_by = _font(text, i, pdfium), drawing
        if font:
            pdfium.FPDFText_GetLooseCharBox(text, i, box)
            pdfium.FPDFText_GetCharOrigin(text, i, x, y)
            yield _Glyph(character, spaced, x.value, box.right, top - y.value, font)
            spaced = False


def _font(text: Any, index: int, pdfium: Any) -> _Font | None:
    """None for text at an angle: watermarks, and the labels of margins and charts."""
    matrix, flags, buffer = pdfium.FS_MATRIX(), ctypes.c_int(), ctypes.create_string_buffer(256)
    pdfium.FPDFText_GetMatrix(text, index, matrix)
    if abs(matrix.b) > 0.1 * abs(matrix.a):
        return None
    pdfium.FPDFText_GetFontInfo(text, index, buffer, len(buffer), flags)
    name = buffer.value.decode("latin-1")
    return _Font(
        round(abs(pdfium.FPDFText_GetFontSize(text, index) * matrix.d), 1),
        bool(flags.value & _FORCE_BOLD or _BOLD_FONT.search(name)),
        bool(flags.value & _FIXED_PITCH or MONOSPACED.search(name)),
    )


def _follows(last: _Glyph, glyph: _Glyph) -> bool:
    size = max(last.font.size, glyph.font.size)
    return abs(glyph.y - last.y) < 0.6 * size and glyph.left > last.left - size


def _cells(row: list[_Glyph]) -> list[list[_Glyph]]:
    """Justifying widens all of a line's spaces alike, so a cell's edge is a gap that stands out."""
    gaps = {
        i: (b.left - a.right) / max(b.font.size, 1)
        for i, (a, b) in enumerate(pairwise(row), 1)
        if b.spaced or b.left - a.right > b.font.size
    }
    if first := next(iter(gaps), None):
        opening = "".join(glyph.text for glyph in row[:first])
        if MARKER.fullmatch(opening) or re.fullmatch(r"[A-Z\d]\d?(?:\.\d+)*\.?", opening):
            del gaps[first]  # a tab may follow a bullet or a heading's number
    usual = min(gaps.values()) if len(gaps) > 1 else 1
    cuts = [i for i, gap in gaps.items() if gap > min(usual + 1, 4)]
    return [row[start:stop] for start, stop in pairwise([0, *cuts, len(row)])]


def _line(glyphs: list[_Glyph]) -> Line:
    size = Counter(glyph.font.size for glyph in glyphs).most_common(1)[0][0]
    y = next(glyph.y for glyph in glyphs if glyph.font.size == size)

    def spelled(glyph: _Glyph) -> str:
        is_raised = glyph.y < y - 0.15 * size
        character = glyph.text.translate(SUPERSCRIPTS) if is_raised else glyph.text
        return " " + character if glyph.spaced else character

    pieces = []
    for is_bold, run in groupby(glyphs, lambda glyph: glyph.font.bold):
        piece = "".join(map(spelled, run))
        pieces.append(BOLD + piece + END_BOLD if is_bold else piece)
    text = "".join(pieces).replace(BOLD + " ", " " + BOLD).strip()
    monospaced = all(glyph.font.monospaced for glyph in glyphs)
    return Line(text, glyphs[0].left, glyphs[-1].right, y, size, monospaced)
