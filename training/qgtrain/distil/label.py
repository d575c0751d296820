"""Fine-tuning the teacher and having it ask, while other processes do the work on text."""

import multiprocessing
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from itertools import chain
from typing import TypeVar

from qgtrain.data import Row
from qgtrain.distil import shards, teacher
from qgtrain.distil.shards import Plan, Style
from qgtrain.progress import console

T = TypeVar("T")

_SHARD_ROWS = 8000
_SHARD_PASSAGES = 800
_TEACHER_EPOCHS = 2


def label(
    plan: Plan, rows: dict[Style, list[Row]], texts: list[str], device: str, workers: int
) -> None:
    """A run that is started again keeps its tuned teacher and its finished shards."""
    tuned = plan.work / "teacher"
    with ProcessPoolExecutor(workers, multiprocessing.get_context("spawn")) as pool:
        lessons = [
            pool.submit(shards.lessons, plan, name, part, style)
            for style in rows
            for name, part in _parts(style, rows[style], _SHARD_ROWS)
            if not tuned.exists()
        ]
        waiting = [
            pool.submit(shards.unasked, plan, name, part)
            for name, part in _parts("text", texts, _SHARD_PASSAGES)
            if not plan.record(name).exists()
        ]
        model = teacher.load_teacher(tuned if tuned.exists() else plan.teacher, device)
        if lessons:
            teacher.tune(model, list(chain(*(x.result() for x in lessons))), _TEACHER_EPOCHS)
            model.save_pretrained(partial := tuned.with_suffix(".partial"))
            partial.rename(tuned)
        kept = []
        while waiting:
            shard, prompts = waiting.pop(0).result()
            kept.append(pool.submit(shards.keep_best, plan, shard, teacher.ask(model, prompts)))
            console.log(f"asked about {len(prompts):,} answers; {len(waiting)} shards are left")
        console.log(f"kept {sum(x.result() for x in kept):,} questions")


def _parts(kind: str, whole: Sequence[T], size: int) -> Iterator[tuple[str, list[T]]]:
    for start in range(0, len(whole), size):
        yield f"{kind}-{start // size}", list(whole[start : start + size])
