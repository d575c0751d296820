"""`qgtrain annotator`."""

import json
from pathlib import Path
from typing import Annotated

from typer import Option

from qgtrain.cli.arguments import (
    SPACY_TEACHER,
    Dev,
    Teacher,
    Threads,
    Titles,
    Vectors,
    input_file,
    set_up_torch,
)


def annotator(
    train: Annotated[Path, input_file("Records with a context.")],
    dev: Dev,
    out: Annotated[Path, Option(help="The annotator's folder; the teacher's labels stay there.")],
    titles: Titles = None,
    vectors: Vectors = None,
    teacher: Teacher = SPACY_TEACHER,
    epochs: Annotated[int, Option(min=1)] = 4,
    seed: int = 1,
    threads: Threads = None,
) -> None:
    """Train the annotator on spaCy's labels, and print how well the two agree on dev."""
    from qgtrain.annotator.distil import distil
    from qgtrain.data import read_texts

    set_up_torch(threads)
    texts = read_texts(train, titles, questions=True), read_texts(dev)
    scores = distil(*texts, teacher, vectors, epochs, seed, out)
    print(json.dumps(scores, indent=2))
