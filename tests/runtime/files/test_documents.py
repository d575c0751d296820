"""Markdown, HTML, Word and PDF give the same prose, and bad files give clear errors."""

import io
import zipfile

import docx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from reportlab.pdfgen.canvas import Canvas

from qgrun import QgError, read_documents
from qgrun.files.documents import read_document
from qgrun.records import HINTS
from tests.support import ROOT

CHAPTER = ROOT / "examples/chapter.md"
SAVED = ROOT / "tests/fixtures/documents"
KEPT = "The mill was built in 1854."


def read(data, kind):
    return read_document(io.BytesIO(data.encode() if isinstance(data, str) else data), "f", kind)


def contexts(data, kind):
    return [record["context"] for record in read(data, kind)]


def terms(record):
    return [record["context"][a:b] for a, b in record[HINTS].terms] if HINTS in record else []


def pdf(*pages, **options):
    """Each page is a list of (x, distance from the top, text) and perhaps a font and its size."""
    file = io.BytesIO()
    canvas = Canvas(file, (600, 800), **options)
    for page in pages:
        for x, y, text, *font in page:
            canvas.setFont(*font or ("Helvetica", 10))
            canvas.drawString(x, 800 - y, text)
        canvas.rect(50, 50, 100, 100)
        canvas.showPage()
    canvas.save()
    return file.getvalue()


def column(text, x=60, y=100):
    return [(x, y + 12 * i, line) for i, line in enumerate(text.split("|"))]


def test_a_chapter_keeps_its_prose_and_lists_and_nothing_else():
    records = list(read_documents(CHAPTER))
    text = "\n".join(record["context"] for record in records)
    assert len(records) == 17
    assert "a leaking main: a drop in pressure, damp ground, heavy flow at night." in text
    for left_out in ("#", "*", ".png", "49 metres", "Mud and silt", "Draw a", "Second edition"):
        assert left_out not in text
    assert (records[1]["source"], records[1]["section"]) == (str(CHAPTER), "Roman aqueducts")
    assert terms(records[4]) == ["Cholera", "miasma theory"]


@pytest.mark.parametrize("kind", ["html", "docx", "pdf"])
def test_the_four_formats_give_the_same_passages(kind):
    def passages(path):
        return [(x["section"], x["context"], terms(x)) for x in read_documents(path)]

    assert passages(SAVED / f"chapter.{kind}") == passages(CHAPTER)


def test_a_passage_has_the_page_where_it_starts():
    pages = {x["context"][:16]: x["page"] for x in read_documents(SAVED / "chapter.pdf")}
    starts = "No city can outg", "Parliament acted", "A modern treatme", "The cheapest new"
    assert [pages[start] for start in starts] == [1, 1, 2, 3]


@pytest.mark.parametrize(
    "noise",
    [
        "```\nprint the total of all the rows.\n```",
        "    print the total of all the rows.",
        "| This cell holds a sentence. |\n| --- |\n| So does this one here. |",
        "![The mill stands by the river.](mill.png)",
        "**Figure 2.1:** The mill stands by the river.",
        "- [Go on to the next chapter of this book.](next.md)",
        "<!-- This is a note to the editor. -->",
        "$$ E = m c^2 + x + y + z + w $$",
        "## 3.4 Review Questions\n\nSay why it was built.\n\n### Harder\n\nSay who built it.",
        "**References**\n\nLund, E. A history of the mill. Oslo, 1901.",
        "Exercise 4. Explain why the mill was built.",
    ],
)
def test_what_is_not_prose_is_skipped(noise):
    text = f"---\ntitle: This is the title of it.\n---\n{KEPT}\n\n{noise}\n\n## Next\n\n{KEPT}"
    assert contexts(text, "md") == [KEPT, KEPT]


@pytest.mark.parametrize(
    "text",
    [
        f"## Sources of energy\n\n{KEPT}",
        f"# Contents\n\nThis is not kept at all.\n\n## Mills\n\n{KEPT}",
        f"##\xa0References\n\nThis is not kept at all.\n\n##\xa0Mills\n\n{KEPT}",
        f"## Exercise and health\n\n{KEPT}",
        f"Figure 2 shows a mill. {KEPT}",
    ],
)
def test_prose_that_only_looks_like_apparatus_is_kept(text):
    (context,) = contexts(text, "md")
    assert context.endswith(KEPT)


def test_footnotes_and_their_marks_are_dropped():
    assert contexts(f"{KEPT}[^1] [12]\n\n[^1]: This note is at the foot.", "md") == [KEPT]


def test_a_web_page_loses_its_furniture():
    page = f"""<body class="sidebar"><div>Accept our cookies to go on.</div><main>
    <header><h1>Mills<a class="headerlink" href="#m">¶</a></h1><p>Posted on a Monday.</p></header>
    <p hidden>Nobody sees this text.</p><script>say("This is a script.")</script>
    <p>It ground 10<sup>6</sup> sacks of <a class="reference" href="r">r&yacute;e</a>.<sup><a
    href="#n">[1]</a></sup> Its <b>over</b><b>shot </b><b>wheel</b> drove a stone called a runner.
    <br><br>{KEPT}<aside>Read our other pages too.</aside></main>"""
    first, second = read(page, "html")
    assert first["context"] == (
        "It ground 10⁶ sacks of rýe. Its overshot wheel drove a stone called a runner."
    )
    assert (first["section"], terms(first)) == ("Mills", ["overshot wheel", "runner"])
    assert second["context"] == KEPT


def test_word_is_read_by_its_styles_and_fonts():
    document, file = docx.Document(), io.BytesIO()
    document.sections[0].header.paragraphs[0].text = "This is the running head."
    document.add_paragraph().add_run("Old mills").bold = True
    document.add_paragraph("The mill is seen from the south.", "Caption")
    document.add_paragraph().add_run("print the total of the rows.").font.name = "Courier New"
    document.add_table(1, 1).cell(0, 0).text = "This cell holds a sentence."
    document.add_paragraph(KEPT, "List Bullet")
    document.save(file)
    assert read(file.getvalue(), "docx") == [dict(context=KEPT, source="f", section="Old mills")]


def test_columns_that_are_drawn_row_by_row_are_read_downwards():
    text = (
        "The miller bought his grain from the|farmers of the valley, who brought it|"
        "down by cart in the autumn and|took away the flour a few days later|"
        "in sacks that their wives had sewn|from the linen of the year before."
    )
    left, right = column(text)[:3], column(text, 320, 64)[3:]
    rows = [line for pair in zip(left, right, strict=True) for line in pair]
    assert contexts(pdf(rows), "pdf") == [" ".join(text for *_, text in left + right)]


def test_a_pdf_paragraph_goes_on_past_notes_heads_and_hyphens():
    def page(number, text):
        note = 60, 700, "This note is in smaller type than the rest.", "Helvetica", 8
        return [(60, 40, "Mills of the north"), *column(text), note, (300, 770, str(number))]

    first = page(
        1, "The miller kept a well-known mill. Every mil-|ler in the valley knew of that well-"
    )
    second = page(2, "known place, and they came to see the wheel.")
    second.append((60, 200, "print the total of all the rows.", "Courier", 10))
    assert contexts(pdf(first, second), "pdf") == [
        "The miller kept a well-known mill. Every miller in the valley knew of that well-known "
        "place, and they came to see the wheel."
    ]


def test_pages_with_no_text_are_named():
    with pytest.warns(UserWarning, match=r"pages \[2\] hold no text"):
        assert contexts(pdf(column(KEPT), []), "pdf") == [KEPT]


@pytest.mark.parametrize(
    ("kind", "data", "cause"),
    [
        ("pdf", lambda: pdf([]), "scan"),
        ("pdf", lambda: pdf(column(KEPT), encrypt="secret"), "locked with a password"),
        ("pdf", lambda: b"%PDF-1.7 and no more", "damaged"),
        ("pdf", bytes, "damaged"),
        ("docx", lambda: b"\xd0\xcf\x11\xe0 a locked Word file", "password"),
        ("docx", lambda: (SAVED / "chapter.docx").read_bytes()[:5000], "damaged"),
        ("docx", lambda: b"PK\x05\x06" + bytes(18), "not a Word document"),
        ("md", lambda: "# Only a heading", "no prose"),
        ("html", str, "no prose"),
    ],
)
def test_a_bad_document_gets_an_error_that_names_the_cause(kind, data, cause):
    with pytest.raises(QgError, match=f"^f .*{cause}"):
        read(data(), kind)


def test_a_word_file_that_unpacks_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr("qgrun.files.whole.MAX_FILE", 1 << 20)
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("word/document.xml", bytes(2 << 20))
    with pytest.raises(QgError, match="the limit"):
        read(file.getvalue(), "docx")


def test_one_bad_file_in_a_folder_fails_alone(tmp_path, generator):
    (tmp_path / "a.pdf").write_bytes(pdf([]))
    (tmp_path / "b.md").write_text(f"# Mills\n\n{KEPT}")
    bad, *good = generator.generate(read_documents(tmp_path), min_confidence=0)
    assert "a.pdf holds no text" in bad.error.message
    assert {(x.source, x.section) for x in good} == {(str(tmp_path / "b.md"), "Mills")}


PIECES = "<b>|</b>|<p>|<li>|<br>|<h2>|</h2>|<sup>|&#2;|\x03| |mill |a stone called |.|:|[1]|**|é"


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(PIECES.split("|")), max_size=30), st.sampled_from(["md", "html"]))
def test_any_markup_gives_clean_text_and_terms_inside_it(pieces, kind):
    for record in read(f"{KEPT}\n\n<p>" + "".join(pieces), kind):
        context = record["context"]
        assert context.isprintable() and context == " ".join(context.split())
        assert all(term and term == term.strip() for term in terms(record))
