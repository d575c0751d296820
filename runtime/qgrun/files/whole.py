"""Reading a file that its format does not let us stream."""

import codecs
from typing import BinaryIO

from qgrun.errors import QgError

MAX_FILE = 1 << 30

_EMPTY = (b"", codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)


def read_bytes(file: BinaryIO, name: str) -> bytes:
    """`file` is seekable. Seeking in a gzip unpacks it without keeping anything."""
    start = file.tell()
    file.seek(start + MAX_FILE)
    check_size(MAX_FILE + len(file.read(1)), name)
    file.seek(start)
    return file.read()


def check_size(size: int, name: str) -> None:
    if size > MAX_FILE:
        raise QgError(
            f"{name} is over {MAX_FILE >> 20} MiB, the limit for a format that is read whole; "
            "JSON Lines and Parquet have no limit"
        )


def read_text(file: BinaryIO, name: str) -> str:
    """What a byte-order mark says, else UTF-8, else Windows-1252."""
    from bs4 import UnicodeDammit

    data = read_bytes(file, name)
    if data in _EMPTY:
        return ""
    # Any bytes are Latin-1, so it ends the list before the library begins to guess.
    found = UnicodeDammit(data, user_encodings=["utf-8", "windows-1252", "latin-1"])
    text = found.unicode_markup or ""
    head = text[:4096]
    if found.original_encoding == "latin-1" or head.count("\0") > max(len(head) // 4, 1):
        raise QgError(f"{name} is not UTF-8, UTF-16 or Windows-1252 text; save it as UTF-8")
    return text
