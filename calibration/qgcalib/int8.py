"""INT8 products. Every scale is a constant, so no result depends on its batch."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper

from qgcalib.products import Product, find_products, quantised_weight
from qgcalib.surgery import extract
from qgrun.bundle import Target

# Without VNNI, a CPU adds pairs of products in 16 bits: 2 x 255 x 63 fits; 8-bit weights do not.
CPU_LEVELS = 63

_CONTRIBUTED = "com.microsoft"


def quantise(
    model: onnx.ModelProto, folder: Path, limits: Mapping[str, float], target: Target
) -> onnx.ModelProto:
    """Quantise the products named in `limits`: as Q/DQ pairs for TensorRT, or for the CPU."""
    products = {p.node.output[0]: p for p in find_products(model, folder) if p.layer in limits}
    result = onnx.ModelProto()
    result.CopyFrom(model)
    del result.graph.node[:]
    for node in model.graph.node:
        if product := products.get(node.output[0]):
            nodes, constants = _rewritten(product, limits[product.layer], target)
            result.graph.node.extend(nodes)
            result.graph.initializer.extend(constants)
        else:
            result.graph.node.append(node)
    result.opset_import.append(helper.make_opsetid(_CONTRIBUTED, 1))
    return extract(result, result.graph.input, result.graph.output)  # drops the float weights


def _rewritten(
    product: Product, limit: float, target: Target
) -> tuple[list[onnx.NodeProto], list[onnx.TensorProto]]:
    source, result = product.node.input[0], product.node.output[0]
    levels, scales = quantised_weight(product.weight, CPU_LEVELS if target == "cpu" else 127)
    values = {
        "scale": np.array(limit / 127, np.float32),
        "zero": np.array(128, np.uint8) if target == "cpu" else np.array(0, np.int8),
        "weight": levels,
        "scales": scales,
        "zeros": np.zeros(len(scales), np.int8),
    }
    scale, zero, weight, weight_scales, zeros = (f"{result}.{name}" for name in values)
    small, inputs, weights = (f"{result}.{name}" for name in ("int8", "inputs", "weights"))
    nodes = [helper.make_node("QuantizeLinear", [source, scale, zero], [small])]
    if target == "cpu":
        operands = [small, weight, scale, weight_scales, zero]
        nodes.append(
            helper.make_node("MatMulIntegerToFloat", operands, [result], domain=_CONTRIBUTED)
        )
    else:
        nodes += [
            helper.make_node("DequantizeLinear", [small, scale, zero], [inputs]),
            helper.make_node("DequantizeLinear", [weight, weight_scales, zeros], [weights], axis=1),
            helper.make_node("MatMul", [inputs, weights], [result]),
        ]
    return nodes, [numpy_helper.from_array(x, f"{result}.{name}") for name, x in values.items()]
