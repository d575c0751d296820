"""Blocks from HTML, and from Markdown and Word by way of HTML."""

import io
import re
import zipfile
import zlib
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any
from xml.parsers.expat import ExpatError

from qgrun.errors import QgError
from qgrun.files.documents.blocks import BOLD, CONTROLS, END_BOLD, MONOSPACED, SUPERSCRIPTS, Block
from qgrun.files.whole import check_size

_SKIPPED_TAGS = re.compile(
    "head|title|script|style|noscript|template|nav|menu|footer|aside|pre|table|figure|figcaption"
    "|svg|annotation|iframe|object|video|audio|canvas|button|select|textarea|label|dialog|del|s"
)
_SKIPPED_ROLES = re.compile(
    "navigation|banner|contentinfo|complementary|search|dialog|note"
    "|doc-(?:toc|index|bibliography|endnotes|footnote|noteref|pagebreak)"
)
_SKIPPED_CLASSES = re.compile(
    "toc|nav|navbar|navigation|navheader|navfooter|menu|breadcrumbs?|sidebar|footer|figure"
    "|(?:mso|wp-|thumb)?caption|footnotes?|references?|bibliography|exercises?|headerlink"
    "|mw-editsection|cookie-(?:banner|notice|consent)"
)
_SKIPPED_IDS = re.compile(r"toc|nav|menu|sidebar|footer|(?:foot|end)note-\d+")
_BLOCK_TAGS = re.compile(
    "p|div|li|ul|ol|dl|dt|dd|h[1-6]|hr|blockquote|section|article|main|header|body|details"
    "|summary|address|center|pre|table|figure"
)
_HIDDEN_STYLE = re.compile(r"display:\s*none")
_BOLD_STYLE = re.compile(r"font-weight:\s*(?:bold|[6-9]00)")
_MOST_LINKED = 0.8  # a block with more of its letters in links is navigation

_SKIPPED_WORD_STYLES = re.compile(
    r"\b(?:caption|toc|code|preformatted|verbatim|bibliography|header|footer|subtitle)\b", re.I
)
_WORD_STYLE_MAP = """
p[style-name='Title'] => h1:fresh
p[style-name^='List Bullet'] => ul > li:fresh
p[style-name^='List Number'] => ol > li:fresh
p.Skipped => pre:fresh
"""


def html_blocks(html: str) -> list[Block]:
    from lxml import etree

    parser = etree.HTMLParser(target=_Collector(), encoding="utf-8", huge_tree=True)
    parser.feed(CONTROLS.sub("", html).encode() or b" ")
    blocks: list[Block] = parser.close()
    return blocks


def markdown_blocks(text: str) -> list[Block]:
    from markdown_it import MarkdownIt
    from mdit_py_plugins.footnote import footnote_plugin
    from mdit_py_plugins.front_matter import front_matter_plugin

    parser = MarkdownIt().enable(["table", "strikethrough"])
    text = text.replace("\xa0", " ")  # pasted text may have one after a heading's marks
    return html_blocks(parser.use(front_matter_plugin).use(footnote_plugin).render(text))


def word_blocks(data: bytes, name: str) -> list[Block]:
    import mammoth

    file = io.BytesIO(data)
    damage = (zipfile.BadZipFile, zlib.error, ExpatError, OSError, EOFError, RuntimeError)
    try:
        check_size(sum(part.file_size for part in zipfile.ZipFile(file).infolist()), name)
        html = mammoth.convert_to_html(
            file,
            style_map=_WORD_STYLE_MAP,
            include_embedded_style_map=False,
            convert_image=lambda _: [],
            transform_document=mammoth.transforms.paragraph(_marked_if_skipped),
            external_file_access=False,
        ).value
    except (*damage, LookupError, ValueError, AttributeError, TypeError) as error:
        raise QgError(
            f"{name} is damaged, has a password or is not a Word document ({error}); "
            "open it and save it again as .docx, with no password"
        ) from error
    return html_blocks(html)


def _marked_if_skipped(paragraph: Any) -> Any:
    """Word knows captions and code by their style, or only by a typewriter font."""
    fonts = [getattr(run, "font", None) or "" for run in paragraph.children]
    is_code = fonts and all(map(MONOSPACED.search, fonts))
    if is_code or _SKIPPED_WORD_STYLES.search(paragraph.style_name or ""):
        return paragraph.copy(style_id="Skipped", style_name=None)
    return paragraph


@dataclass(frozen=True, slots=True)
class _Within:
    """What the open elements say about the text inside them."""

    skipped: bool = False
    main: bool = False
    header: bool = False
    item: bool = False
    level: int = 0
    bold: bool = False
    link: bool = False
    raised: bool = False


class _Collector:
    """A target for lxml's parser. With no tree and no recursion, any nesting is safe."""

    def __init__(self) -> None:
        self._open = [_Within()]
        self._pieces: list[str] = []
        self._linked = 0
        self._blocks: list[Block] = []
        self._main_blocks: list[Block] = []

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        if _BLOCK_TAGS.fullmatch(tag):
            self._end_block()
        elif tag == "br":
            self._line_break()
        outer = self._open[-1]
        self._open.append(outer if outer.skipped else _entered(outer, tag, attributes))

    def end(self, tag: str) -> None:
        if _BLOCK_TAGS.fullmatch(tag):
            self._end_block()
        self._open.pop()

    def data(self, text: str) -> None:
        within = self._open[-1]
        is_note_mark = within.raised and within.link
        if within.skipped or is_note_mark:
            return
        text = CONTROLS.sub("", text)
        if within.raised:
            text = text.translate(SUPERSCRIPTS)
        if within.link:
            self._linked += len(text.strip())
        self._pieces.append(BOLD + text + END_BOLD if within.bold else text)

    def close(self) -> list[Block]:
        self._end_block()
        return self._main_blocks or self._blocks

    def _line_break(self) -> None:
        """Two in a row part paragraphs."""
        last = next((x for x in reversed(self._pieces[-2:]) if x == "\v" or x.strip()), None)
        if last == "\v":
            self._end_block()
        self._pieces.append("\v")

    def _end_block(self) -> None:
        within, text = self._open[-1], " ".join("".join(self._pieces).split())
        is_furniture = within.header or self._linked > _MOST_LINKED * len(text)
        self._pieces, self._linked = [], 0
        if text and (within.level or not is_furniture):
            self._blocks.append(Block(text, within.level, within.item))
            if within.main:
                self._main_blocks.append(self._blocks[-1])


def _entered(outer: _Within, tag: str, attributes: Mapping[str, str]) -> _Within:
    if tag not in ("html", "body", "main") and _is_skipped(tag, attributes):
        return replace(outer, skipped=True)
    is_bold = tag in ("b", "strong", "dfn") or _BOLD_STYLE.search(attributes.get("style", ""))
    return _Within(
        main=outer.main or tag == "main" or attributes.get("role") == "main",
        header=outer.header or tag == "header",
        item=outer.item or tag == "li",
        level=int(tag[1]) if re.fullmatch("h[1-6]", tag) else outer.level,
        bold=outer.bold or bool(is_bold),
        link=outer.link or (tag == "a" and "href" in attributes),
        raised=outer.raised or tag == "sup",
    )


def _is_skipped(tag: str, attributes: Mapping[str, str]) -> bool:
    if (
        tag == "a"
        and not attributes.get("role")
        and "headerlink" not in attributes.get("class", "")
    ):
        return False  # a link's class names what it points to, and its words are the sentence's
    return bool(
        _SKIPPED_TAGS.fullmatch(tag)
        or "hidden" in attributes
        or _HIDDEN_STYLE.search(attributes.get("style", ""))
        or _SKIPPED_ROLES.fullmatch(attributes.get("role", ""))
        or _SKIPPED_IDS.fullmatch(attributes.get("id", ""))
        or any(map(_SKIPPED_CLASSES.fullmatch, attributes.get("class", "").lower().split()))
    )
