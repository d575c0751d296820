"""Where a question's words came from."""

from qgkernels.text import native_text
from qgrun.text.features.window import Window


def align(forms: list[str], window: Window) -> list[int | None]:
    """Each word's likeliest place in the window: beside its neighbours, or in the sentence."""
    if native := native_text():
        positions: list[int | None] = native.align(forms, window)
        return positions
    return plain_align(forms, window)


def plain_align(forms: list[str], window: Window) -> list[int | None]:
    source, sentence = window.tokens.words, window.sentence
    positions: list[int | None] = []
    previous = None
    for n, form in enumerate(forms):
        count = source.count(form)
        if count > 1:
            following = forms[n + 1 : n + 2] or None
            fits = [
                ((at - 1 == previous) + (source[at + 1 : at + 2] == following), at in sentence, -at)
                for at, word in enumerate(source)
                if word == form
            ]
            previous = -max(fits)[2]
        else:
            previous = source.index(form) if count else None
        positions.append(previous)
    return positions
