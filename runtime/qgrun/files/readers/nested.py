"""SQuAD's and MRQA's nesting: a data set holds articles, paragraphs and then questions."""

from collections.abc import Iterator
from typing import Any

_INHERITED = ("title", "source", "section", "page")


def flattened(value: Any) -> Iterator[Any]:
    """A record for each question, or for each paragraph that has none."""
    match value:
        case {"header": dict()} if len(value) == 1:  # MRQA's first line
            return
        case {"data": [{"paragraphs": _}, *_] as articles} if "context" not in value:
            for article in articles:
                yield from _of_article(article)
        case _:
            yield from _of_article(value)


def _of_article(article: Any) -> Iterator[Any]:
    if _holds(article, "paragraphs") and "context" not in article:
        for paragraph in article["paragraphs"]:
            yield from _of_paragraph(_inherited(article) | paragraph)
    else:
        yield from _of_paragraph(article)


def _of_paragraph(paragraph: Any) -> Iterator[Any]:
    if not _holds(paragraph, "qas") or paragraph.get("answer") is not None:
        yield paragraph
        return
    if not paragraph["qas"]:
        yield {name: value for name, value in paragraph.items() if name != "qas"}
    # Lists, such as MRQA's tokens, would be written out again for every question.
    shared = {name: x for name, x in paragraph.items() if not isinstance(x, list | dict)}
    for question in paragraph["qas"]:
        named = {"id": question["qid"]} if "qid" in question else {}
        yield shared | named | question


def _holds(value: Any, name: str) -> bool:
    inner = value.get(name) if isinstance(value, dict) else None
    return isinstance(inner, list) and all(isinstance(item, dict) for item in inner)


def _inherited(article: dict[str, Any]) -> dict[str, Any]:
    return {name: article[name] for name in _INHERITED if article.get(name) is not None}
