"""FP16 graphs for GPUs. Softmax stays in FP32, as do the kernels' entropies and scores."""

import copy
from collections.abc import Collection

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

_FLOAT, _HALF = TensorProto.FLOAT, TensorProto.FLOAT16


def graph_to_fp16(model: onnx.ModelProto, half_tensors: Collection[str]) -> onnx.ModelProto:
    """Compute in FP16. Of the inputs and outputs, only `half_tensors` change their type.

    The weights are FP16 on disk already, so the graph goes on pointing at the same file.
    """
    result = onnx.ModelProto()
    result.CopyFrom(model)
    graph = result.graph
    kept = set()
    for value in (*graph.input, *graph.output):
        if value.name in half_tensors:
            value.type.tensor_type.elem_type = _HALF
        elif value.type.tensor_type.elem_type == _FLOAT:
            kept.add(value.name)

    def inner(name: str) -> str:
        return f"{name}.half" if name in kept else name

    nodes = [_cast(x.name, inner(x.name), _HALF) for x in graph.input if x.name in kept]
    for node in map(copy.copy, model.graph.node):
        _attributes_to_fp16(node)
        made = node.output[0]
        node.input[:], node.output[:] = [*map(inner, node.input)], [*map(inner, node.output)]
        if node.op_type == "Softmax":
            scores, weights = f"{made}.scores", made if made in kept else f"{made}.float"
            nodes += [
                _cast(node.input[0], scores, _FLOAT),
                node,
                _cast(weights, node.output[0], _HALF),
            ]
            node.input[0], node.output[0] = scores, weights
        else:
            nodes.append(node)
    written = {name for node in nodes for name in node.output}
    outputs = [x.name for x in graph.output if x.name not in written]
    nodes += [_cast(inner(name), name, _FLOAT) for name in outputs]
    del graph.node[:], graph.value_info[:]
    graph.node.extend(nodes)
    return result


def _cast(source: str, target: str, kind: int) -> onnx.NodeProto:
    return helper.make_node("Cast", [source], [target], to=kind)


def _attributes_to_fp16(node: onnx.NodeProto) -> None:
    for attribute in node.attribute:
        if node.op_type == "Cast" and attribute.name == "to" and attribute.i == _FLOAT:
            attribute.i = _HALF
        elif attribute.t.data_type == _FLOAT:
            values = numpy_helper.to_array(attribute.t).astype(np.float16)
            attribute.t.CopyFrom(numpy_helper.from_array(values))
