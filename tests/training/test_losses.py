"""Each loss term against a value worked out by hand."""

from math import log

import pytest
import torch
from torch import tensor

from qgtrain.models import losses
from qgtrain.models.config import configure

FIRST = tensor([[0, 1, 0]])  # the source is "a b a"
ATTENTION = tensor([[[0.5, 0.25, 0.25], [0.1, 0.3, 0.6], [1.0, 0, 0]]])
REAL = tensor([[True, True, False]])


def logit(*probs):
    return torch.logit(tensor([probs]))


def test_attention_by_word():
    assert losses.by_word(ATTENTION, FIRST)[0, 0].tolist() == [0.75, 0.25, 0]
    assert losses.by_word(ATTENTION, FIRST, "max")[0, 0].tolist() == pytest.approx(
        [2 / 3, 1 / 3, 0]
    )


def test_a_word_in_both_places_has_one_probability_and_a_rare_one_is_only_copied():
    logits = tensor([[0.2, 0.8], [0.2, 0.8]]).log()
    loss = losses.word_loss(logits, tensor([0.25, 0.5]), tensor([0.4, 0.3]), tensor([1, 2]))
    assert loss.item() == pytest.approx(-log(0.75 * 0.8 + 0.25 * 0.4) - log(0.5 * 0.3))


def test_word_coverage_sees_a_repeat_that_position_coverage_misses():
    assert losses.coverage_loss(ATTENTION, REAL).item() == pytest.approx(0.1 + 0.25 + 0.25)
    by_word = losses.by_word(ATTENTION, FIRST)
    assert losses.coverage_loss(by_word, REAL).item() == pytest.approx(0.7 + 0.25)


def test_the_divergence_runs_from_posterior_to_prior():
    loss = losses.kl_loss(logit(0.9, 0.3, 0.9), logit(0.5, 0.3, 0.1), REAL)
    assert loss.item() == pytest.approx(0.9 * log(0.9 / 0.5) + 0.1 * log(0.1 / 0.5), rel=1e-5)


def test_contribution_labels():
    loss = losses.label_loss(logit(0.8, 0.4, 0.5), tensor([[1, 0, 1]]), REAL)
    assert loss.item() == pytest.approx(-log(0.8) - log(0.6))


def test_the_papers_weights():
    terms = {
        "words": tensor(2.0),
        "kl": tensor(3.0),
        "labels": tensor(5.0),
        "coverage": tensor(7.0),
    }
    total = losses.total_loss(configure("pathqg_v", "paper"), terms)
    assert total.item() == pytest.approx(2 + 0.5 * 3 + 0.1 * 5 + 0.1 * 7)
