"""Passages from Markdown, HTML, Word and PDF. docs/documents.md says what is kept."""

from typing import Any, BinaryIO

from qgrun.errors import QgError, missing_extra
from qgrun.files.documents.blocks import Block
from qgrun.files.documents.markup import html_blocks, markdown_blocks, word_blocks
from qgrun.files.documents.pdf_layout import pdf_blocks
from qgrun.files.documents.pdf_lines import read_pages
from qgrun.files.documents.prose import passages
from qgrun.files.whole import read_bytes, read_text

FORMATS = ("md", "markdown", "html", "htm", "xhtml", "docx", "pdf")


def read_document(file: BinaryIO, name: str, kind: str) -> list[dict[str, Any]]:
    """One record for each passage of prose. `kind` is one of `FORMATS`."""
    try:
        records = list(passages(_blocks(file, name, kind), name))
    except ImportError as error:
        raise missing_extra(error, "documents") from error
    if not records:
        raise QgError(f"{name} holds no prose; tables, code, references and exercises are skipped")
    return records


def _blocks(file: BinaryIO, name: str, kind: str) -> list[Block]:
    match kind:
        case "pdf":
            return pdf_blocks(read_pages(read_bytes(file, name), name))
        case "docx":
            return word_blocks(read_bytes(file, name), name)
        case "md" | "markdown":
            return markdown_blocks(read_text(file, name))
    return html_blocks(read_text(file, name))
