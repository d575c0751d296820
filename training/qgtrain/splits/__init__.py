"""The papers' dev and test sets, cut from SQuAD 1.1 by the lists of hashes in this folder.

A question is known by its text and never by its id or place, since copies of SQuAD differ in those.
docs/datasets.md gives the lists' format and sources.
"""

import gzip
import hashlib
import json
import zlib
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Annotated, Any, NamedTuple
from urllib.parse import unquote

import msgspec

from qgrun.bundle.storage import write_whole
from qgrun.errors import QgError
from qgrun.files.whole import read_text

LISTS = Path(__file__).parent
COUNTS = {
    "du-train-titles": 398,
    "du-test-titles": 44,
    "zhou-dev": 5030,
    "zhou-test": 8964,
    "pathqg-dev": 10313,
    "pathqg-test": 10959,
}


class Answer(msgspec.Struct):
    text: str
    answer_start: int


class Question(msgspec.Struct):
    id: str
    question: str
    answers: Annotated[list[Answer], msgspec.Meta(min_length=1)]


class Paragraph(msgspec.Struct):
    context: str
    qas: list[Question]


class Article(msgspec.Struct):
    title: str
    paragraphs: list[Paragraph]


class Squad(msgspec.Struct):
    data: list[Article]


class Member(NamedTuple):
    group: int  # its line in the list
    context: str
    question: Question
    answer: Answer


Index = dict[str, tuple[str, Question]]  # a question and its paragraph, by hash


def make_splits(train: Path, dev: Path, out: Path) -> dict[str, int]:
    """Write every set, or none if a count is wrong. Returns each file's number of lines."""
    articles, held_out = read_squad(train), set(_listed("du-test-titles"))
    tested = [article for article in articles if title_hash(article.title) in held_out]
    test_titles = {article.title for article in tested}
    from_dev = index(read_squad(dev))
    sets = {
        "du-train-titles": (train, sorted({a.title for a in articles} - test_titles)),
        "du-test-titles": (train, sorted(test_titles)),
        "zhou-dev": (dev, _zhou(_members("zhou-dev", from_dev))),
        "zhou-test": (dev, _zhou(_members("zhou-test", from_dev))),
        "pathqg-dev": (dev, _pathqg(_members("pathqg-dev", from_dev))),
        "pathqg-test": (train, _pathqg(_members("pathqg-test", index(tested)))),
    }
    for name, (source, lines) in sets.items():
        if len(lines) != COUNTS[name]:
            wanted = "train-v1.1.json" if source == train else "dev-v1.1.json"
            raise QgError(
                f"{source} gives {len(lines):,} lines of {name}, which has {COUNTS[name]:,}; "
                f"it must be SQuAD's {wanted}, whole and unchanged"
            )
    out.mkdir(parents=True, exist_ok=True)
    written = {}
    for name, (_, lines) in sets.items():
        data = "".join(f"{line}\n" for line in lines).encode()
        if name.endswith("-titles"):
            path = out / f"{name}.txt"
        else:
            path, data = out / f"{name}.jsonl.gz", gzip.compress(data, 6, mtime=0)
        write_whole(path, data)
        written[path.name] = len(lines)
    return written


def read_squad(path: Path) -> list[Article]:
    opener: Callable[..., Any] = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        with opener(path, "rb") as file:
            return msgspec.json.decode(read_text(file, str(path)), type=Squad).data
    except (msgspec.DecodeError, gzip.BadGzipFile, EOFError, zlib.error, RecursionError) as error:
        raise QgError(f"{path} is not a SQuAD 1.1 file: {error}") from error


def index(articles: Sequence[Article]) -> Index:
    """SQuAD repeats a few questions word for word, so a hash also counts the earlier copies."""
    found: Index = {}
    copies: Counter[str] = Counter()
    for article in articles:
        for paragraph in article.paragraphs:
            for qa in paragraph.qas:
                parts = paragraph.context, qa.question, qa.answers[0].text
                text = "\n".join("".join(part.split()) for part in parts)
                found[_hash(f"{text}\n{copies[text]}")] = paragraph.context, qa
                copies[text] += 1
    return found


def title_hash(title: str) -> str:
    return _hash(unquote(title))


def _hash(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:8]


def _listed(name: str) -> list[str]:
    return (LISTS / f"{name}.txt").read_text("ascii").splitlines()


def _members(name: str, questions: Index) -> Iterator[Member]:
    """The listed rows that `questions` holds."""
    for group, line in enumerate(_listed(name)):
        for entry in line.split():
            digest, _, suffix = entry.partition(":")
            if digest in questions:
                context, qa = questions[digest]
                if (which := int(suffix or 0)) < len(qa.answers):
                    yield Member(group, context, qa, qa.answers[which])


def _zhou(members: Iterator[Member]) -> list[str]:
    """A question has a row for each of its answers, so the ids are numbered."""
    lines, earlier = [], Counter[str]()
    for member in members:
        identifier = member.question.id
        lines.append(_line(member, id=f"{identifier}-{earlier[identifier]}"))
        earlier[identifier] += 1
    return lines


def _pathqg(members: Iterator[Member]) -> list[str]:
    return [_line(member, group=member.group) for member in members]


def _line(member: Member, **changes: object) -> str:
    row = {
        "id": member.question.id,
        "context": member.context,
        "answer": member.answer.text,
        "answer_start": member.answer.answer_start,
        "question": member.question.question,
    }
    return json.dumps(row | changes, ensure_ascii=False)
