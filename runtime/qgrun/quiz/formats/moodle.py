"""Moodle XML and GIFT. A typed answer is plain text in both; everything else is HTML."""

import re
from collections.abc import Sequence
from pathlib import Path
from xml.etree.ElementTree import Element

from qgrun.quiz.formats.markup import as_html, element, printable, xml_document
from qgrun.quiz.items import QuizItem, accepted

_NAME_CHARACTERS = 60


def write_xml(items: Sequence[QuizItem], _title: str, out: Path) -> None:
    questions = (_xml_question(number, item) for number, item in enumerate(items, 1))
    out.write_bytes(xml_document(element("quiz", *questions)))


def write_gift(items: Sequence[QuizItem], _title: str, out: Path) -> None:
    questions = (_gift_question(number, item) for number, item in enumerate(items, 1))
    out.write_bytes("\n".join(questions).encode())


def _name(number: int, item: QuizItem) -> str:
    """Moodle lists questions by name, and strips tags from names."""
    words = re.sub("[<>]", " ", printable(item.question[:_NAME_CHARACTERS])).split()
    return f"{number:02} {' '.join(words)}"


def _patterns(answer: str) -> list[str]:
    """A bare asterisk would match anything."""
    return [" ".join(printable(x).split()).replace("*", r"\*") for x in accepted(answer)]


def _xml_question(number: int, item: QuizItem) -> Element:
    def rich(tag: str, text: str, **attributes: str) -> Element:
        return element(tag, element("text", as_html(text)), format="html", **attributes)

    if item.choices:
        answering = [
            element("single", "true"),
            element("shuffleanswers", "true"),
            element("answernumbering", "abc"),
            *(rich("answer", x, fraction="100" if x == item.answer else "0") for x in item.choices),
        ]
    else:
        answering = [
            element("usecase", "0"),
            *(
                element("answer", element("text", x), fraction="100")
                for x in _patterns(item.answer)
            ),
        ]
    return element(
        "question",
        element("name", element("text", _name(number, item))),
        rich("questiontext", item.question),
        rich("generalfeedback", item.feedback),
        element("defaultgrade", "1"),
        *answering,
        type="multichoice" if item.choices else "shortanswer",
    )


def _gift_question(number: int, item: QuizItem) -> str:
    if item.choices:
        lines = [
            ("=" if choice == item.answer else "~") + _gift_text(as_html(choice), "html")
            for choice in item.choices
        ]
    else:
        # An arrow would make it a matching question. It has no escape, but a wildcard stands in.
        patterns = (pattern.replace("->", "-*>") for pattern in _patterns(item.answer))
        lines = ["=" + _gift_text(pattern, "plain") for pattern in patterns]
    if item.feedback:
        lines.append("####" + _gift_text(as_html(item.feedback), "html"))
    name, question = _escaped(_name(number, item)), _escaped(as_html(item.question))
    return f"::{name}::[html]{question} {{\n" + "".join(f"  {line}\n" for line in lines) + "}\n"


def _gift_text(text: str, markup: str) -> str:
    """Naming the markup keeps an opening % or [ from being read as a weight or a markup."""
    return f"[{markup}]{_escaped(text)}" if text.startswith(("%", "[")) else _escaped(text)


def _escaped(text: str) -> str:
    return re.sub(r"[\\{}=~#:]", r"\\\g<0>", text)
