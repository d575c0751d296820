"""The largest shapes of a search, which size GPU buffers and engine profiles."""

from math import prod
from typing import NamedTuple

import numpy as np

from qgkernels.search.beams import MAX_BEAM, SearchConfig, layout
from qgrun.bundle.manifest import Bundle, Role, TensorSpec
from qgrun.options import MAX_LENGTH
from qgrun.text.analysis.annotator import BATCH_SEGMENTS
from qgrun.text.analysis.segments import MAX_SEGMENT
from qgrun.text.features.paths import MAX_PATH

Shape = tuple[int, ...]

MAX_BATCH = 16_384
_MAX_ELEMENTS = 2**31  # TensorRT's layers and our kernels index a tensor with 32 bits


class Capacity(NamedTuple):
    """Powers of two, so that few different engines are built."""

    batch: int
    beam: int


DEFAULT_CAPACITY = Capacity(1024, 4)


def next_power_of_two(size: int) -> int:
    return 1 << (size - 1).bit_length()


def fitted(bundle: Bundle, batch: int, beam: int, budget: float) -> Capacity:
    """Room for `batch` examples at `beam`, halved until it fits in `budget` bytes."""
    capacity = Capacity(
        min(next_power_of_two(batch), MAX_BATCH),
        max(next_power_of_two(beam), DEFAULT_CAPACITY.beam),
    )
    while capacity.batch > 1 and not _fits(bundle, capacity, budget):
        capacity = capacity._replace(batch=capacity.batch // 2)
    return capacity


def largest_sizes(bundle: Bundle, role: Role, capacity: Capacity) -> dict[str, int]:
    if role == "annotator":
        return {"B": BATCH_SEGMENTS, "S": MAX_SEGMENT}
    source = bundle.manifest.features.max_source
    return {"B": capacity.batch, "K": capacity.beam, "S": source, "E": source, "P": MAX_PATH}


def profile(
    bundle: Bundle, role: Role, capacity: Capacity
) -> dict[str, tuple[Shape, Shape, Shape]]:
    """The smallest, usual and largest shape of each input."""
    largest = largest_sizes(bundle, role, capacity)
    usual = largest | {"S": min(64, largest["S"]), "E": min(40, largest["S"])}
    return {
        name: (spec.sized(dict.fromkeys(largest, 1)), spec.sized(usual), spec.sized(largest))
        for name, spec in bundle.graphs[role].inputs.items()
    }


def array_bytes(bundle: Bundle, capacity: Capacity) -> dict[str, int]:
    """The most that each array of a workspace can need."""
    config = SearchConfig(
        width=capacity.beam,
        beam=capacity.beam,
        source=bundle.manifest.features.max_source,
        vocabulary=bundle.vocabulary.outputs,
        hidden=bundle.manifest.state_size,
        max_length=MAX_LENGTH,
        n_best=MAX_BEAM,
    )
    sizes = {
        name: prod(shape) * np.dtype(kind).itemsize
        for name, (shape, kind) in layout(capacity.batch, config).items()
    }
    for role, graph in bundle.graphs.items():
        largest = largest_sizes(bundle, role, capacity)
        for name, spec in graph.tensors.items():
            sizes[name] = max(_bytes(spec, largest), sizes.get(name, 0))
    return sizes


def needed_bytes(bundle: Bundle, capacity: Capacity) -> int:
    """The arrays, and an estimate of the networks' scratch memory.

    The largest values inside a step are the attention's, a copy of an example's memory for each
    hypothesis, and the logits. The encoder's are no larger.
    """
    arrays = array_bytes(bundle, capacity)
    memory = sum(arrays[name] for name in bundle.manifest.memory)
    return sum(arrays.values()) + capacity.beam * memory + 2 * arrays["logits"]


def _fits(bundle: Bundle, capacity: Capacity, budget: float) -> bool:
    step, largest = bundle.graphs["step"], largest_sizes(bundle, "step", capacity)
    elements = {name: prod(spec.sized(largest)) for name, spec in step.tensors.items()}
    attended = capacity.beam * max(elements[name] for name in bundle.manifest.memory)
    if max(attended, *elements.values()) >= _MAX_ELEMENTS:
        return False
    return needed_bytes(bundle, capacity) <= budget


def _bytes(spec: TensorSpec, sizes: dict[str, int]) -> int:
    return prod(spec.sized(sizes)) * np.dtype(spec.dtype).itemsize
