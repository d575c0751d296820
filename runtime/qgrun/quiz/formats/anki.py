"""An Anki deck, with a card for each question."""

import itertools
import sqlite3
import time
import zipfile
import zlib
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from qgrun.quiz.formats.markup import as_html, printable
from qgrun.quiz.items import QuizItem

_NOTE_TYPE = 1_700_264_913  # the same in every deck, so that Anki keeps one copy of it
_CARD = {
    "name": "Question",
    "qfmt": "<p>{{Question}}</p>{{Choices}}",
    "afmt": '{{FrontSide}}<hr id="answer"><p><b>{{Answer}}</b></p><p>{{Feedback}}</p>',
}
_STYLE = ".card { font: 20px/1.4 sans-serif; max-width: 36em; margin: 1em auto; padding: 0 1em; }"


def write_deck(items: Sequence[QuizItem], title: str, out: Path) -> None:
    import genanki

    fields = [{"name": name} for name in ("Question", "Choices", "Answer", "Feedback")]
    model = genanki.Model(_NOTE_TYPE, "qgrun quiz", fields, [_CARD], _STYLE)
    title = printable(title)
    deck = genanki.Deck((1 << 32) + zlib.crc32(title.encode()), title)
    for place, item in enumerate(items):
        listed = "".join(f"<li>{_field(choice)}</li>" for choice in item.choices)
        choices = f'<ol type="A">{listed}</ol>' if listed else ""
        texts = [_field(item.question), choices, _field(item.answer), _field(item.feedback)]
        deck.add_note(genanki.Note(model, texts, due=place))

    # genanki's own `write_to_file` would leave a copy of the deck in the temporary folder.
    with closing(sqlite3.connect(":memory:")) as database, zipfile.ZipFile(out, "w") as package:
        now = time.time()
        genanki.Package(deck).write_to_db(database.cursor(), now, itertools.count(int(now * 1000)))
        database.commit()
        package.writestr("collection.anki2", database.serialize(), zipfile.ZIP_DEFLATED)
        package.writestr("media", "{}")


def _field(text: str) -> str:
    """Anki reads square brackets as sound or LaTeX, and backslashes as MathJax."""
    return as_html(text).replace("[", "&#91;").replace("\\", "&#92;")
