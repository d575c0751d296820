"""Quicker forms of the PyTorch baseline's weights: packed for oneDNN, and dynamic INT8."""

import copy
import warnings
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn

from qgtrain.checkpoint import Checkpoint

Linear = Callable[[Tensor], Tensor]
Pack = Callable[[Tensor, Tensor | None], Linear]  # from a weight and a bias


def variants(plain: Checkpoint) -> dict[str, Checkpoint]:
    """Each name starts with its precision. Which is quickest depends on the processor."""
    warnings.filterwarnings("ignore", ".*(quantiz|deprecated)")
    int8_lstms = copy.deepcopy(plain)
    torch.ao.quantization.quantize_dynamic(int8_lstms.network, {nn.LSTM}, inplace=True)
    found = {
        "fp32": plain,
        "int8 linear layers": _packed(copy.deepcopy(plain), int8_linear),
        "int8 linear layers and LSTMs": _packed(int8_lstms, int8_linear),
    }
    if torch.backends.mkldnn.is_available():
        found["fp32 oneDNN"] = _packed(copy.deepcopy(plain), onednn_linear)
    return found


def onednn_linear(weight: Tensor, bias: Tensor | None) -> Linear:
    """What `torch.compile` makes of a frozen layer. The default, MKL, is slow on AMD."""
    packed = torch.ops.mkldnn._reorder_linear_weight(weight, 256)
    return lambda x: torch.ops.mkldnn._linear_pointwise(x, packed, bias, "none", [], "")


def int8_linear(weight: Tensor, bias: Tensor | None) -> Linear:
    scales = weight.abs().amax(1).clamp(min=1e-8) / 127
    zeros = torch.zeros(len(scales), dtype=torch.long)
    levels = torch.quantize_per_channel(weight, scales, zeros, 0, torch.qint8)
    packed = torch.ops.quantized.linear_prepack(levels, bias)
    return lambda x: torch.ops.quantized.linear_dynamic(x, packed, True)


class _PackedWeight(nn.Parameter):
    """A weight that is packed when `linear` first meets it.

    Swapping modules, as `quantize_dynamic` does, would miss the output layer, whose weight is the
    embedding table, and every layer that is run through its weight.
    """

    pack: Pack
    linear: Linear | None = None

    @classmethod
    def __torch_function__(
        cls, function: Callable[..., Any], _: Any, arguments: Any = (), keywords: Any = None
    ) -> Any:
        with torch._C.DisableTorchFunctionSubclass():
            if function is not nn.functional.linear:
                return function(*arguments, **keywords or {})
            x, weight, bias = arguments
            if weight.linear is None:
                weight.linear = weight.pack(weight.detach(), bias)
            return weight.linear(x)


def _packed(checkpoint: Checkpoint, pack: Pack) -> Checkpoint:
    def replaced(plain: Tensor) -> _PackedWeight:
        weight = _PackedWeight(plain.data, requires_grad=False)
        weight.pack = pack
        return weight

    network = checkpoint.network
    network.words.common = replaced(network.words.common)
    for layer in network.modules():
        if isinstance(layer, nn.Linear) and layer.out_features > 1:
            layer.weight = replaced(layer.weight)
    return checkpoint
