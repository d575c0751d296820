"""Fitting the critic to questions that were labelled usable or not, and to corrupted ones."""

import random
import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import msgspec
import torch

from qgrun.decoding.pipeline import Pipeline, chunks
from qgrun.decoding.prepare import Prepared
from qgrun.errors import QgError
from qgrun.files.readers import Source
from qgrun.text.analysis.passage import annotate
from qgrun.text.analysis.picking import shipped_picker
from qgrun.text.wording.checks import Checker
from qgrun.text.wording.critic import model_traits
from qgrun.text.wording.spelling import spell_forms
from qgrun.text.wording.verbs import with_source_verb
from qgtrain.examples import question_words
from qgtrain.regression import fit_logistic

_MIN_COUNT = 6
_SHRINKAGE = 12
_FOLDS = 5
_CORRUPTED_STRIDE = 8
_ALL_PICKS = 10_000


class Labelled(msgspec.Struct):
    """A row of `qgrun decode` at the default beta, with two more fields."""

    context: str
    answer: str
    answer_start: int
    question: str
    score: float
    uncertainty: float
    usable: bool
    picked: bool  # whether the runtime chose the answer


@dataclass(frozen=True)
class Judged:
    traits: list[str]
    usable: bool
    fold: int  # the same for all the questions about one passage


def read_labelled(path: Path) -> list[Labelled]:
    try:
        return msgspec.convert(list(Source(path).records()), list[Labelled], strict=False)
    except msgspec.ValidationError as error:
        raise QgError(
            f"{path} must hold decoded rows with `usable` and `picked`: {error}"
        ) from error


def corrupted(pipeline: Pipeline, rows: Sequence[Labelled]) -> list[Labelled]:
    """Some usable questions and a spoilt copy of each, as the model scores them when given them.

    A search rarely writes such questions, but `score_questions` may be shown anything.
    """
    rng, records = random.Random(0), []
    usable = [row for row in rows if row.usable]
    for row in usable[::_CORRUPTED_STRIDE]:
        words = row.question.rstrip("?").split()
        spoilt = rng.choice(
            [
                rng.sample(words, len(words)),
                words[:2] + words[::-1][:-2],
                rng.choice(usable).question.split(),
            ]
        )
        if spoilt != words:
            record = msgspec.structs.asdict(row) | {"picked": False}
            records += [record, record | {"question": " ".join(spoilt), "usable": False}]
    options = pipeline.options(score_questions=True)
    scored = (results[0] for chunk in chunks(records) for results in pipeline(chunk, options))
    return [
        msgspec.convert(
            record | {"score": result.score, "uncertainty": result.uncertainty}, Labelled
        )
        for record, result in zip(records, scored, strict=True)
        if not result.error
    ]


def judged(pipeline: Pipeline, rows: Sequence[Labelled]) -> Iterator[Judged]:
    """Each row's traits, as the runtime saw them when it wrote the question."""
    annotator, options = pipeline.annotator, pipeline.options()
    ranks, spec = pipeline.bundle.vocabulary.index, pipeline.bundle.manifest.features
    odds: dict[str, dict[range, float]] = {}
    for chunk in chunks(map(msgspec.structs.asdict, rows)):
        items = pipeline.prepare([record for _, record in chunk], options)
        for (number, _), item in zip(chunk, items, strict=True):
            row = rows[number - 1]
            if not isinstance(item, Prepared):
                raise QgError(f"labelled row {number}: {item}")
            job, passage = item.jobs[0], item.passage
            if row.picked and row.context not in odds:
                annotate(annotator, [(passage, range(len(passage.tokens)))])
                picks = shipped_picker()(passage, _ALL_PICKS, annotator.ranks)
                odds[row.context] = {pick.span: pick.odds for pick in picks}
            forms = question_words(row.question, annotator.features_version)
            forms = with_source_verb(forms, job.window, ranks)
            words = spell_forms(forms, [True] * len(forms), job.window, ranks)
            traits = Checker(job.window, annotator.common)(words) + model_traits(
                row.score,
                row.uncertainty,
                options.beta,
                row.picked and spec.picked_style is not None,
                odds[row.context].get(job.answer.tokens) if row.picked else None,
            )
            yield Judged(traits, row.usable, zlib.crc32(row.context.encode()) % _FOLDS)


def fit_critic(examples: Sequence[Judged]) -> dict[str, float]:
    counts = Counter(trait for example in examples for trait in set(example.traits))
    names = sorted(trait for trait, count in counts.items() if count >= _MIN_COUNT)
    labels = torch.tensor([[float(example.usable)] for example in examples])
    weights = fit_logistic(names, [example.traits for example in examples], labels, _SHRINKAGE)
    return {name: round(x, 3) for name, (x,) in zip(names, weights.tolist(), strict=True)}


def cross_validated_auc(examples: Sequence[Judged], others: Sequence[Judged] = ()) -> float:
    """How often a usable question outranks an unusable one, on passages left out of the fit."""
    odds: dict[bool, list[float]] = {False: [], True: []}
    for fold in range(_FOLDS):
        weights = fit_critic([x for x in (*examples, *others) if x.fold != fold])
        for example in (x for x in examples if x.fold == fold):
            odds[example.usable].append(sum(weights.get(trait, 0) for trait in example.traits))
    good, bad = torch.tensor(odds[True]), torch.tensor(odds[False]).sort().values
    return float(torch.searchsorted(bad, good).sum() / (len(good) * len(bad)))
