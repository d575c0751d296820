"""Records from one file of any supported format."""

import gzip
import os
import re
import sys
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

from qgrun.errors import QgError, quoted
from qgrun.files import documents
from qgrun.files.columns import Columns
from qgrun.files.readers.delimited import read_delimited
from qgrun.files.readers.json_formats import read_json, read_json_lines
from qgrun.files.whole import check_size, read_text

RECORD_FORMATS = ("jsonl", "ndjson", "json", "csv", "tsv", "xlsx", "parquet", "txt")
FORMATS = (*RECORD_FORMATS, *documents.FORMATS)
_LINES = ("jsonl", "ndjson")
_INDEXED = ("xlsx", "parquet")  # read from the end, and out of order


def extension(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix[1:]


@dataclass(frozen=True)
class Source:
    """A path of `-` is standard input. The format follows from the extension unless given."""

    path: Path
    format: str | None = None
    columns: tuple[str, ...] = ()
    sheet: str | None = None

    @property
    def is_standard_input(self) -> bool:
        return str(self.path) == "-"

    @property
    def is_regular_file(self) -> bool:
        """Whether it can be read twice."""
        return not self.is_standard_input and self.path.is_file()

    @property
    def name(self) -> str:
        return "standard input" if self.is_standard_input else str(self.path)

    @property
    def kind(self) -> str:
        return self.format or extension(self.path) or "jsonl"

    def is_same_file(self, other: os.stat_result) -> bool:
        try:
            ours = os.fstat(0) if self.is_standard_input else self.path.stat()
        except OSError:
            return False
        return os.path.samestat(ours, other)

    def records(self) -> Iterator[object]:
        """Dictionaries, with a `RecordError` in the place of each row that cannot be read."""
        try:
            with ExitStack() as stack:
                yield from self._read(self._open(stack))
        except (OSError, EOFError, zlib.error, UnicodeError) as error:
            cause = getattr(error, "strerror", None) or error
            raise QgError(f"cannot read {self.name}: {cause}") from error

    def _open(self, stack: ExitStack) -> BinaryIO:
        """Seekable, unless the format is JSON Lines."""
        if self.is_standard_input and sys.stdin is None:
            raise QgError("standard input is closed")
        file: Any = sys.stdin.buffer if self.is_standard_input else self.path.open("rb")
        stack.enter_context(file)
        if self.kind not in FORMATS:
            raise QgError(
                f"{self.name}: cannot read the format {quoted(self.kind)}; "
                f"use one of {', '.join(FORMATS)} as the extension or as --format"
            )
        if self.kind not in _LINES and not file.seekable():
            file = self._copied(file, stack)
        if self.path.suffix.lower() == ".gz":
            file = stack.enter_context(gzip.open(file))  # noqa: SIM115
            if self.kind in _INDEXED:  # each seek back would unpack it all again
                file = self._copied(file, stack)
        return file  # type: ignore[no-any-return]

    def _copied(self, file: BinaryIO, stack: ExitStack) -> BinaryIO:
        copy = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        while piece := file.read(1 << 20):
            copy.write(piece)
            check_size(copy.tell(), self.name)
        copy.seek(0)
        return copy

    def _read(self, file: BinaryIO) -> Iterator[object]:
        name, columns = self.name, Columns(self.columns)
        match self.kind:
            case "jsonl" | "ndjson":
                return read_json_lines(file, columns)
            case "json":
                return read_json(file, name, columns)
            case "csv":
                return read_delimited(read_text(file, name), name, columns, ",")
            case "tsv":
                return read_delimited(read_text(file, name), name, columns, "\t")
            case "txt":
                return _read_plain(read_text(file, name), name, columns)
            case "xlsx":
                from qgrun.files.readers.workbook import read_workbook

                return read_workbook(file, name, columns, self.sheet)
            case "parquet":
                from qgrun.files.readers.parquet import read_parquet

                return read_parquet(file, name, columns)
        return iter(documents.read_document(file, name, self.kind))


def _read_plain(text: str, name: str, columns: Columns) -> Iterator[object]:
    """A passage for each paragraph, unless this is a table, which Excel also saves as .txt."""
    first = re.split(r"[\r\n]", text.lstrip()[:10_000])[0]
    fields = columns.fields_among(cell.strip('"') for cell in re.split(r"[\t,;]", first))
    if len(fields) > 1 or ("\t" in first and fields & {"context", "answer"}):
        return read_delimited(text, name, columns, "\t")
    paragraphs = re.split(r"\n\s*\n", re.sub(r"\r\n?", "\n", text))
    return ({"context": paragraph.strip()} for paragraph in paragraphs if paragraph.strip())
