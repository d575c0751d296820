"""Training rows for a user's own text, with the questions of a larger, pretrained model."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from itertools import islice
from pathlib import Path

from qgrun.bundle.storage import sha256
from qgrun.decoding.pieces import Numbered
from qgrun.decoding.pipeline import Pipeline
from qgrun.decoding.prepare import Prepared
from qgrun.decoding.seq2seq import Seq2Seq, fill_prompt
from qgrun.errors import QgError
from qgrun.files.inputs import Inputs
from qgrun.files.journal import Journal, Tally, journal_paths
from qgrun.files.writers import Output
from qgrun.options import Options
from qgrun.records import record_id
from qgrun.text.features.window import Window
from qgtrain.data import Row
from qgtrain.examples import MAX_QUESTION
from qgtrain.progress import console


@dataclass(frozen=True)
class Lesson:
    """What decides the teacher's questions, and so must not change when a run is resumed."""

    teacher: str
    prompt: str
    beam: int
    max_answers: int

    def __post_init__(self) -> None:
        filled = fill_prompt(self.prompt, "\0", "\1", "\2")
        if "\0" not in filled or "\1" not in filled:
            raise QgError("the prompt needs {context}, or {before} and {answer}")


def teach(
    student: Pipeline,
    lesson: Lesson,
    inputs: Inputs,
    out: Path,
    resume: bool,
    batch_size: int,
    device: str,
) -> Tally:
    """`out` appears only when it is complete; rows are saved every `batch_size` records."""
    for path in (out, *journal_paths(out)):
        inputs.check_not_overwritten(path)
    for source in inputs.sources:
        if not source.is_regular_file:
            raise QgError(f"{source.name} is not a file, so a run could not be resumed; save it")
    options = student.options(max_answers=lesson.max_answers)
    job = {
        "input": [sha256(source.path) for source in inputs.sources],
        "way of reading the input": inputs.reading,
        "model": student.bundle.manifest.files,
        **asdict(lesson),
    }
    with Journal(Output(out), job, resume) as journal:
        tally = journal.progress.tally
        teacher = Seq2Seq(lesson.teacher, device)
        records = islice(enumerate(inputs.records(), 1), tally.records, None)
        left_out = Counter(tally.errors)
        while chunk := list(islice(records, batch_size)):
            unasked = list(_unasked(student, chunk, options, left_out))
            questions = _ask(teacher, lesson, [window for _, window in unasked], batch_size)
            rows = []
            for (row, _), question in zip(unasked, questions, strict=True):
                if question:
                    rows.append(row | {"question": question})
                else:
                    left_out["no_question"] += 1
            tally.records += len(chunk)
            tally.questions += len(rows)
            tally.errors = dict(left_out)
            journal.append(rows, digest="")
            console.log(f"{tally.questions:,} questions from {tally.records:,} records")
        if not tally.questions:
            raise QgError(f"the input gave no training row; left out: {described(tally)}")
        journal.complete()
    return tally


def described(tally: Tally) -> str:
    """The records and answers that were left out, by cause."""
    return ", ".join(f"{count:,} {code}" for code, count in sorted(tally.errors.items())) or "none"


def fit_questions(hypotheses: Sequence[str], window: Window) -> Iterator[str]:
    """The hypotheses that are questions, that training takes, and that hide their answer."""
    answer = [window.tokens.words[i] for i in window.answer]
    for text in hypotheses:
        question = " ".join(text.split())
        words = window.words_of(question)
        gives_away = any(words[i : i + len(answer)] == answer for i in range(len(words)))
        if question.endswith("?") and 2 < len(words) <= MAX_QUESTION and not gives_away:
            yield question


def first_fit(hypotheses: Sequence[str], window: Window) -> str | None:
    return next(fit_questions(hypotheses, window), None)


def _unasked(
    student: Pipeline, chunk: Sequence[Numbered], options: Options, left_out: Counter[str]
) -> Iterator[tuple[Row, Window]]:
    """A row for each given or picked answer, all but its question, with its window."""
    items = student.prepare([raw for _, raw in chunk], options)
    for (number, raw), item in zip(chunk, items, strict=True):
        if not isinstance(item, Prepared):
            left_out[item.code] += 1
            continue
        context = item.record.context
        for n, job in enumerate(item.jobs[: options.max_answers], 1):
            row = {
                "id": record_id(raw, number),
                "question_id": f"{number}-{n}",
                "context": context,
                "answer": context[job.answer.start : job.answer.end],
                "answer_start": job.answer.start,
            }
            yield row | item.record.extra, job.window


def _ask(
    teacher: Seq2Seq, lesson: Lesson, windows: Sequence[Window], batch_size: int
) -> Iterator[str | None]:
    for start in range(0, len(windows), batch_size):
        batch = windows[start : start + batch_size]
        prompts = [window_prompt(lesson.prompt, window) for window in batch]
        yield from map(first_fit, teacher.generate(prompts, lesson.beam), batch)


def window_prompt(template: str, window: Window) -> str:
    """The teacher reads only the student's window, so it asks nothing that the student cannot."""
    starts, ends, text = window.tokens.starts, window.tokens.ends, window.text
    before = text[starts[0] : starts[window.answer[0]]]
    after = text[ends[window.answer[-1]] : ends[-1]]
    return fill_prompt(template, before, window.text_of(window.answer), after)
