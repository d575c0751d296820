"""The files that a quiz can be saved as."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path

from qgrun.errors import QgError, missing_extra, quoted
from qgrun.files.replace import replacing
from qgrun.quiz.formats import anki, moodle, page, qti, sheets
from qgrun.quiz.items import QuizItem


@dataclass(frozen=True, slots=True)
class Format:
    extension: str
    write: Callable[[Sequence[QuizItem], str, Path], None]  # the items, the title, the file
    library: str | None = None
    fault: Callable[[QuizItem], str | None] = lambda _: None  # why it cannot hold an item
    needs_choices: bool = False


FORMATS = {
    "html": Format(".html", page.write_page),
    "xlsx": Format(".xlsx", sheets.write_review_workbook, "openpyxl"),
    "csv": Format(".csv", sheets.write_review_csv),
    "jsonl": Format(".jsonl", sheets.write_json_lines),
    "moodle": Format(".xml", moodle.write_xml),
    "gift": Format(".gift", moodle.write_gift),
    "qti": Format(".zip", qti.write_package),
    "anki": Format(".apkg", anki.write_deck, "genanki"),
    "kahoot": Format(".xlsx", sheets.write_kahoot, "openpyxl", sheets.kahoot_fault, True),
}


def format_named(name: str) -> Format:
    if name not in FORMATS:
        raise QgError(f"no quiz format is named {quoted(name)}; choose from {', '.join(FORMATS)}")
    return FORMATS[name]


def format_for(path: Path, to: str | None) -> Format:
    """Fails now for a missing folder or library, and not after the quiz is made."""
    matching = (x for x in FORMATS.values() if x.extension == path.suffix.lower())
    found = format_named(to) if to else next(matching, None)
    if found is None:
        extensions = ", ".join(dict.fromkeys(x.extension for x in FORMATS.values()))
        raise QgError(f"cannot tell the format of {path}; end its name in {extensions}")
    if found.library and path.suffix.lower() != found.extension:
        raise QgError(f"the name of a file for {to} must end in {found.extension}")
    if not path.parent.is_dir() or path.is_dir():
        raise QgError(f"cannot write {path}: it must name a file in a folder that exists")
    try:
        if found.library:
            import_module(found.library)
    except ImportError as error:
        raise missing_extra(error, "documents") from error
    return found


def write_quiz(items: Sequence[QuizItem], path: Path, to: str | None, title: str | None) -> None:
    form = format_for(path, to)
    if not items:
        raise QgError(f"the quiz has no questions, so {path} was not written")
    faults = [f"{quoted(x.question)} {fault}" for x in items if (fault := form.fault(x))]
    if faults:
        raise QgError(f"{path} was not written: {'; '.join(faults)}")
    with replacing(path) as draft:
        form.write(items, title or path.stem, draft)
