"""Question generation. The names below are the public API; docs/embedding.md describes them."""

from importlib import import_module
from typing import TYPE_CHECKING

from qgrun.errors import QgError
from qgrun.generator import Generator
from qgrun.results import Alternative, Failure, PathPart, Result

__all__ = [
    "Alternative",
    "Failure",
    "Generator",
    "PathPart",
    "QgError",
    "Quiz",
    "QuizItem",
    "Result",
    "make_quiz",
    "read_documents",
]

if TYPE_CHECKING:
    from qgrun.files.inputs import read_documents
    from qgrun.quiz.compose import Quiz, make_quiz
    from qgrun.quiz.items import QuizItem
else:
    # Imported on first use, so that a program that only decodes starts as quickly as it can.
    _MODULES = {
        "read_documents": "qgrun.files.inputs",
        "Quiz": "qgrun.quiz.compose",
        "make_quiz": "qgrun.quiz.compose",
        "QuizItem": "qgrun.quiz.items",
    }

    def __getattr__(name):
        if name not in _MODULES:
            raise AttributeError(f"module 'qgrun' has no attribute {name!r}")
        return getattr(import_module(_MODULES[name]), name)
