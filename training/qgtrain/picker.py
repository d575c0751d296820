"""Fitting and measuring the logistic regressions that pick answers."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import msgspec
import torch

from qgrun.errors import QgError
from qgrun.text.analysis.annotator import Annotator
from qgrun.text.analysis.passage import Passage, annotate
from qgrun.text.analysis.picking import Picker, candidates
from qgtrain.data import Row, read_records
from qgtrain.evaluation.answerability import squad_words
from qgtrain.regression import fit_logistic

_MIN_COUNT = 25
_SHRINKAGE = 1.5
_NEGLIGIBLE = 0.08


@dataclass(frozen=True)
class Marked:
    """A passage, and the phrases that people chose in it, in SQuAD's normal form."""

    passage: Passage
    phrases: set[tuple[str, ...]]

    def holds(self, span: range) -> bool:
        return self.words(span) in self.phrases

    def words(self, span: range) -> tuple[str, ...]:
        tokens = self.passage.tokens
        return tuple(squad_words(self.passage.text[tokens.starts[span[0]] : tokens.ends[span[-1]]]))


def with_answers(
    annotator: Annotator, rows: Sequence[Row], limit: int | None = None
) -> list[Marked]:
    answers: dict[str, list[str]] = {}
    for row in rows:
        answers.setdefault(row["context"], []).append(row["answer"])
    stride = -(-len(answers) // limit) if limit else 1
    return _annotated(annotator, list(answers.items())[::stride])


def with_terms(annotator: Annotator, path: Path) -> list[Marked]:
    """From records whose `terms` are the [start, end] offsets of key terms in their context."""
    marked = []
    for number, _, record in read_records(path):
        try:
            spans = msgspec.convert(record.extra.get("terms"), list[tuple[int, int]])
        except msgspec.ValidationError as error:
            raise QgError(f"{path}, record {number}: terms must list [start, end] pairs") from error
        marked.append((record.context, [record.context[start:end] for start, end in spans]))
    return _annotated(annotator, marked)


def fit_picker(
    asked: Sequence[Marked], terms: Sequence[Marked], ranks: Mapping[str, int]
) -> dict[str, list[float]]:
    """Each trait's weight for each of the picker's targets."""
    traits, labels = [], []
    for target, part in enumerate((asked, terms)):
        for marked in part:
            for candidate in candidates(marked.passage, ranks):
                label = [torch.nan, torch.nan]
                label[target] = float(marked.holds(candidate.span))
                traits.append(candidate.traits)
                labels.append(label)
    counts = Counter(trait for row in traits for trait in row)
    names = sorted(trait for trait, count in counts.items() if count >= _MIN_COUNT)
    weights = fit_logistic(names, traits, torch.tensor(labels), _SHRINKAGE)
    return {
        name: [round(x, 2) for x in row]
        for name, row in zip(names, weights.tolist(), strict=True)
        if max(map(abs, row)) > _NEGLIGIBLE
    }


def match_rates(
    picker: Picker, marked: Sequence[Marked], ranks: Mapping[str, int], count: int = 5
) -> dict[str, float]:
    """Of `count` picks a passage, the percentage that are marked phrases, and the reverse."""
    picks = hits = 0
    for item in marked:
        picked = {item.words(pick.span) for pick in picker(item.passage, count, ranks)}
        picks += len(picked)
        hits += len(picked & item.phrases)
    phrases = sum(len(item.phrases) for item in marked)
    return {
        "picks that are marked": round(100 * hits / max(picks, 1), 1),
        "marked that are picked": round(100 * hits / max(phrases, 1), 1),
    }


def _annotated(annotator: Annotator, texts: Sequence[tuple[str, list[str]]]) -> list[Marked]:
    marked = [
        Marked(Passage(text, annotator.features_version), {tuple(squad_words(x)) for x in phrases})
        for text, phrases in texts
    ]
    annotate(annotator, ((m.passage, range(len(m.passage.tokens))) for m in marked))
    return marked
