"""A page that needs no other file, to take in a browser or to print."""

import html
import json
from collections.abc import Sequence
from pathlib import Path
from string import Template

from qgrun.quiz.formats.markup import as_html, printable
from qgrun.quiz.items import QuizItem, accepted


def write_page(items: Sequence[QuizItem], title: str, out: Path) -> None:
    page = Template(Path(__file__).with_name("page.html").read_text(encoding="utf-8"))
    text = page.substitute(
        title=html.escape(printable(title)),
        questions="\n".join(_question(number, item) for number, item in enumerate(items, 1)),
        key="\n".join(map(_key_entry, items)),
    )
    out.write_bytes(text.encode())


def _question(number: int, item: QuizItem) -> str:
    if item.choices:
        right = [str(item.choices.index(item.answer))]
        inputs = "\n".join(
            f'<label><input type="radio" name="q{number}" value="{place}">'
            f"<b>{_letter(place)}</b> <span>{as_html(choice)}</span></label>"
            for place, choice in enumerate(item.choices)
        )
    else:
        right = accepted(item.answer)
        inputs = (
            f'<input type="text" name="q{number}" aria-label="Answer {number}"'
            ' autocapitalize="off" spellcheck="false">'
        )
    return f"""<fieldset data-right="{html.escape(json.dumps(right))}">
<legend><b>{number}.</b> <span>{as_html(item.question)}</span></legend>
{inputs}
<div class="feedback" hidden>
<p><b class="verdict"></b> The answer is <q>{as_html(item.answer)}</q>.</p>
<p>{as_html(item.feedback)}</p></div>
</fieldset>"""


def _key_entry(item: QuizItem) -> str:
    letter = f"<b>{_letter(item.choices.index(item.answer))}</b> " if item.choices else ""
    return f"<li>{letter}{as_html(item.answer)}</li>"


def _letter(place: int) -> str:
    return chr(ord("A") + place % 26)
