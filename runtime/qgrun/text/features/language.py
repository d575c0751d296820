"""A check for text that is plainly not English."""

from collections.abc import Container

from qgrun.text.features.window import Window

_LAST_LATIN = "\u024f"


def looks_foreign(window: Window, english: Container[str]) -> bool:
    """Whether most letters are not Latin, or most lower-case words are unknown."""
    spellings = window.tokens.spellings
    text = "".join(spellings)
    if not text.isascii():
        letters = [c for c in text if c.isalpha()]
        if 2 * sum(c > _LAST_LATIN for c in letters) > len(letters):
            return True
    words = [word for word in filter(str.isalpha, filter(str.islower, spellings)) if len(word) > 2]
    return len(words) >= 4 and 2 * sum(map(english.__contains__, words)) < len(words)
