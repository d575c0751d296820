"""JSON as Python programs write it, which may hold NaN or half of a surrogate pair."""

import json
import math
from typing import Any

import msgspec


def _finite(text: str) -> float | None:
    number = float(text)
    return number if math.isfinite(number) else None


_decoder = json.JSONDecoder(parse_constant=_finite, parse_float=_finite, strict=False)
_encoder = msgspec.json.Encoder(enc_hook=str)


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
