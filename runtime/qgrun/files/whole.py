"""Reading a file that its format does not let us stream."""

from typing import BinaryIO

from qgrun.errors import QgError

MAX_FILE = 1 << 30


def read_bytes(file: BinaryIO, name: str) -> bytes:
    data = file.read(MAX_FILE + 1)
    check_size(len(data), name)
    return data


def check_size(size: int, name: str) -> None:
    if size > MAX_FILE:
        raise QgError(
            f"{name} is over {MAX_FILE >> 20} MiB, the limit for a format that is read whole; "
            "JSON Lines and Parquet have no limit"
        )


def read_text(file: BinaryIO, name: str) -> str:
    import charset_normalizer

    best = charset_normalizer.from_bytes(
        read_bytes(file, name),
        cp_isolation=["utf_8", "utf_16", "cp1252"],
        threshold=100,  # odd text is still text
        preemptive_behaviour=False,  # a passage may mention a charset
    ).best()
    if best is None or "\0" in str(best)[:4096]:
        raise QgError(f"{name} is not UTF-8, UTF-16 or Windows-1252 text; save it as UTF-8")
    return str(best)
