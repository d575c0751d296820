"""The CPU plan: each graph as calls of `qgkernels.layers`. A bundle decodes without it too."""

from collections.abc import Mapping
from typing import Literal

import msgspec

from qgrun.bundle.manifest import GRAPH_FILES, Bundle, Graph, Role, Size, TensorSpec, check_hash
from qgrun.bundle.storage import read_json
from qgrun.errors import QgError

# Raised whenever a layer's arguments change their meaning. A plan is a cache, so a release may
# then stop reading older ones.
FORMAT = 1
PLAN_FILE = "plan.json"


class UnusablePlan(QgError):
    """The plan is absent, damaged, or of a version that this release does not run."""


class Constant(msgspec.Struct, frozen=True, omit_defaults=True):
    """Runs of stored values (a tensor's name, a start and a stop), end to end; or else zeros."""

    shape: tuple[Size, ...]
    pieces: tuple[tuple[str, int, int], ...] = ()
    dtype: Literal["float32", "float16"] = "float32"


class Stage(msgspec.Struct, frozen=True, omit_defaults=True):
    """A layer, or an ONNX file. In format 1, a file with no inputs computes the constants."""

    run: str
    inputs: list[str]
    outputs: list[str]
    weight: str | None = None  # for a layer with matrices, its key in the manifest's `ranges`

    @property
    def is_file(self) -> bool:
        return self.run.endswith(".onnx")


class StagedGraph(Graph, frozen=True):
    stages: list[Stage]
    passed: dict[str, TensorSpec] = msgspec.field(default_factory=dict)  # between stages
    constants: dict[str, Constant] = msgspec.field(default_factory=dict)


class Plan(msgspec.Struct, frozen=True):
    format: int
    graphs: dict[Role, StagedGraph]


def whole_file(graph: Graph, file: str) -> StagedGraph:
    """The graph as one stage, which ONNX Runtime runs."""
    stage = Stage(file, list(graph.inputs), list(graph.outputs))
    return StagedGraph(graph.inputs, graph.outputs, [stage])


def portable_graphs(bundle: Bundle) -> dict[Role, StagedGraph]:
    return {role: whole_file(graph, GRAPH_FILES[role]) for role, graph in bundle.graphs.items()}


def planned_graphs(bundle: Bundle) -> dict[Role, StagedGraph]:
    folder, hashes = bundle.folder, bundle.manifest.plan_files
    try:
        if bundle.format1_plan:
            plan = msgspec.convert(bundle.format1_plan, Plan)
        elif (folder / PLAN_FILE).exists():
            check_hash(folder, PLAN_FILE, hashes)
            plan = read_json(folder / PLAN_FILE, Plan, FORMAT)
        else:
            raise QgError(f"there is no {PLAN_FILE}")
        for graph in plan.graphs.values():
            for stage in graph.stages:
                if stage.is_file:
                    check_hash(folder, stage.run, hashes)
    except (QgError, msgspec.ValidationError) as error:
        raise UnusablePlan(str(error)) from error
    if _interfaces(plan.graphs) != _interfaces(bundle.graphs):
        raise UnusablePlan("its graphs are not those of the manifest")
    return plan.graphs


def _interfaces(graphs: Mapping[Role, Graph]) -> object:
    """Without the width of floats: the plan of an FP16 bundle is FP32."""
    return {
        role: [
            {name: (spec.dtype == "int32", spec.shape) for name, spec in side.items()}
            for side in (graph.inputs, graph.outputs)
        ]
        for role, graph in graphs.items()
    }
