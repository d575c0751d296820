"""Seconds from starting `qgrun quiz` to a finished page of 15 questions, for 5,000 words.

    python -m benchmarks.quiz.speed [DOCUMENT...]

With no documents, the chapters of this folder are saved as Markdown, HTML, Word and PDF.
"""

import argparse
import statistics
import tempfile
from itertools import chain, pairwise
from pathlib import Path
from xml.sax.saxutils import escape

from benchmarks.common import measure, program, show
from benchmarks.quiz import chapters
from qgrun import read_documents
from qgrun.records import HINTS, Hints

WORDS = 5000


def saved_four_ways(folder: Path) -> list[Path]:
    import docx
    from reportlab.lib.styles import getSampleStyleSheet
    from reportlab.platypus import Paragraph, SimpleDocTemplate

    blocks: list[tuple[bool, list[str]]] = []  # if it is a heading; its plain and bold runs in turn
    words, section = 0, None
    for record in read_documents(*chapters("dev"), *chapters("test")):
        if words < WORDS:
            if record["section"] != section:
                blocks.append((True, [section := record["section"]]))
            cuts = [0, *chain(*record.get(HINTS, Hints()).terms), None]
            blocks.append((False, [record["context"][a:b] for a, b in pairwise(cuts)]))
            words += len(record["context"].split())

    paths = [folder / f"chapter.{kind}" for kind in ("md", "html", "docx", "pdf")]
    markdown, html, story, word = [], [], [], docx.Document()
    styles = getSampleStyleSheet()
    for is_heading, runs in blocks:
        markdown.append("## " * is_heading + "**".join(runs))
        text = "".join(f"<b>{escape(x)}</b>" if n % 2 else escape(x) for n, x in enumerate(runs))
        html.append(f"<h2>{text}</h2>" if is_heading else f"<p>{text}</p>")
        paragraph = word.add_paragraph("", "Heading 2" if is_heading else None)
        for n, run in enumerate(runs):
            paragraph.add_run(run).bold = n % 2 == 1
        story.append(Paragraph(text, styles["Heading2" if is_heading else "BodyText"]))
    paths[0].write_text("\n\n".join(markdown), encoding="utf-8")
    paths[1].write_text("\n".join(html), encoding="utf-8")
    word.save(paths[2])
    SimpleDocTemplate(str(paths[3])).build(story)
    return paths


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("documents", type=Path, nargs="*")
    parser.add_argument("--runs", type=int, default=3)
    given = parser.parse_args()
    results = {}
    with tempfile.TemporaryDirectory() as name:
        for path in given.documents or saved_four_ways(Path(name)):
            command = program("qgrun", "quiz", path, "-n", 15, "-o", Path(name, "quiz.html"))
            seconds, megabytes = zip(*(measure(command) for _ in range(given.runs)), strict=True)
            results[path.name] = {
                "words": sum(len(x["context"].split()) for x in read_documents(path)),
                "median seconds": statistics.median(seconds),
                "peak MB": max(megabytes),
            }
    show(results)


if __name__ == "__main__":
    main()
