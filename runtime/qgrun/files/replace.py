"""Replacing a user's file: all at once, through symbolic links, and with its permissions."""

import os
import stat
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Gives a file to write, which becomes `path` if the block ends without an error."""
    if path.exists() and not path.is_file():  # a pipe or a device is written, never replaced
        yield path
        return
    target = Path(os.path.realpath(path))
    draft = target.with_name(f".qgrun-{uuid.uuid4().hex}")
    try:
        draft.touch(draft_mode(target), exist_ok=False)
        yield draft
        move_over(draft, target)
    finally:
        draft.unlink(missing_ok=True)


def draft_mode(path: Path) -> int:
    """Work in progress is private if it will replace a file, which may be private too."""
    return 0o600 if path.exists() else 0o666


def move_over(draft: Path, target: Path) -> None:
    """Both are in one folder, and `target` is a regular file or absent."""
    with draft.open("ab") as file:
        os.fsync(file.fileno())
    if target.exists():
        old = target.stat()
        with suppress(PermissionError, AttributeError):  # not ours to give, or Windows
            os.chown(draft, -1, old.st_gid)
            os.chown(draft, old.st_uid, -1)
        draft.chmod(stat.S_IMODE(old.st_mode))
    draft.replace(target)
