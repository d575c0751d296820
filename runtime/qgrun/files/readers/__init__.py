"""Records from a file of any supported format."""

import gzip
import os
import re
import sys
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from qgrun.errors import QgError, quoted
from qgrun.files.columns import Columns
from qgrun.files.readers.json_formats import read_json, read_json_lines
from qgrun.files.readers.tables import read_delimited, read_parquet, read_workbook
from qgrun.files.whole import check_size, read_text

FORMATS = ("jsonl", "ndjson", "json", "csv", "tsv", "xlsx", "parquet", "txt")
_STREAMED = ("jsonl", "ndjson", "parquet")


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

    def is_same_file(self, other: Path) -> bool:
        try:
            ours = os.fstat(sys.stdin.fileno()) if self.is_standard_input else self.path.stat()
            return os.path.samestat(ours, other.stat())
        except OSError:
            return False

    def records(self) -> Iterator[object]:
        """Dictionaries, with a `RecordError` in the place of each row that cannot be read."""
        name = "standard input" if self.is_standard_input else str(self.path)
        try:
            with self._open() as file:
                yield from self._read(file, name)
        except (OSError, EOFError, zlib.error, UnicodeError) as error:
            cause = getattr(error, "strerror", None) or error
            raise QgError(f"cannot read {name}: {cause}") from error

    def _open(self) -> BinaryIO:
        if self.is_standard_input:
            return sys.stdin.buffer
        if self.path.suffix.lower() == ".gz":
            return gzip.open(self.path)  # type: ignore[return-value]
        return self.path.open("rb")

    def _read(self, file: BinaryIO, name: str) -> Iterator[object]:
        extension = Path(self.path.name.lower().removesuffix(".gz")).suffix[1:]
        kind = self.format or extension or "jsonl"
        if kind not in FORMATS:
            raise QgError(
                f"{name}: cannot read the format {quoted(kind)}; "
                f"use one of {', '.join(FORMATS)} as the extension or as --format"
            )
        if kind not in _STREAMED and self.path.is_file():
            check_size(self.path.stat().st_size, name)
        columns = Columns(self.columns)
        match kind:
            case "json":
                return read_json(file, name, columns)
            case "csv" | "tsv":
                return read_delimited(file, name, columns)
            case "xlsx":
                return read_workbook(file, name, columns, self.sheet)
            case "parquet":
                return read_parquet(file, name, columns)
            case "txt":
                return _paragraphs(read_text(file, name))
        return read_json_lines(file, name, columns)


def _paragraphs(text: str) -> Iterator[object]:
    paragraphs = re.split(r"\n\s*\n", re.sub(r"\r\n?", "\n", text))
    return ({"context": paragraph.strip()} for paragraph in paragraphs if paragraph.strip())
