"""Small tools for rewriting ONNX graphs."""

import copy
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import onnx
import onnxruntime
from numpy.typing import NDArray
from onnx import helper


def _producers(model: onnx.ModelProto) -> dict[str, onnx.NodeProto]:
    return {name: node for node in model.graph.node for name in node.output}


def varying(model: onnx.ModelProto) -> set[str]:
    """The tensors that depend on the graph's inputs."""
    found = {x.name for x in model.graph.input}
    for node in model.graph.node:
        if found.intersection(node.input):
            found.update(node.output)
    return found


def ancestors(
    model: onnx.ModelProto, outputs: Iterable[str], given: Collection[str] = ()
) -> set[str]:
    """`outputs`, and every tensor needed to compute them when those in `given` are at hand."""
    made_by = _producers(model)
    found: set[str] = set()
    waiting = list(outputs)
    while waiting:
        name = waiting.pop()
        if name and name not in found:
            found.add(name)
            if name in made_by and name not in given:
                waiting += made_by[name].input
    return found


def extract(
    model: onnx.ModelProto,
    inputs: Sequence[onnx.ValueInfoProto],
    outputs: Sequence[onnx.ValueInfoProto],
) -> onnx.ModelProto:
    """The part of `model` that computes `outputs`, with those of `inputs` that it reads."""
    given = {x.name for x in inputs}
    needed = ancestors(model, (x.name for x in outputs), given)
    nodes = []
    for node in model.graph.node:
        if (needed - given).intersection(node.output):
            nodes.append(copy.copy(node))
            nodes[-1].output[:] = [f"{x}.unused" if x in given else x for x in node.output]
    graph = helper.make_graph(
        nodes,
        model.graph.name,
        [x for x in inputs if x.name in needed],
        outputs,
        [tensor for tensor in model.graph.initializer if tensor.name in needed],
    )
    domains = {node.domain for node in nodes} | {""}
    opsets = [opset for opset in model.opset_import if opset.domain in domains]
    return helper.make_model(graph, ir_version=model.ir_version, opset_imports=opsets)


def untyped(names: Iterable[str]) -> list[onnx.ValueInfoProto]:
    return [onnx.ValueInfoProto(name=name) for name in names]


def probe(model: onnx.ModelProto, folder: Path) -> Any:
    """A plain session for a graph whose weights are in `folder`."""
    whole = copy.deepcopy(model)
    onnx.load_external_data_for_model(whole, str(folder))
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.log_severity_level = 4
    return onnxruntime.InferenceSession(
        whole.SerializeToString(), options, ["CPUExecutionProvider"]
    )


def evaluate(session: Any, arrays: Mapping[str, NDArray[Any]]) -> dict[str, NDArray[Any]]:
    values = session.run(None, {x.name: arrays[x.name] for x in session.get_inputs()})
    return {x.name: value for x, value in zip(session.get_outputs(), values, strict=True)}
