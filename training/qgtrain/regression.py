"""Logistic regression on named traits."""

from collections.abc import Sequence

import torch
from torch.nn.functional import binary_cross_entropy_with_logits, embedding_bag, pad


def fit_logistic(
    names: Sequence[str], traits: Sequence[Sequence[str]], labels: torch.Tensor, shrinkage: float
) -> torch.Tensor:
    """Weights [names, targets] for `labels` [rows, targets], where NaN means unlabelled."""
    index = {name: i for i, name in enumerate(names, 1)}  # 0 stands for any other trait
    inputs = torch.tensor([index.get(trait, 0) for row in traits for trait in row])
    offsets = torch.tensor([0, *map(len, traits[:-1])]).cumsum(0)
    known = (~labels.isnan()).float()
    weights = torch.zeros(len(names), labels.shape[1], requires_grad=True)
    optimizer = torch.optim.LBFGS([weights], max_iter=150, line_search_fn="strong_wolfe")

    def loss() -> torch.Tensor:
        optimizer.zero_grad()
        odds = embedding_bag(inputs, pad(weights, (0, 0, 1, 0)), offsets, mode="sum")
        total = binary_cross_entropy_with_logits(odds, labels.nan_to_num(), known, reduction="sum")
        total = (total + shrinkage * weights.square().sum()) / len(labels)
        torch.autograd.backward(total)
        return total

    optimizer.step(loss)  # type: ignore[no-untyped-call]
    return weights.detach()
