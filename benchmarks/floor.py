"""The hardware's limit: a model's multiplications at the best matmul rate of one core.

Run alone, it prints that rate for each instruction set that this processor has.
"""

from collections.abc import Callable, Sequence
from functools import cache, partial
from statistics import fmean

import numpy as np
import torch
from torch import nn

from benchmarks import common
from benchmarks.torch_weights import onednn_linear
from qgkernels import native
from qgrun.text.features.featurizer import Features
from qgtrain.models.network import Network

_ROWS, _DEPTH, _COLUMNS = 120, 512, 256  # all of it stays in the second-level cache


def _rate(work: Callable[[], object], operations: int) -> float:
    return operations / min(common.seconds(work) for _ in range(max(4, 10**10 // operations)))


def kernel_rate(level: str, precision: str) -> float:
    """Operations a second in our own matmul, on rows that all differ."""
    normal = partial(np.random.default_rng(0).standard_normal, dtype=np.float32)
    limit = 4.0 if precision == "int8" else None
    matrix = native.LEVELS[level].matrix(
        normal((_COLUMNS, _DEPTH)), normal(_COLUMNS), [_DEPTH], limit
    )
    run = native.bind_layer("matmul", [normal((1, _ROWS, n)) for n in (_COLUMNS, _DEPTH)], matrix)
    return _rate(partial(run, 1), 2 * _ROWS * _DEPTH * _COLUMNS)


def pytorch_rate(precision: str, size: int = 1024) -> float:
    torch.set_num_threads(1)
    x = torch.ones(size, size)
    if precision == "int8":
        return _rate(partial(torch._int_mm, x.char(), x.char()), 2 * size**3)
    linears = [partial(torch.mm, x, x)]
    if torch.backends.mkldnn.is_available():
        linears.append(partial(onednn_linear(x, None), x))
    return max(_rate(linear, 2 * size**3) for linear in linears)


@cache
def matmul_rate(precision: str) -> float:
    return max(kernel_rate(native.BEST, precision), pytorch_rate(precision))


def operations(network: Network, examples: Sequence[Features], hypothesis_steps: float) -> float:
    """For a mean question: two for each multiplication by a weight or by an attention weight."""

    def weights(*modules: nn.Module | None) -> int:
        found = (p for m in modules if m for name, p in m.named_parameters() if "weight" in name)
        return sum(parameter.numel() for parameter in found)

    config, decoder = network.config, network.decoder
    source = fmean(len(x.words) for x in examples)
    sentence = fmean(len(x.sentence) for x in examples) if config.fusion == "answer" else 0
    path = fmean(0 if x.path_words is None else len(x.path_words) for x in examples)
    prior_keys = network.prior.source.key if network.prior else None
    once = source * weights(network.encoder, decoder.source.key, decoder.reads, prior_keys)
    once += sentence * (weights(network.encoder.rnn) + 4 * source * config.encoder)
    once += path * (weights(network.prior, network.skipping) - weights(prior_keys))
    each = weights(decoder.cell, decoder.source.query, decoder.readout, decoder.gate)
    each += network.words.common.numel() + source * (config.attention + 2 * config.encoder)
    return 2 * (once + hypothesis_steps * each)


def main() -> None:
    rates = {level: partial(kernel_rate, level) for level in native.LEVELS}
    billions = {
        name: {precision: rate(precision) / 1e9 for precision in ("fp32", "int8")}
        for name, rate in (rates | {"pytorch": pytorch_rate}).items()
    }
    common.show({"processor": common.processor(), "billion operations/s, one core": billions})


if __name__ == "__main__":
    main()
