"""Logistic regression on named traits."""

from collections.abc import Sequence
from itertools import chain

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

_ITERATIONS = 60


def fit_logistic(
    names: Sequence[str], traits: Sequence[Sequence[str]], labels: Tensor, shrinkage: float
) -> Tensor:
    """Weights [names, targets] for `labels` [rows, targets], where NaN means unlabelled."""
    index = {name: i for i, name in enumerate(names)}
    rows = [[index[trait] for trait in row if trait in index] for row in traits]
    columns = np.fromiter(chain.from_iterable(rows), np.intp)
    owners = np.repeat(np.arange(len(rows)), list(map(len, rows)))
    weights = [_fit(columns, owners, target, len(names), shrinkage) for target in labels.T]
    return torch.stack(weights, 1)


def _fit(
    columns: NDArray[np.intp], owners: NDArray[np.intp], labels: Tensor, size: int, shrinkage: float
) -> Tensor:
    """Row `owners[i]` has trait `columns[i]`. The gradient is by hand, for speed."""
    known = ~labels.isnan()
    kept = known.numpy()[owners]
    columns, owners, labels = columns[kept], owners[kept], labels.nan_to_num().double()
    if not len(columns):  # nothing is labelled for this target
        return torch.zeros(size, dtype=torch.float64)
    # Steps are scaled by each trait's count, so that rare ones settle as soon as common ones.
    scale = (
        torch.from_numpy(np.bincount(columns, minlength=size)) / 20 + shrinkage
    ).double() ** -0.5
    steps = torch.zeros(size, dtype=torch.float64)
    optimizer = torch.optim.LBFGS([steps], max_iter=_ITERATIONS, line_search_fn="strong_wolfe")

    def loss() -> Tensor:
        weights = steps * scale
        odds = torch.from_numpy(np.bincount(owners, weights.numpy()[columns], len(labels)))
        errors = (odds.sigmoid() - labels).numpy()
        gradient = torch.from_numpy(np.bincount(columns, errors[owners], size))
        steps.grad = (gradient + 2 * shrinkage * weights) * scale
        misfit = binary_cross_entropy_with_logits(odds[known], labels[known], reduction="sum")
        return misfit + shrinkage * weights.square().sum()

    optimizer.step(loss)  # type: ignore[no-untyped-call]
    return steps * scale
