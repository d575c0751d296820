"""`qgtrain rules`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from qgrun.cli.program import say
from qgtrain.cli.arguments import SPACY_TEACHER, Teacher, input_file


def rules(
    text: Annotated[Path, input_file("Records with a context.")],
    out: Annotated[Path, Option(help="The JSON Lines file to write.")],
    teacher: Teacher = SPACY_TEACHER,
    labels: Annotated[
        Path | None, Option(help="Where spaCy's labels are kept; by default, beside --out.")
    ] = None,
) -> None:
    """Write questions about your own text by rules of syntax, for `fit --taught`."""
    from qgtrain.annotator.teacher import label
    from qgtrain.data import read_texts
    from qgtrain.rules.rows import write_rule_rows

    labelled = label(teacher, read_texts(text), labels or out.with_suffix(".labels.json"))
    say(f"wrote {write_rule_rows(labelled, out):,} questions to {out}")
