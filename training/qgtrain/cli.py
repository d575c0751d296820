"""The `qgtrain` command. PyTorch is imported late, so that `--help` is quick."""

import json
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from qgrun.bundle.shipped import DEFAULT_MODEL
from qgrun.cli.program import Program, say
from qgrun.errors import QgError, quoted

app = Program("Train and evaluate question generators.", extra="train")

_TEACHER = "en_core_web_lg"


def _file(about: str) -> Any:
    return Option(help=about, exists=True, dir_okay=False)


Train = Annotated[Path, _file("Records with context, answer and question.")]
Dev = Annotated[Path, _file("Held-out records of the same kind.")]
Titles = Annotated[Path | None, _file("Train only on the articles listed here, one a line.")]
Vectors = Annotated[Path | None, _file("Word vectors in GloVe's text format.")]
Teacher = Annotated[str, Option(help="A spaCy pipeline's name or folder.")]
Threads = Annotated[int | None, Option(min=1, help="CPU threads.")]


@app.command()
def fit(
    model: Annotated[str, Option(help="A name from docs/training.md, such as ean or pathqg_v.")],
    train: Train,
    dev: Dev,
    out: Annotated[Path, Option(help="The checkpoint's folder.")],
    size: Annotated[str | None, Option(help="compact (the default), paper or tiny.")] = None,
    resume: Annotated[bool, Option("--resume", help="Continue the run in --out.")] = False,
    init_from: Annotated[str | None, Option(help="Fine-tune a shipped name or a folder.")] = None,
    titles: Titles = None,
    vectors: Vectors = None,
    annotator: Annotated[str, Option(help="Whose annotator to use.")] = DEFAULT_MODEL,
    copy: Annotated[str | None, Option(help="Change the copy head: sum, max or none.")] = None,
    coverage: Annotated[str | None, Option(help="Change it: word, position or none.")] = None,
    epochs: Annotated[float, Option(min=0.001, max=10_000)] = 4.5,
    batch_size: Annotated[int, Option(min=1)] = 64,
    rate: Annotated[float | None, Option(min=0, help="Peak learning rate.")] = None,
    seed: Annotated[int, Option(min=0, max=2**31)] = 1,
    device: Annotated[str, Option(help="auto, cpu, cuda or cuda:N.")] = "auto",
    threads: Threads = None,
) -> None:
    """Train a model, keeping the checkpoint that is best on dev."""
    from qgtrain import fit as fitting
    from qgtrain.models.config import configure
    from qgtrain.trainer import Schedule

    if init_from and (size or vectors or copy or coverage or annotator != DEFAULT_MODEL):
        raise QgError(
            "--init-from keeps the model's size, words, annotator and heads; drop those flags"
        )
    _set_up_torch(threads)
    config = configure(model, size or "compact", copy, coverage)
    usual_rate = 3e-4 if init_from else 1e-3 if size == "paper" else 3e-3
    schedule = Schedule(epochs, batch_size, usual_rate if rate is None else rate, seed)
    sources = fitting.Sources(train, dev, titles, vectors, init_from, annotator)
    fitting.fit(config, sources, schedule, out, resume, _device(device))
    say(f"done; next: qgexport build --model {model} --checkpoint {out}")


@app.command()
def evaluate(
    data: Annotated[Path, _file("Records with reference questions.")],
    model: Annotated[str | None, Option(help="A shipped name or a bundle to decode with.")] = None,
    predictions: Annotated[Path | None, _file("Or: questions from any system.")] = None,
    against: Annotated[Path | None, _file("A rival's questions, for a paired bootstrap.")] = None,
    paths: Annotated[str, Option(help="automatic, or reference as in the paper.")] = "automatic",
    beam: int | None = None,
    beta: float | None = None,
    meteor: Annotated[bool, Option(help="METEOR needs Java.")] = True,
    qa: Annotated[int, Option(min=0, help="Measure answerability on this many rows.")] = 0,
    save: Annotated[Path | None, Option(help="Write the questions to this .txt file.")] = None,
    threads: Threads = None,
) -> None:
    """Score a model or a file of predictions, and print the scores as JSON."""
    from qgrun.bundle.manifest import Bundle
    from qgrun.generator import open_pipeline
    from qgtrain.data import read_rows
    from qgtrain.evaluation.answerability import answerability
    from qgtrain.evaluation.predictions import predict, read_predictions, reference_paths
    from qgtrain.evaluation.report import report

    if (model is None) == (predictions is None):
        raise QgError("pass either --model or --predictions")
    if paths not in ("automatic", "reference"):
        raise QgError(f"--paths is {quoted(paths)}; it must be automatic or reference")
    if save and save.suffix != ".txt":
        raise QgError(f"--save writes a question on each line; name a .txt file, not {save}")
    _set_up_torch(threads)
    rows = read_rows(data)
    rival = read_predictions(against, rows) if against else None
    pipeline = open_pipeline(Bundle.open(model or DEFAULT_MODEL), threads=threads)
    known = reference_paths(pipeline, rows)
    if predictions:
        questions = read_predictions(predictions, rows)
    else:
        options = pipeline.options(beam=beam, beta=beta)
        questions = predict(pipeline, rows, options, known if paths == "reference" else None)
    if save:
        save.write_text("".join(f"{question}\n" for question in questions), "utf-8")
    scores = report(rows, questions, known, pipeline.annotator, meteor, rival)
    if model and pipeline.bundle.manifest.features.paths:
        scores = {"paths": paths} | scores
    if qa:
        scores["answerability"] = answerability(rows, questions, qa)
    print(json.dumps(scores, indent=2))


@app.command()
def vectors(
    out: Annotated[Path, Option(help="The text file to write.")],
    teacher: Teacher = _TEACHER,
    words: Annotated[int, Option(min=1)] = 120_000,
) -> None:
    """Write a spaCy pipeline's word vectors in GloVe's text format."""
    from qgtrain.annotator.teacher import vector_lines

    out.write_text("".join(vector_lines(teacher, words)), "utf-8")


@app.command()
def annotator(
    train: Train,
    dev: Dev,
    out: Annotated[Path, Option(help="The annotator's folder; the teacher's labels stay there.")],
    titles: Titles = None,
    vectors: Vectors = None,
    teacher: Teacher = _TEACHER,
    epochs: Annotated[int, Option(min=1)] = 4,
    seed: int = 1,
    threads: Threads = None,
) -> None:
    """Train the annotator on spaCy's labels, and print how well the two agree on dev."""
    from qgtrain.annotator.distil import distil
    from qgtrain.data import read_rows

    _set_up_torch(threads)
    scores = distil(read_rows(train, titles), read_rows(dev), teacher, vectors, epochs, seed, out)
    print(json.dumps(scores, indent=2))


@app.command()
def picker(
    dev: Dev,
    train: Annotated[Path | None, _file("Fit new weights on these records.")] = None,
    titles: Titles = None,
    out: Annotated[Path, Option(help="Where new weights go.")] = Path("picking.json"),
    passages: Annotated[int, Option(min=1, help="Training passages, at most.")] = 4000,
) -> None:
    """Print how often picked answers are people's answers on dev."""
    from qgrun.bundle.manifest import Bundle
    from qgrun.bundle.storage import write_json
    from qgrun.generator import open_pipeline
    from qgtrain.data import read_rows
    from qgtrain.picker import fit_picker, marked_passages, match_rates

    labeller = open_pipeline(Bundle.open(DEFAULT_MODEL)).annotator
    weights = None
    if train:
        weights = fit_picker(marked_passages(labeller, read_rows(train, titles), passages))
        write_json(out, weights)
    print(json.dumps(match_rates(marked_passages(labeller, read_rows(dev)), weights), indent=2))


def _set_up_torch(threads: int | None) -> None:
    import torch

    from qgrun.backends.allowance import cpu_allowance

    torch.set_num_threads(threads or cpu_allowance())
    torch.set_flush_denormal(True)  # they slow a CPU's recurrent layers many times over


def _device(name: str) -> str:
    import torch

    if name == "auto":
        return "cuda" if torch.cuda.is_available() else "cpu"
    usable = ["cpu", *(f"cuda:{i}" for i in range(torch.cuda.device_count()))]
    if (f"{name}:0" if name == "cuda" else name) not in usable:
        raise QgError(f"PyTorch has no device {quoted(name)}; it has {', '.join(usable)}")
    return name
