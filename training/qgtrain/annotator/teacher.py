"""The spaCy pipeline that labels our tokens and lends its word vectors."""

from collections.abc import Iterable
from itertools import pairwise
from pathlib import Path
from typing import Any

import msgspec
from rich.progress import track

from qgrun.bundle.storage import write_whole
from qgrun.errors import QgError, missing_extra
from qgrun.text.analysis.annotator import Annotation
from qgrun.text.analysis.passage import Passage
from qgrun.text.analysis.tokens import normal_form
from qgrun.text.features.featurizer import FEATURES_VERSION
from qgtrain.progress import console


class Labelled(msgspec.Struct):
    """The teacher's labels for the tokens of one text. Heads index into the same text."""

    text: str
    pos: list[str]
    tag: list[str]
    entity: list[str]
    sentence: list[str]
    relation: list[str]
    head: list[int]

    def passage(self) -> Passage:
        """The text, annotated with these labels."""
        passage = Passage(self.text, FEATURES_VERSION)
        whole = Annotation(self.pos, self.tag, self.entity, self.sentence, self.relation, self.head)
        passage.annotations = {i: whole[a:b] for i, (a, b) in enumerate(pairwise(passage.bounds))}
        return passage


def load_teacher(name: str) -> Any:
    try:
        import spacy
    except ImportError as error:
        raise missing_extra(error, "train") from error
    try:
        return spacy.load(name, exclude=["lemmatizer"])
    except OSError as error:
        raise QgError(f"no spaCy pipeline {name}; run: python -m spacy download {name}") from error


def label(teacher_name: str, texts: list[str], cache: Path) -> list[Labelled]:
    """Label `texts`, or read their labels from `cache` if an earlier run left them there."""
    if cache.exists():
        cached = msgspec.json.decode(cache.read_bytes(), type=list[Labelled])
        if [item.text for item in cached] == texts:
            return cached
    teacher = load_teacher(teacher_name)
    docs = teacher.pipe((_doc(teacher, t) for t in texts), batch_size=64)
    labelled = [
        Labelled(
            text,
            pos=[token.pos_ for token in doc],
            tag=[token.tag_ for token in doc],
            entity=[f"{t.ent_iob_}-{t.ent_type_}" if t.ent_type_ else "O" for t in doc],
            sentence=["start" if token.is_sent_start else "inside" for token in doc],
            relation=[token.dep_ for token in doc],
            head=[token.head.i for token in doc],
        )
        for text, doc in zip(track(texts, "labelling", console=console), docs, strict=True)
    ]
    write_whole(cache, msgspec.json.encode(labelled))
    return labelled


def _doc(teacher: Any, text: str) -> Any:
    from spacy.tokens import Doc

    tokens = Passage(text, FEATURES_VERSION).tokens
    spaces = [i == len(tokens) or not tokens.glue[i] for i in range(1, len(tokens) + 1)]
    return Doc(teacher.vocab, words=tokens.spellings, spaces=spaces)


def vector_lines(teacher_name: str, limit: int) -> Iterable[str]:
    """The teacher's `limit` most frequent words in GloVe's text format, by their normal forms."""
    vocab = load_teacher(teacher_name).vocab
    seen: set[str] = set()
    for key, row in vocab.vectors.key2row.items():  # keys run by frequency, and rows do not
        spelling = vocab.strings[key]
        word = normal_form(spelling)
        if word not in seen and word.split() == [word]:
            seen.add(word)
            yield " ".join([word, *(f"{x:.4g}" for x in vocab.vectors.data[row].tolist())]) + "\n"
            if len(seen) == limit:
                return
