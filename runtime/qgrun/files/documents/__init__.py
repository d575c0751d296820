"""Passages from Markdown, HTML, Word and PDF. docs/documents.md says what is kept."""

from typing import Any, BinaryIO

from qgrun.errors import QgError, missing_extra
from qgrun.files.whole import read_bytes, read_text

FORMATS = ("md", "markdown", "html", "htm", "xhtml", "docx", "pdf")


def read_document(file: BinaryIO, name: str, kind: str) -> list[dict[str, Any]]:
    """One record for each passage of prose. `kind` is one of `FORMATS`."""
    from qgrun.files.documents import markup, pdf_layout, pdf_lines, prose

    try:
        match kind:
            case "pdf":
                blocks = pdf_layout.pdf_blocks(pdf_lines.read_pages(read_bytes(file, name), name))
            case "docx":
                blocks = markup.word_blocks(read_bytes(file, name), name)
            case "md" | "markdown":
                blocks = markup.markdown_blocks(read_text(file, name))
            case _:
                blocks = markup.html_blocks(read_text(file, name))
    except ImportError as error:
        raise missing_extra(error, "documents") from error
    records = list(prose.passages(blocks, name))
    if not records:
        raise QgError(f"{name} holds no prose; tables, code, references and exercises are skipped")
    return records
