"""Cutting a graph at its fused layers into the stages that the CPU backend runs in turn."""

import json
from collections import defaultdict
from pathlib import Path

import msgspec
import numpy as np
import onnx
from onnx import helper

from qgcalib.products import weight_name
from qgcalib.surgery import ancestors, evaluate, extract, probe, untyped, varying
from qgexport.fused import DOMAIN
from qgexport.graphs import TRACED_SIZES, Traced
from qgkernels.layers.reference import WITH_MATRICES
from qgrun.bundle.manifest import Graph, Stage, TensorSpec


def write_stages(traced: Traced, folder: Path, role: str) -> Graph:
    """Stage 0 computes the layers' weights. Each later one feeds a round of layers, or ends."""
    model, changing = traced.model, varying(traced.model)
    rounds = _rounds(model)
    specs = _passable(traced, folder) | traced.inputs | traced.outputs
    fed = [[name for node in nodes for name in node.input] for nodes in rounds]

    # A tensor belongs to the first stage that needs it, and is passed on if a later one does too.
    ready = set(traced.inputs)
    given: list[set[str]] = []
    computed: list[set[str]] = []
    wanted = set(traced.outputs)
    for nodes, names in zip([*rounds, []], [*fed, list(traced.outputs)], strict=True):
        needed = ancestors(model, changing.intersection(names), ready)
        given.append(needed & ready)
        computed.append(needed.intersection(specs) - ready)
        wanted |= given[-1] | changing.intersection(names)
        ready |= computed[-1] | {name for node in nodes for name in node.output}

    def write(number: int, part: onnx.ModelProto) -> Stage:
        file = f"{role}.cpu{number}.onnx"
        (folder / file).write_bytes(part.SerializeToString())
        return Stage(file, [x.name for x in part.graph.input], [x.name for x in part.graph.output])

    constants = sorted({name for names in fed for name in names} - changing)
    stages = [write(0, extract(model, [], untyped(constants)))] if constants else []
    for number, nodes in enumerate([*rounds, []]):
        if outputs := computed[number] & wanted:
            ends = (
                [_declared(n, specs[n]) for n in sorted(names)]
                for names in (given[number], outputs)
            )
            stages.append(write(number + 1, extract(model, *ends)))
        for node in nodes:
            weight = weight_name(model, node.input[0]) if node.op_type in WITH_MATRICES else None
            stages.append(Stage(node.op_type, list(node.input), list(node.output), weight))
    made = [name for stage in stages if stage.inputs for name in stage.outputs]
    passed = {name: specs[name] for name in made if name not in traced.outputs}
    return Graph(traced.inputs, traced.outputs, stages, passed)


def _rounds(model: onnx.ModelProto) -> list[list[onnx.NodeProto]]:
    """The fused layers, grouped by how many others they wait for."""
    depth: dict[str, int] = {}
    rounds = defaultdict(list)
    for node in model.graph.node:
        waits = max((depth.get(name, 0) for name in node.input), default=0)
        depth |= dict.fromkeys(node.output, waits + (node.domain == DOMAIN))
        if node.domain == DOMAIN:
            rounds[waits].append(node)
    return [rounds[waits] for waits in sorted(rounds)]


def _passable(traced: Traced, folder: Path) -> dict[str, TensorSpec]:
    """The tensors that have a row for each example, found by running the graph once."""
    arrays = dict(traced.sample)
    for node in traced.model.graph.node:
        if node.domain == DOMAIN:
            shapes = json.loads(helper.get_node_attr_value(node, "shapes"))
            arrays |= {n: np.zeros(s, np.float32) for n, s in zip(node.output, shapes, strict=True)}
    inputs = [
        helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(x.dtype), None)
        for name, x in arrays.items()
    ]
    if others := untyped(sorted(varying(traced.model) - arrays.keys())):
        arrays |= evaluate(probe(extract(traced.model, inputs, others), folder), arrays)
    letters = {size: letter for letter, size in TRACED_SIZES.items()}
    products = {node.output[0] for node in traced.model.graph.node if node.op_type == "matmul"}

    def axes(name: str, shape: tuple[int, ...]) -> list[int | str]:
        """A product's width can come from the data, and so can equal a traced size."""
        varied = len(shape) - (name in products)
        return [*(letters.get(size, size) for size in shape[:varied]), *shape[varied:]]

    described = {
        name: {"dtype": x.dtype.name, "shape": axes(name, x.shape)}
        for name, x in arrays.items()
        if x.dtype in (np.float32, np.int32) and x.shape[:1] == (TRACED_SIZES["B"],)
    }
    return msgspec.convert(described, dict[str, TensorSpec])


def _declared(name: str, spec: TensorSpec) -> onnx.ValueInfoProto:
    kind = helper.np_dtype_to_tensor_dtype(np.dtype(spec.dtype))
    return helper.make_tensor_value_info(name, kind, spec.shape)
