"""INT8 products. No scale depends on a row's neighbours, so no result does."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from msgspec.structs import replace
from numpy.typing import NDArray
from onnx import helper, numpy_helper

from qgcalib.products import Product, find_products
from qgcalib.surgery import extract
from qgkernels.layers.reference import INPUT_LEVELS, quantised_weight
from qgrun.bundle.manifest import Graph

_PORTABLE_LEVELS = 127


def quantise_stages(graph: Graph, limits: Mapping[str, float]) -> Graph:
    """The CPU form: a product with a limit quantises its weights when it is loaded."""
    stages = [replace(stage, limit=limits.get(stage.weight or "")) for stage in graph.stages]
    return replace(graph, stages=stages)


def quantise(model: onnx.ModelProto, folder: Path, limits: Mapping[str, float]) -> onnx.ModelProto:
    """The portable form: Q/DQ pairs round the products named in `limits`."""
    products = {p.node.output[0]: p for p in find_products(model, folder) if p.layer in limits}
    result = onnx.ModelProto()
    result.CopyFrom(model)
    del result.graph.node[:]
    for node in model.graph.node:
        if product := products.get(node.output[0]):
            nodes, constants = _rewritten(product, limits[product.layer])
            result.graph.node.extend(nodes)
            result.graph.initializer.extend(constants)
        else:
            result.graph.node.append(node)
    return extract(result, result.graph.input, result.graph.output)  # drops the float weights


def _rewritten(
    product: Product, limit: float
) -> tuple[list[onnx.NodeProto], list[onnx.TensorProto]]:
    source, result = product.node.input[0], product.node.output[0]
    levels, scales = quantised_weight(product.weight, _PORTABLE_LEVELS)
    values: dict[str, NDArray[Any]] = {
        "scale": np.array(limit / INPUT_LEVELS, np.float32),
        "zero": np.array(0, np.int8),
        "weight": levels,
        "scales": scales,
        "zeros": np.zeros(len(scales), np.int8),
    }
    scale, zero, weight, weight_scales, zeros = (f"{result}.{name}" for name in values)
    small, inputs, weights = (f"{result}.{name}" for name in ("int8", "inputs", "weights"))
    nodes = [
        helper.make_node("QuantizeLinear", [source, scale, zero], [small]),
        helper.make_node("DequantizeLinear", [small, scale, zero], [inputs]),
        helper.make_node("DequantizeLinear", [weight, weight_scales, zeros], [weights], axis=1),
        helper.make_node("MatMul", [inputs, weights], [result]),
    ]
    return nodes, [numpy_helper.from_array(x, f"{result}.{name}") for name, x in values.items()]
