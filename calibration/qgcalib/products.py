"""Finding the matrix products that are worth quantising."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx
from numpy.typing import NDArray

from qgcalib.surgery import ancestors, evaluate, extract, probe, untyped, varying

_MIN_SIDE = 24  # a narrower product saves less than quantising its input costs


@dataclass(frozen=True)
class Product:
    layer: str  # the weight's name in the checkpoint, the same in every form of the graph
    node: onnx.NodeProto
    weight: NDArray[np.float32]  # [inputs, outputs]


def find_products(model: onnx.ModelProto, folder: Path) -> list[Product]:
    changing = varying(model)
    nodes = [n for n in model.graph.node if n.op_type == "MatMul" and n.input[1] not in changing]
    if not nodes:
        return []
    names = dict.fromkeys(node.input[1] for node in nodes)
    weights = evaluate(probe(extract(model, [], untyped(names)), folder), {})
    stored = {tensor.name for tensor in model.graph.initializer}
    products = []
    for node in nodes:
        weight = weights[node.input[1]]
        if weight.ndim == 2 and min(weight.shape) >= _MIN_SIDE:
            name = min(ancestors(model, [node.input[1]]) & stored)
            products.append(
                Product(name.removeprefix("network.").removesuffix(".fp16"), node, weight)
            )
    return products


def quantised_weight(
    weight: NDArray[np.float32], levels: int
) -> tuple[NDArray[np.int8], NDArray[np.float32]]:
    """Symmetric, with a scale for each output."""
    scales = np.maximum(np.abs(weight).max(0), 1e-8) / np.float32(levels)
    return np.round(weight / scales).astype(np.int8), scales
