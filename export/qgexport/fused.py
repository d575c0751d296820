"""Variants of two modules that trace to a single node, which `qgkernels.layers` runs."""

import copy
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn

from qgkernels.layers import PANEL
from qgtrain.checkpoint import Checkpoint
from qgtrain.layers import BiRNN
from qgtrain.models.attention import AdditiveAttention

DOMAIN = "qgdeploy"


def with_fused_layers(checkpoint: Checkpoint) -> Checkpoint:
    """A copy only for tracing: its fused layers give the right shapes and no values."""
    fused = copy.deepcopy(checkpoint)
    for module in [*fused.network.modules(), *fused.annotator.network.modules()]:
        if isinstance(module, AdditiveAttention):
            module.__class__ = _Attention
        elif isinstance(module, BiRNN) and all(_can_fuse(layer) for layer in module.ahead):
            module.__class__ = _BiLSTM
    return fused


def _can_fuse(layer: nn.Module) -> bool:
    return isinstance(layer, nn.LSTM) and layer.hidden_size % PANEL == 0


def _node(name: str, shapes: list[tuple[int, ...]], *inputs: Tensor) -> tuple[Tensor, ...]:
    """Trace one node. Its `shapes` attribute holds its outputs' traced sizes, three for each."""
    sizes = [[int(size) for size in shape] for shape in shapes]

    class Node(torch.autograd.Function):
        @staticmethod
        def forward(*_: Any) -> tuple[Tensor, ...]:
            return tuple(torch.zeros(shape) for shape in sizes)

        @staticmethod
        def symbolic(graph: Any, *values: Any) -> Any:
            flat = [size for shape in sizes for size in shape]
            made = graph.op(f"{DOMAIN}::{name}", *values, shapes_i=flat, outputs=len(sizes))
            for output in made if len(sizes) > 1 else [made]:
                output.setType(values[0].type().with_sizes([None, None, None]))
            return made

    apply: Callable[..., tuple[Tensor, ...]] = Node.apply
    return apply(*inputs)


class _Attention(AdditiveAttention):
    def forward(
        self,
        query: Tensor,
        keys: Tensor,
        values: Tensor,
        mask: Tensor,
        coverage: Tensor | None = None,
    ) -> tuple[Tensor, Tensor]:
        covered = () if self.coverage is None or coverage is None else (coverage, self.coverage)
        shapes = [(*query.shape[:2], values.shape[2]), (*query.shape[:2], values.shape[1])]
        context, weights = _node(
            "attend", shapes, self.query(query), keys, values, mask, self.score, *covered
        )
        return context, weights


class _BiLSTM(BiRNN):
    """The input's projections become one large product, which can also be quantised."""

    def forward(self, x: Tensor, lengths: Tensor) -> Tensor:
        for pair in zip(self.ahead, self.back, strict=True):
            inputs, weights, first_bias, second_bias = (
                _in_panels(torch.stack([layer.get_parameter(name) for layer in pair]))
                for name in ("weight_ih_l0", "weight_hh_l0", "bias_ih_l0", "bias_hh_l0")
            )
            hidden = int(weights.shape[-1])
            gates = x @ inputs.reshape(8 * hidden, -1).transpose(0, 1)
            bias = (first_bias + second_bias).reshape(-1)
            shape = (*x.shape[:2], 2 * hidden)
            (x,) = _node(
                "recur", [shape], gates, lengths.int(), weights.permute(0, 1, 4, 2, 3), bias
            )
        return x


def _in_panels(stacked: Tensor) -> Tensor:
    """[direction, 4H, ...] to [direction, H / PANEL, gate, PANEL, columns]."""
    return stacked.reshape(2, 4, int(stacked.shape[1]) // (4 * PANEL), PANEL, -1).transpose(1, 2)
