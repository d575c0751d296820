"""`FILE.partial`: finished rows as JSON Lines, with a note of how far they reach.

Rows are synced before the note is replaced, so the note never claims more than the disk holds.
"""

import os
import sys
from pathlib import Path
from typing import Any, Self

import msgspec

from qgrun.bundle.storage import read_json, write_json
from qgrun.errors import QgError
from qgrun.files.writers import writer_for

FORMAT = 1


class Tally(msgspec.Struct):
    records: int = 0
    questions: int = 0
    warned: int = 0
    filtered: int = 0  # records whose questions all fell under min_score
    errors: dict[str, int] = {}


class Progress(msgspec.Struct):
    job: dict[str, Any]  # what must be the same for a run to be resumed
    tally: Tally
    size: int = 0  # bytes of the partial file
    digest: str = ""  # of the records so far
    format: int = FORMAT


def journal_paths(out: Path) -> tuple[Path, Path, Path]:
    """The rows, the note, and the output while it is being converted."""
    name = out.name
    return out.parent / f"{name}.partial", out.parent / f"{name}.resume", out.parent / f"{name}.new"


class Journal:
    def __init__(self, out: Path, job: dict[str, Any], resume: bool) -> None:
        self._out = out
        self._convert = writer_for(out)
        self._rows, self._note, self._converted = journal_paths(out)
        if out.is_dir():
            raise QgError(f"{out} is a folder; name a file")
        self._file = self._rows.open("ab", buffering=0)
        try:
            self._lock()
            self.progress = self._start(job, resume)
        except BaseException:
            self._file.close()
            raise

    def append(self, lines: bytes, digest: str) -> None:
        """Add the rows of the records that were just counted in `progress.tally`."""
        rest = memoryview(lines)
        while rest:
            rest = rest[self._file.write(rest) :]
        os.fsync(self._file.fileno())
        self.progress.size += len(lines)
        self.progress.digest = digest
        write_json(self._note, self.progress)

    def complete(self) -> None:
        if self._convert is None:
            self._rows.replace(self._out)
            return
        try:
            self._convert(self._rows, self._converted)
            with self._converted.open("ab") as file:
                os.fsync(file.fileno())
            self._converted.replace(self._out)
        finally:
            self._converted.unlink(missing_ok=True)
        self._rows.unlink()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        """Leave nothing behind unless there are rows to resume from."""
        if not self._rows.exists() or not self._rows.stat().st_size:
            self._rows.unlink(missing_ok=True)
            self._note.unlink(missing_ok=True)
        self._file.close()

    def _lock(self) -> None:
        if sys.platform != "win32":
            import fcntl

            try:
                fcntl.flock(self._file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError as error:
                raise QgError(f"another run is writing {self._out}") from error

    def _start(self, job: dict[str, Any], resume: bool) -> Progress:
        size = self._rows.stat().st_size
        if not size:
            write_json(self._note, fresh := Progress(job, Tally()))
            return fresh
        again = f"delete {self._rows} to start again"
        if not resume:
            raise QgError(f"{self._rows} holds an unfinished run; pass --resume, or {again}")
        if not self._note.exists():
            raise QgError(f"cannot resume without {self._note}; {again}")
        progress = read_json(self._note, Progress, FORMAT)
        for part, value in job.items():
            if progress.job.get(part) != value:
                raise QgError(f"cannot resume: the {part} changed; restore that, or {again}")
        if size < progress.size:
            raise QgError(f"cannot resume: {self._rows} has lost rows; {again}")
        self._file.truncate(progress.size)
        return progress
