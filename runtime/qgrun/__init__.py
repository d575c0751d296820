"""Question generation. The names below are the public API; docs/embedding.md describes them."""

from qgrun.errors import QgError
from qgrun.generator import Generator
from qgrun.results import Alternative, Failure, PathPart, Result

__all__ = ["Alternative", "Failure", "Generator", "PathPart", "QgError", "Result"]
