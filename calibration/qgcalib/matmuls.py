"""Finding a graph's matmuls with constant weights."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx
from numpy.typing import NDArray

from qgcalib.surgery import ancestors, evaluate, extract, probe, untyped, varying


@dataclass(frozen=True)
class Matmul:
    layer: str
    node: onnx.NodeProto
    weight: NDArray[np.float32]  # [inputs, outputs]


def find_matmuls(model: onnx.ModelProto, folder: Path) -> list[Matmul]:
    changing = varying(model)
    nodes = [n for n in model.graph.node if n.op_type == "MatMul" and n.input[1] not in changing]
    names = dict.fromkeys(node.input[1] for node in nodes)
    weights = evaluate(probe(extract(model, [], untyped(names)), folder), {})
    return [Matmul(_weight_name(model, n.input[1]), n, weights[n.input[1]]) for n in nodes]


def _weight_name(model: onnx.ModelProto, tensor: str) -> str:
    """The checkpoint's name for the weight behind `tensor`."""
    stored = {initializer.name for initializer in model.graph.initializer}
    name = min(ancestors(model, [tensor]) & stored)
    return name.removeprefix("network.").removesuffix(".fp16")
