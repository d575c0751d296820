"""Keeping text as text inside HTML and XML."""

import html
import re
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

_NOT_XML = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def printable(text: str) -> str:
    return _NOT_XML.sub(" ", text)


def as_html(text: str) -> str:
    return re.sub(r"\r\n?|\n", "<br>", html.escape(printable(text), quote=False))


def element(tag: str, *content: Element | str, **attributes: str) -> Element:
    made = Element(tag, {name: printable(value) for name, value in attributes.items()})
    made.extend(part for part in content if isinstance(part, Element))
    made.text = printable("".join(part for part in content if isinstance(part, str))) or None
    return made


def xml_document(root: Element) -> bytes:
    ElementTree.indent(root)
    document: bytes = ElementTree.tostring(root, "UTF-8", xml_declaration=True)
    return document + b"\n"
