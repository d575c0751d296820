"""The work on one shard, which needs no GPU: the teacher's prompts, and the students' batches."""

import math
import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, Literal

import msgspec
import safetensors.torch

from qgrun.bundle.manifest import Bundle
from qgrun.bundle.storage import write_whole
from qgrun.errors import RecordError
from qgrun.generator import open_pipeline
from qgrun.text.analysis.annotator import Annotator
from qgrun.text.analysis.answer import locate
from qgrun.text.analysis.passage import Passage, annotate
from qgrun.text.analysis.picking import shipped_picker
from qgrun.text.features.featurizer import Featurizer
from qgrun.text.features.window import Window, answer_tokens, cut_window
from qgtrain.batching import length_batches
from qgtrain.checkpoint import Checkpoint
from qgtrain.data import Row
from qgtrain.distil.teacher import MAX_PROMPT, MAX_QUESTION, Ids
from qgtrain.examples import Example, make_batch, make_example, question_words
from qgtrain.models.config import ModelConfig
from qgtrain.teach import fit_questions, window_prompt

# The teacher learns to ask as people do, and as the taught rows do. It also learns from people's
# questions that a student should not imitate, but is never asked for those.
Style = Literal["people", "taught", "faulty"]

_PROMPT = ": {before}<< {answer} >>{after}"


class Item(msgspec.Struct, array_like=True):
    passage: int
    start: int  # the answer's tokens
    stop: int
    style: Style
    question: str | None = None


@dataclass(frozen=True)
class Plan:
    work: Path
    teacher: Path
    students: tuple[str, ...]  # the teacher reads the first one's window
    density: float  # answers for every 100 words, in each style
    batch_size: int

    def record(self, name: str) -> Path:
        """The shard's passages and questions. It is written last, so it marks the shard as done."""
        return self.work / "shards" / f"{name}.json"


class Shard(msgspec.Struct):
    name: str
    texts: list[str]
    items: list[Item]


def batch_folder(work: Path, model: str) -> Path:
    return work / "batches" / model


def lessons(plan: Plan, name: str, rows: list[Row], style: Style) -> list[tuple[Ids, Ids]]:
    """Prompts and questions for the teacher. The students get batches of the same rows."""
    numbers = {text: n for n, text in enumerate(dict.fromkeys(row["context"] for row in rows))}
    shard = Shard(name, list(numbers), [])
    passages = _annotated(plan, shard.texts)
    config, featurizer = _student(plan.students[0])
    for row in rows:
        number = numbers[row["context"]]
        try:
            place = locate(row["context"], row["answer"], row["answer_start"])
            span = answer_tokens(passages[number], place.start, place.end)
        except RecordError:
            continue
        item = Item(number, span.start, span.stop, style, " ".join(row["question"].split()))
        window, words = _window(config, passages, item), _words(passages[number], item)
        if 0 < len(words) < MAX_QUESTION:
            if style == "people" and make_example(config, featurizer, window, words).origin:
                item.style = "faulty"
            shard.items.append(item)
    _write_batches(plan, shard, passages)
    questions = _encoded(plan, [item.question or "" for item in shard.items])
    pairs = zip(_prompts(plan, shard, passages), questions, strict=True)
    return [pair for pair in pairs if len(pair[0]) <= MAX_PROMPT]


def unasked(plan: Plan, name: str, texts: list[str]) -> tuple[Shard, list[Ids]]:
    """Picked answers and their prompts. People's answers vary more than the picker's best."""
    shard, rng = Shard(name, texts, []), random.Random(name)
    passages, ranks = _annotated(plan, texts), _annotator(plan.students[0]).ranks
    for number, passage in enumerate(passages):
        count = math.ceil(len(passage.text.split()) * plan.density / 100)
        spans = [pick.span for pick in shipped_picker()(passage, 2 * count, ranks)]
        varied = rng.sample(spans, min(count, len(spans)))
        shard.items += [Item(number, x.start, x.stop, "taught") for x in spans[:count]]
        shard.items += [Item(number, x.start, x.stop, "people") for x in varied]
    prompts = _prompts(plan, shard, passages)
    short = [i for i, prompt in enumerate(prompts) if len(prompt) <= MAX_PROMPT]
    return Shard(name, texts, [shard.items[i] for i in short]), [prompts[i] for i in short]


def keep_best(plan: Plan, shard: Shard, hypotheses: list[list[Ids]]) -> int:
    """Give each item its best hypothesis that stands alone and that the first student can write.

    Returns how many had one.
    """
    passages, tokenizer = _annotated(plan, shard.texts), _tokenizer(plan.teacher)
    config, featurizer = _student(plan.students[0])
    for item, ids in zip(shard.items, hypotheses, strict=True):
        window = _window(config, passages, item)
        for question in fit_questions(tokenizer.decode_batch(ids), window):
            words = question_words(question, window.tokens.version)
            if words and not make_example(config, featurizer, window, words).origin:
                item.question = question
                break
    shard.items = [item for item in shard.items if item.question]
    _write_batches(plan, shard, passages)
    return len(shard.items)


def _write_batches(plan: Plan, shard: Shard, passages: Sequence[Passage]) -> None:
    for student in plan.students:
        config, rng = _student(student)[0], random.Random(shard.name)
        examples = list(_examples(student, shard.items, passages))
        sources = [len(example.views[0].features.words) for example in examples]
        targets = [len(example.targets) for example in examples]
        count = math.ceil(len(examples) / plan.batch_size)
        size = math.ceil(len(examples) / count) if count else 1  # so that no batch is a remnant
        folder = batch_folder(plan.work, config.name)
        folder.mkdir(parents=True, exist_ok=True)
        for n, group in enumerate(length_batches(sources, size, rng, targets)):
            batch = make_batch(config, [examples[i] for i in group], rng)
            tensors = {name: x.contiguous() for name, x in batch.items()}
            write_whole(folder / f"{shard.name}-{n}.safetensors", safetensors.torch.save(tensors))
    plan.record(shard.name).parent.mkdir(parents=True, exist_ok=True)
    write_whole(plan.record(shard.name), msgspec.json.encode(shard))


def _examples(student: str, items: list[Item], passages: Sequence[Passage]) -> Iterator[Example]:
    config, featurizer = _student(student)
    for item in items:
        window, words = _window(config, passages, item), _words(passages[item.passage], item)
        yield make_example(config, featurizer, window, words, taught=item.style == "taught")


def _prompts(plan: Plan, shard: Shard, passages: Sequence[Passage]) -> list[Ids]:
    config = _student(plan.students[0])[0]
    texts = [window_prompt(x.style + _PROMPT, _window(config, passages, x)) for x in shard.items]
    return _encoded(plan, texts)


def _encoded(plan: Plan, texts: list[str]) -> list[Ids]:
    return [encoding.ids for encoding in _tokenizer(plan.teacher).encode_batch(texts)]


def _words(passage: Passage, item: Item) -> list[str]:
    return question_words(item.question or "", passage.tokens.version)


def _window(config: ModelConfig, passages: Sequence[Passage], item: Item) -> Window:
    spec, answer = config.features, range(item.start, item.stop)
    return cut_window(passages[item.passage], answer, spec.before, spec.after, spec.max_source)


def _annotated(plan: Plan, texts: list[str]) -> list[Passage]:
    annotator = _annotator(plan.students[0])
    passages = [Passage(text, annotator.features_version) for text in texts]
    annotate(annotator, ((x, range(len(x.tokens))) for x in passages if len(x.tokens)))
    return passages


@cache
def _annotator(student: str) -> Annotator:
    """The runtime's, which is far quicker than PyTorch's."""
    return open_pipeline(Bundle.open(student), "cpu", threads=1).annotator


@cache
def _student(name: str) -> tuple[ModelConfig, Featurizer]:
    checkpoint = Checkpoint.load(Bundle.open(name).folder)
    return checkpoint.config, checkpoint.featurizer()


@cache
def _tokenizer(teacher: Path) -> Any:
    from tokenizers import Tokenizer

    return Tokenizer.from_file(str(teacher / "tokenizer.json"))
