"""Several files and folders, read as one run of records."""

import os
import re
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from qgrun.errors import QgError, RecordError
from qgrun.files.columns import Columns
from qgrun.files.readers import FORMATS, RECORD_FORMATS, Source, extension


class Inputs:
    """Folders are listed once, now, so that files written later are never read."""

    def __init__(
        self,
        paths: Sequence[Path],
        format: str | None = None,
        columns: tuple[str, ...] = (),
        sheet: str | None = None,
    ) -> None:
        Columns(columns)  # a bad setting is one error, not one for each file
        self.reading = repr((format, columns, sheet))
        self._is_several = len(paths) > 1 or any(path.is_dir() for path in paths)
        files = dict.fromkeys(file for path in paths for file in _files(path, format))
        self.sources = [Source(file, format, columns, sheet) for file in files]
        self.expected: int | None = None  # about how many records there are, as reading goes on

    @property
    def can_be_counted(self) -> bool:
        """Whether a second reading is possible, and cheap beside decoding."""
        return all(x.is_regular_file and x.kind in RECORD_FORMATS for x in self.sources)

    def records(self) -> Iterator[object]:
        """Among several files, each record names its `source`, and a bad file is one bad record."""
        sizes = [x.path.stat().st_size if x.is_regular_file else 0 for x in self.sources]
        total, count, read = sum(sizes), 0, 0
        for source, size in zip(self.sources, sizes, strict=True):
            found = _labelled(source) if self._is_several else source.records()
            read += size
            if source.kind not in RECORD_FORMATS and size:
                passages = list(found)
                self.expected = round((count + len(passages)) * total / read)
                found = iter(passages)
            for record in found:
                count += 1
                yield record

    def check_not_overwritten(self, out: Path) -> None:
        if out.exists():
            self.check_not_written(out.stat(), str(out))

    def check_not_written(self, out: os.stat_result, name: str) -> None:
        if any(source.is_same_file(out) for source in self.sources):
            raise QgError(f"{name} is the input, which is never overwritten; choose another output")


def read_documents(*paths: str | os.PathLike[str]) -> Iterator[Any]:
    """Records from files and folders. Among several files, a bad one gives an error in its place,
    which a generator turns into a failed result."""
    return Inputs([Path(path) for path in paths]).records()


def _labelled(source: Source) -> Iterator[object]:
    try:
        for record in source.records():
            if isinstance(record, RecordError):
                yield RecordError(record.code, f"{source.name}: {record}", record.identifier)
            elif isinstance(record, dict) and record.get("source") is None:
                yield record | {"source": source.name}
            else:
                yield record
    except QgError as error:
        yield RecordError("unreadable_file", str(error), source.name)


def _files(path: Path, format: str | None) -> list[Path]:
    """A folder's files of the known formats, or of `format` alone, in the order of their names."""
    if str(path) == "-":
        return [path]
    if not path.exists():
        raise QgError(f"cannot read {path}: No such file or directory")
    if not path.is_dir():
        return [path]
    unlisted: list[Path] = []  # reading one of these folders gives its error row
    every = []
    for folder, inner, names in os.walk(path, onerror=lambda x: unlisted.append(Path(x.filename))):
        inner[:] = [name for name in inner if not _is_hidden(name)]
        every += [Path(folder, name) for name in names if not _is_hidden(name)]
    wanted = FORMATS if format is None else (format,)
    files = [x for x in every if extension(x) in wanted and (x.is_file() or not x.exists())]
    if not files:
        raise QgError(f"{path} holds no file that ends in {', '.join(wanted)}")
    if format is None and (skipped := sorted(set(every) - set(files))):
        kinds = ", ".join(sorted({file.suffix or file.name for file in skipped})[:10])
        warnings.warn(f"{path}: skipped {len(skipped):,} of another format ({kinds})", stacklevel=1)
    return sorted(files + unlisted, key=_natural_order)


def _is_hidden(name: str) -> bool:
    """Office marks an open document with a file whose name starts with ~$."""
    return name.startswith((".", "~$")) or name == "__MACOSX"


def _natural_order(path: Path) -> tuple[str, Path]:
    """Chapter 2 comes before chapter 10."""
    return re.sub(r"[0-9]+", lambda number: number[0].zfill(20), str(path).casefold()), path
