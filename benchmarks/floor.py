"""The least time that a model's multiplications could take at this machine's matrix rate."""

from collections.abc import Sequence
from statistics import fmean

import numpy as np
import torch
from torch import nn

from benchmarks.common import seconds
from qgrun.text.features.featurizer import Features
from qgtrain.models.network import Network


def matrix_rate() -> float:
    """FP32 operations per second in a large product: the better of PyTorch's and NumPy's."""
    size = 1536
    array = np.ones((size, size), np.float32)
    tensor = torch.from_numpy(array)
    times = [seconds(lambda x=x: x @ x) for x in [tensor] * 8 + [array] * 8]
    return 2 * size**3 / min(times)


def operations(network: Network, examples: Sequence[Features], hypothesis_steps: float) -> float:
    """For a mean question: two for each multiplication by a weight or by an attention weight."""

    def weights(*modules: nn.Module | None) -> int:
        found = (p for m in modules if m for name, p in m.named_parameters() if "weight" in name)
        return sum(parameter.numel() for parameter in found)

    config, decoder = network.config, network.decoder
    source = fmean(len(x.words) for x in examples)
    sentence = fmean(len(x.sentence) for x in examples) * (config.fusion == "answer")
    path = fmean(0 if x.path_words is None else len(x.path_words) for x in examples)
    prior_keys = network.prior.source.key if network.prior else None
    once = source * weights(network.encoder, decoder.source.key, decoder.reads, prior_keys)
    once += sentence * (weights(network.encoder.rnn) + 4 * source * config.encoder)
    once += path * (weights(network.prior, network.skipping) - weights(prior_keys))
    each = weights(decoder.cell, decoder.source.query, decoder.readout, decoder.gate)
    each += network.words.common.numel() + source * (config.attention + 2 * config.encoder)
    return 2 * (once + hypothesis_steps * each)
