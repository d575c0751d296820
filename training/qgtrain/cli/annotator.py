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
    Train,
    Vectors,
    set_up_torch,
)


def annotator(
    train: Train,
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
    from qgtrain.data import read_rows

    set_up_torch(threads)
    scores = distil(read_rows(train, titles), read_rows(dev), teacher, vectors, epochs, seed, out)
    print(json.dumps(scores, indent=2))
