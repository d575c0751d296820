"""`qgtrain vectors`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from qgtrain.cli.arguments import (
    SPACY_TEACHER,
    Teacher,
)


def vectors(
    out: Annotated[Path, Option(help="The text file to write.")],
    teacher: Teacher = SPACY_TEACHER,
    words: Annotated[int, Option(min=1)] = 120_000,
) -> None:
    """Write a spaCy pipeline's word vectors in GloVe's text format."""
    from qgtrain.annotator.teacher import vector_lines

    out.write_text("".join(vector_lines(teacher, words)), "utf-8")
