"""The output formats. A job keeps its rows as JSON Lines, and converts them when it is done."""

import gzip
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import BinaryIO

from qgrun.errors import QgError, missing_extra, quoted
from qgrun.files.json_text import dumps
from qgrun.files.replace import replacing
from qgrun.files.writers import tables, training
from qgrun.files.writers.tables import Row, Rows
from qgrun.results import CONSTANT_FIELDS, OUTPUT_FIELDS

_Write = Callable[[Rows, Path], None]
_LIBRARIES = {".xlsx": "openpyxl", ".parquet": "pyarrow"}


@dataclass(frozen=True)
class Output:
    """Where a job's rows go. No `path` is standard output; `to` is `hf`, `beir` or None."""

    path: Path | None
    to: str | None = None

    def __post_init__(self) -> None:
        """A bad choice fails now, not after hours of decoding."""
        if self.to not in (None, "hf", "beir"):
            raise QgError(f"--to is {quoted(self.to)}; it must be hf or beir")
        if self.to == "beir":
            if self.path is None or self.path.is_file():
                raise QgError("--to beir writes three files; name their folder with -o FOLDER")
        elif self.path is not None:
            if self.path.is_dir():
                raise QgError(f"{self.path} is a folder; name a file")
            if self._extension() not in self._writers():
                known = ", ".join(self._writers())
                raise QgError(f"cannot tell the format of {self.path}; end its name in {known}")
            if library := _LIBRARIES.get(self._extension()):
                try:
                    import_module(library)
                except ImportError as error:
                    raise missing_extra(error, "tables") from error

    @property
    def files(self) -> list[Path]:
        if self.path is None:
            return []
        return training.beir_files(self.path) if self.to == "beir" else [self.path]

    @property
    def is_plain(self) -> bool:
        """Whether the job's own JSON Lines are the output."""
        return self.to is None and self._extension() in (".jsonl", ".ndjson")

    @property
    def groups_by_passage(self) -> bool:
        """Whether a passage is written once, however many questions it has."""
        return self.to == "beir" or self._extension() == ".json"

    def write_stream(self, rows: Iterable[Row], stream: BinaryIO | gzip.GzipFile) -> None:
        """As JSON Lines."""
        if self.to == "hf":
            rows = training.hugging_face(rows)
        stream.writelines(dumps(row) + b"\n" for row in rows)

    def write(self, rows: Rows) -> None:
        assert self.path
        if self.to == "beir":
            training.write_beir(rows, self.path)
            return
        with replacing(self.path) as draft:
            self._writers()[self._extension()](rows, draft)

    def _extension(self) -> str:
        name = self.path.name.lower() if self.path else ""
        return ".jsonl.gz" if name.endswith(".jsonl.gz") else "." + name.rpartition(".")[2]

    def _writers(self) -> dict[str, _Write]:
        lines: dict[str, _Write] = {
            ".jsonl": self._write_lines,
            ".ndjson": self._write_lines,
            ".jsonl.gz": self._write_gzip,
        }
        if self.to == "hf":
            return lines | {".parquet": training.write_hugging_face_parquet}
        return lines | {
            ".json": training.write_squad,
            ".csv": _as_table(tables.write_delimited),
            ".tsv": _as_table(partial(tables.write_delimited, delimiter="\t")),
            ".xlsx": _as_table(tables.write_workbook),
            ".parquet": _as_table(tables.write_parquet),
        }

    def _write_lines(self, rows: Rows, out: Path) -> None:
        with out.open("wb") as file:
            self.write_stream(rows(), file)

    def _write_gzip(self, rows: Rows, out: Path) -> None:
        """With no name in its header, which would be the draft's."""
        with out.open("wb") as file, gzip.GzipFile("", "wb", 6, file) as packed:
            self.write_stream(rows(), packed)


def _as_table(write: Callable[..., None]) -> _Write:
    return partial(write, order=_our_fields_first)


def _our_fields_first(seen: Iterable[str]) -> list[str]:
    """The usual output fields, those others that occur, and then the input's own columns."""
    names = list(seen)
    ours = [name for name in OUTPUT_FIELDS if name in CONSTANT_FIELDS or name in names]
    return list(dict.fromkeys(ours + names))
