"""When two questions count as the same one."""

import re

from qgrun.text.analysis.tokens import ARTICLES


def gist(question: str) -> str:
    """Equal for questions that differ only in case, articles, spacing or punctuation."""
    words = re.findall(r"\w+", question.casefold())
    return "".join(word for word in words if word not in ARTICLES)
