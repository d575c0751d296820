"""JSON as Python programs write it, which may hold NaN or half of a surrogate pair."""

import json
import math
import re
from typing import Any

import msgspec


def _finite(text: str) -> float | None:
    number = float(text)
    return number if math.isfinite(number) else None


_decoder = json.JSONDecoder(parse_constant=_finite, parse_float=_finite, strict=False)
_encoder = msgspec.json.Encoder(enc_hook=str)
_SURROGATE = re.compile("[\ud800-\udfff]")


def loads(text: str) -> Any:
    """NaN and the infinities become None. Raises ValueError or RecursionError."""
    return _decoder.decode(text)


def dumps(value: object) -> bytes:
    """A lone surrogate is written as its escape, and a value that JSON lacks as text."""
    try:
        return _encoder.encode(value)
    except UnicodeEncodeError:
        plain = msgspec.to_builtins(value, enc_hook=str)
        text = json.dumps(plain, ensure_ascii=False, separators=(",", ":"))
        return text.encode("utf-8", "backslashreplace")


def well_formed(value: Any) -> Any:
    """With U+FFFD for each lone surrogate, which keeps offsets. Most readers refuse surrogates."""
    if isinstance(value, str):
        return value if value.isascii() else _SURROGATE.sub("\ufffd", value)
    if isinstance(value, dict):
        return {well_formed(name): well_formed(item) for name, item in value.items()}
    return list(map(well_formed, value)) if isinstance(value, list) else value
