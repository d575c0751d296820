"""Fitting and measuring the linear model that picks answers."""

import random
from collections import Counter
from collections.abc import Sequence

import torch

from qgrun.text.analysis.annotator import Annotator
from qgrun.text.analysis.passage import Passage, annotate
from qgrun.text.analysis.picking import candidates, pick_answers
from qgtrain.data import Row
from qgtrain.evaluation.answerability import squad_words

_MIN_COUNT = 40
_SHRINKAGE = 2

Marked = list[tuple[Passage, set[tuple[str, ...]]]]  # each passage, with people's answers


def marked_passages(annotator: Annotator, rows: Sequence[Row], limit: int | None = None) -> Marked:
    answers: dict[str, set[tuple[str, ...]]] = {}
    for row in rows:
        answers.setdefault(row["context"], set()).add(tuple(squad_words(row["answer"])))
    stride = -(-len(answers) // limit) if limit else 1
    marked = [(Passage(text), wanted) for text, wanted in list(answers.items())[::stride]]
    annotate(annotator, ((passage, range(len(passage.tokens))) for passage, _ in marked))
    return marked


def fit_picker(marked: Marked) -> dict[str, float]:
    """Logistic regression on whether a candidate is one of its passage's answers."""
    pairs = [(c.traits, _words(p, c.span) in wanted) for p, wanted in marked for c in candidates(p)]
    counts = Counter(trait for traits, _ in pairs for trait in traits)
    names = sorted(trait for trait, count in counts.items() if count >= _MIN_COUNT)
    index = {name: i for i, name in enumerate(names, 1)}  # 0 stands for any rare trait
    inputs = torch.tensor([[index.get(trait, 0) for trait in traits] for traits, _ in pairs])
    labels = torch.tensor([float(label) for _, label in pairs])
    weights = torch.zeros(len(names), requires_grad=True)
    optimizer = torch.optim.LBFGS([weights], max_iter=100, line_search_fn="strong_wolfe")

    def loss() -> torch.Tensor:
        optimizer.zero_grad()
        odds = torch.nn.functional.pad(weights, (1, 0))[inputs].sum(1)
        total = torch.nn.functional.binary_cross_entropy_with_logits(odds, labels, reduction="sum")
        total = (total + _SHRINKAGE * weights.square().sum()) / len(labels)
        torch.autograd.backward(total)
        return total

    optimizer.step(loss)  # type: ignore[no-untyped-call]
    return {name: round(x, 3) for name, x in zip(names, weights.tolist(), strict=True)}


def match_rates(
    marked: Marked, weights: dict[str, float] | None = None, count: int = 5
) -> dict[str, float]:
    """How many of 100 picks are one of people's answers: ours, and distinct random entities."""
    rng = random.Random(0)
    hits: dict[str, list[bool]] = {
        "picked": [],
        "random named entities": [],
        "random candidates": [],
    }
    for passage, wanted in marked:
        found = list(candidates(passage))
        hits["picked"] += [
            _words(passage, s) in wanted for s, _ in pick_answers(passage, count, weights)
        ]
        for name, pool in (
            ("random named entities", [c for c in found if c.is_named]),
            ("random candidates", found),
        ):
            texts = sorted({_words(passage, c.span) for c in pool})
            hits[name] += [text in wanted for text in rng.sample(texts, min(count, len(texts)))]
    return {name: round(100 * sum(found) / max(len(found), 1), 1) for name, found in hits.items()}


def _words(passage: Passage, span: range) -> tuple[str, ...]:
    tokens = passage.tokens
    return tuple(squad_words(passage.text[tokens.starts[span[0]] : tokens.ends[span[-1]]]))
