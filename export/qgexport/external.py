"""Pointing a graph's weights into a safetensors file, so that the wheel holds them once."""

from pathlib import Path

import onnx
from onnx import TensorProto, helper

from qgrun.bundle.tensors import stored_tensors


def point_at(model: onnx.ModelProto, weights: Path) -> None:
    """Replace each initialiser that `weights` holds by a reference to its FP16 bytes and a cast."""
    stored = stored_tensors(weights)
    casts = []
    for tensor in model.graph.initializer:
        entry = stored.get(tensor.name.removeprefix("network."))
        if entry is None:
            continue
        name, (start, end) = tensor.name, entry.data_offsets
        tensor.ClearField("raw_data")
        tensor.name = f"{name}.fp16"
        tensor.data_type = TensorProto.FLOAT16
        tensor.data_location = TensorProto.EXTERNAL
        place = {"location": weights.name, "offset": start, "length": end - start}
        for key, value in place.items():
            tensor.external_data.add(key=key, value=str(value))
        casts.append(
            helper.make_node("Cast", [tensor.name], [name], f"{name}.cast", to=TensorProto.FLOAT)
        )
    nodes = [*casts, *model.graph.node]
    del model.graph.node[:]
    model.graph.node.extend(nodes)
