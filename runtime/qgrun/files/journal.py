"""`FILE.partial`: finished rows as JSON Lines, with a note of how far they reach.

Rows are synced before the note is replaced, so the note never claims more than the disk holds.
"""

import os
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

import msgspec

from qgrun.bundle.storage import read_json, write_json, write_whole
from qgrun.errors import QgError
from qgrun.files.json_text import dumps, loads
from qgrun.files.replace import draft_mode, move_over
from qgrun.files.writers import Output, training
from qgrun.files.writers.tables import Row

FORMAT = 1

_SYNC_SECONDS = 1
_SYNC_RECORDS = 500


class Tally(msgspec.Struct):
    records: int = 0
    questions: int = 0
    warned: int = 0
    filtered: int = 0  # records whose questions all fell under min_score or min_confidence
    errors: dict[str, int] = {}


class Progress(msgspec.Struct):
    job: dict[str, Any]  # what must be the same for a run to be resumed
    tally: Tally
    size: int = 0  # bytes of the partial file
    digest: str = ""  # of the records so far
    format: int = FORMAT


def journal_paths(out: Path) -> tuple[Path, Path]:
    """The rows and the note."""
    if out.name in ("", ".."):  # a folder that is named by where we are
        out = out.resolve()
    return out.parent / f"{out.name}.partial", out.parent / f"{out.name}.partial.qgrun"


class Journal:
    def __init__(self, output: Output, job: dict[str, Any], resume: bool) -> None:
        assert output.path
        self._output, self._out = output, output.path
        self._rows, self._note = journal_paths(self._out)
        self._context: str | None = None
        self._unsynced_note: bytes | None = None
        if self._rows.exists() and self._rows.stat().st_size and not self._note.exists():
            raise QgError(f"{self._rows} is in the way, and is no run that can resume; move it")
        mode = draft_mode(self._out)
        self._file = open(  # noqa: SIM115
            self._rows, "ab", buffering=0, opener=lambda path, flags: os.open(path, flags, mode)
        )
        try:
            self._lock()
            self.progress = self._start(job, resume)
        except BaseException:
            self._file.close()
            raise
        self._synced = time.monotonic(), self.progress.tally.records

    def append(self, rows: Iterable[Row], digest: str) -> None:
        """Add the rows of the records that were just counted in `progress.tally`."""
        rest = memoryview(b"".join(dumps(self._trimmed(row)) + b"\n" for row in rows))
        self.progress.size += len(rest)
        while rest:
            rest = rest[self._file.write(rest) :]
        self.progress.digest = digest
        self._unsynced_note = msgspec.json.encode(self.progress)
        now, records = time.monotonic(), self.progress.tally.records
        if now - self._synced[0] >= _SYNC_SECONDS or records - self._synced[1] >= _SYNC_RECORDS:
            self._sync()
            self._synced = now, records

    def complete(self) -> None:
        self._sync()
        is_ordinary = not self._out.is_symlink() and (self._out.is_file() or not self._out.exists())
        if self._output.is_plain and is_ordinary:
            move_over(self._rows, self._out)
            return
        try:
            self._output.write(self._read)
        except QgError as error:
            raise QgError(f"{error}; the rows are in {self._rows}, as JSON Lines") from error
        self._rows.unlink()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        """Leave nothing behind unless there are rows to resume from."""
        if not self._rows.exists() or not self._rows.stat().st_size:
            self._rows.unlink(missing_ok=True)
            self._note.unlink(missing_ok=True)
        else:
            with suppress(OSError):  # the last note still holds
                self._sync()
        self._file.close()

    def _trimmed(self, row: Row) -> Row:
        """Where the output holds a passage once, so does the journal."""
        if not self._output.groups_by_passage or "error" in row:
            return row
        trimmed = {name: row[name] for name in training.FIELDS if name in row}
        if row["context"] == self._context:
            del trimmed["context"]
        self._context = row["context"]
        return trimmed

    def _read(self) -> Iterator[Row]:
        context = None
        with self._rows.open("rb") as file:
            for line in file:
                row = loads(line.decode())
                if "error" not in row:
                    context = row.setdefault("context", context)
                yield row

    def _sync(self) -> None:
        if self._unsynced_note:
            os.fsync(self._file.fileno())
            write_whole(self._note, self._unsynced_note)
            self._unsynced_note = None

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
        progress = read_json(self._note, Progress, FORMAT)
        for part, value in job.items():
            if progress.job.get(part) != value:
                raise QgError(f"cannot resume: the {part} changed; restore that, or {again}")
        if size < progress.size:
            raise QgError(f"cannot resume: {self._rows} has lost rows; {again}")
        self._file.truncate(progress.size)
        return progress
