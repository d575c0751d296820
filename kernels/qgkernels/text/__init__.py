"""The hot loops of the text stages in C++. Their plain twins, in `qgrun.text`, define them."""

from functools import cache
from types import ModuleType
from typing import Any


@cache
def native_text() -> ModuleType | None:
    """None where the install could not compile the extension."""
    try:
        from qgkernels import _native
    except ImportError:
        return None
    return _native


def native_lookup(numbers: dict[str, Any]) -> object | None:
    """A dict in the form that the C++ reads."""
    native = native_text()
    return native.Lookup(numbers) if native else None
