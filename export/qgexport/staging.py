"""Replacing a folder only once its successor is whole."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from qgrun.bundle.manifest import MANIFEST_FILE, parse_manifest
from qgrun.bundle.storage import read_json
from qgrun.errors import QgError


@contextmanager
def staged(out: Path) -> Iterator[Path]:
    """An empty folder beside `out`, which takes its place if all goes well."""
    out = out.resolve()
    out.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=f".{out.name}.", dir=out.parent) as scratch:
        new, old = Path(scratch, "new"), Path(scratch, "old")
        new.mkdir()
        yield new
        try:
            if out.exists():
                out.rename(old)
            new.rename(out)
        finally:
            if old.exists() and not out.exists():
                old.rename(out)


def check_replaceable(out: Path) -> None:
    """Only a bundle is ever replaced, and only if nothing else has been put in its folder."""
    if not out.exists():
        return
    if not out.is_dir():
        raise QgError(f"{out} is a file; choose another --out")
    ours = set()
    if (file := out / MANIFEST_FILE).exists():
        manifest, _ = parse_manifest(file, read_json(file, dict[str, Any]))
        ours = {MANIFEST_FILE, *manifest.files, *manifest.plan_files}
    for path in out.iterdir():
        if path.name not in ours and path.suffix != ".engine":
            raise QgError(
                f"{out} holds {path.name}, which is no part of a bundle; choose another --out"
            )
