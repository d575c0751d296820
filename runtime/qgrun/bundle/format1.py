"""Reading a manifest of format 1, which held the CPU plan and its INT8 ranges among the graphs."""

from typing import Any

import msgspec

from qgrun.bundle.tensors import current_name

_LAYERS = {"product": "matmul", "recur": "bilstm", "squash": "sigmoid", "join": "concat"}


class _Stage(msgspec.Struct):
    run: str
    inputs: list[str]
    outputs: list[str]
    weight: str | None = None
    limit: float | None = None


class _Graph(msgspec.Struct):
    inputs: Any
    outputs: Any
    stages: list[_Stage]
    passed: Any = {}


class _Graphs(msgspec.Struct):
    portable: Any
    cpu: dict[str, _Graph]


class _Manifest(msgspec.Struct):
    graphs: _Graphs
    files: dict[str, str]


def upgrade(document: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """The documents of the manifest and of the plan, as format 2 has them."""
    old = msgspec.convert(document, _Manifest)
    stages = [stage for graph in old.graphs.cpu.values() for stage in graph.stages]
    for stage in stages:
        stage.run = _LAYERS.get(stage.run, stage.run)
        stage.weight = stage.weight and current_name(stage.weight)
    of_plan = {stage.run for stage in stages}
    changes = {
        "graphs": old.graphs.portable,
        "ranges": {stage.weight: stage.limit for stage in stages if stage.limit},
        "files": {name: digest for name, digest in old.files.items() if name not in of_plan},
        "plan_files": {name: digest for name, digest in old.files.items() if name in of_plan},
    }
    return document | changes, {"format": 1, "graphs": msgspec.to_builtins(old.graphs.cpu)}
