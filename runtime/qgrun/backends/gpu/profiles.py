"""The largest shapes that a bundle allows, which size GPU buffers and engine profiles."""

from math import prod

import numpy as np

from qgkernels.search.beams import SearchConfig, layout
from qgrun.bundle.manifest import Bundle, Role
from qgrun.options import MAX_LENGTH
from qgrun.text.analysis.annotator import BATCH_SEGMENTS
from qgrun.text.analysis.segments import MAX_SEGMENT

Shape = tuple[int, ...]


def largest_sizes(bundle: Bundle, role: Role) -> dict[str, int]:
    if role == "annotator":
        return {"B": BATCH_SEGMENTS, "S": MAX_SEGMENT}
    limits, source = bundle.manifest.limits, bundle.manifest.features.max_source
    return {"B": limits.batch, "K": limits.beam, "S": source, "E": source, "P": limits.path}


def profile(bundle: Bundle, role: Role) -> dict[str, tuple[Shape, Shape, Shape]]:
    """The smallest, usual and largest shape of each input."""
    largest = largest_sizes(bundle, role)
    usual = largest | {"K": 4, "S": min(64, largest["S"]), "E": min(40, largest["S"])}
    return {
        name: (spec.sized(dict.fromkeys(largest, 1)), spec.sized(usual), spec.sized(largest))
        for name, spec in bundle.manifest.graphs["portable"][role].inputs.items()
    }


def capacities(bundle: Bundle) -> dict[str, int]:
    """The most bytes that each array of a workspace can need."""
    most = largest_sizes(bundle, "step")
    config = SearchConfig(
        most["K"], most["K"], most["S"], bundle.vocabulary.outputs, bundle.manifest.state_size,
        MAX_LENGTH, most["K"],
    )  # fmt: skip
    sizes = {name: 4 * prod(shape) for name, (shape, _) in layout(most["B"], config).items()}
    for role, graph in bundle.manifest.graphs["portable"].items():
        for name, spec in graph.tensors.items():
            size = prod(spec.sized(largest_sizes(bundle, role))) * np.dtype(spec.dtype).itemsize
            sizes[f"{role}.{name}"] = size
            if role != "annotator":
                sizes[name] = max(size, sizes.get(name, 0))
    return sizes
