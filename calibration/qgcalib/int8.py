"""INT8 portable graphs. No scale depends on a row's neighbours, so no result does."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper, numpy_helper

from qgcalib.matmuls import Matmul, find_matmuls
from qgcalib.surgery import extract
from qgkernels.layers.reference import INPUT_LEVELS, quantised_weight

_PORTABLE_LEVELS = 127


def quantise(model: onnx.ModelProto, folder: Path, limits: Mapping[str, float]) -> onnx.ModelProto:
    """Put Q/DQ pairs round the matmuls named in `limits`."""
    matmuls = {x.node.output[0]: x for x in find_matmuls(model, folder) if x.layer in limits}
    result = onnx.ModelProto()
    result.CopyFrom(model)
    del result.graph.node[:]
    for node in model.graph.node:
        if matmul := matmuls.get(node.output[0]):
            nodes, constants = _rewritten(matmul, limits[matmul.layer])
            result.graph.node.extend(nodes)
            result.graph.initializer.extend(constants)
        else:
            result.graph.node.append(node)
    return extract(result, result.graph.input, result.graph.output)  # drops the float weights


def _rewritten(matmul: Matmul, limit: float) -> tuple[list[onnx.NodeProto], list[onnx.TensorProto]]:
    source, result = matmul.node.input[0], matmul.node.output[0]
    levels, scales = quantised_weight(matmul.weight, _PORTABLE_LEVELS)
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
