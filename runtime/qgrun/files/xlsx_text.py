"""How any text is kept in a workbook's cells, which hold only so much and not every character."""

import re

_CELL_CHARACTERS = 32_767  # in UTF-16, where an emoji counts twice
_UNSAFE = re.compile("[\0-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4})")
_ESCAPE = re.compile("_x(00[01][0-9A-F]|005F|FFF[EF])_")


def escaped(text: str) -> str:
    """XML cannot hold control characters; Excel reads _xHHHH_ back as them."""
    return _UNSAFE.sub(lambda match: f"_x{ord(match[0]):04X}_", text)


def unescaped(text: str) -> str:
    return _ESCAPE.sub(lambda match: chr(int(match[1], 16)), text)


def in_cells(name: str, text: str) -> dict[str, str]:
    """Text that is too long for one cell goes on in the columns `name (2)`, and so on."""
    text = escaped(text)
    size = _CELL_CHARACTERS
    if len(text) > size // 2 and max(text) > "\uffff":
        size //= 2
    cells = {name: text[:size]}
    for part, start in enumerate(range(size, len(text), size), 2):
        cells[continuation(name, part)] = text[start : start + size]
    return cells


def continuation(name: str, part: int) -> str:
    return f"{name} ({part})"


def is_full(cell: object) -> bool:
    """Whether this may be a piece that goes on in the next column."""
    return isinstance(cell, str) and len(cell) > _CELL_CHARACTERS // 3
