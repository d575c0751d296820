"""The hot loops of the text stages in C++. Their plain twins, in `qgrun.text`, define them."""

from functools import cache
from types import ModuleType


@cache
def native_text() -> ModuleType | None:
    """None where the install could not compile the extension."""
    try:
        from qgkernels import _native
    except ImportError:
        return None
    return _native
