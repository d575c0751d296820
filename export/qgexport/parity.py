"""The check of every build: do the graphs compute what PyTorch does?

The graphs get whole batches, at shapes other than the traced one and with junk in the padding.
PyTorch gets each example alone and unpadded.
"""

from collections.abc import Callable, Iterator, Mapping

import numpy as np
import torch

from qgexport.functions import Tensors, annotate, encode, step
from qgexport.samples import Arrays, annotator_inputs, encoder_inputs, step_inputs
from qgrun.backends.cpu.backend import CpuBackend
from qgrun.bundle.manifest import Bundle, Graph, Role, Target
from qgrun.errors import QgError
from qgtrain.checkpoint import Checkpoint

TOLERANCE = 5e-4
LABEL_TOLERANCE = 0.01  # the annotator's output is a choice, and a near tie may fall either way

_SHAPES = (
    ([1], [1], 1),
    ([37, 2, 19, 64, 11], [5, 1, 15, 3, 7], 5),
    ([111, 128, 70], [3, 9, 1], 2),
)


@torch.inference_mode()
def check_parity(checkpoint: Checkpoint, bundle: Bundle, target: Target) -> dict[str, float]:
    """The largest error of each output; for the annotator, the share of labels that differ."""
    network, annotator, rng = checkpoint.network, checkpoint.annotator, np.random.default_rng(1)
    backend = CpuBackend(bundle, threads=1, target=target)
    errors: dict[str, list[np.ndarray]] = {}

    def compare(role: Role, inputs: Arrays, function: Callable[[Tensors], Tensors]) -> Arrays:
        outputs = backend.evaluate(role, inputs)
        for name, error in _errors(backend.graphs[role], inputs, outputs, function, sizes):
            errors.setdefault(f"{role}.{name}", []).append(error)
        return outputs

    for lengths, paths, beam in _SHAPES:
        sizes = {"S": lengths, "P": paths}
        words = annotator_inputs(annotator.spec, rng, lengths)
        compare("annotator", words, lambda x: annotate(annotator.network, x))
        source = encoder_inputs(checkpoint, rng, lengths, paths)
        encoded = compare("encoder", source, lambda x: encode(network, x))
        memory = {name: encoded[name] for name in bundle.manifest.memory}
        hypotheses = step_inputs(checkpoint, rng, source["lengths"], beam)
        compare("step", hypotheses | memory, lambda x: step(network, x))

    joined = {name: np.concatenate(parts) for name, parts in errors.items()}
    worst = {name: float(error.max()) for name, error in joined.items()}
    worst["annotator.labels"] = float((joined["annotator.labels"] > 0).mean())
    for name, error in worst.items():
        limit = LABEL_TOLERANCE if name == "annotator.labels" else TOLERANCE
        if not error <= limit:
            raise QgError(
                f"{name} of the {target} graphs differs from PyTorch by {error:.2g}, "
                f"over the limit of {limit:g}; "
                f"no bundle was written (exported with torch {torch.__version__})"
            )
    return {name: float(f"{error:.2g}") for name, error in worst.items()}


def _errors(
    graph: Graph,
    inputs: Arrays,
    outputs: Arrays,
    function: Callable[[Tensors], Tensors],
    sizes: Mapping[str, list[int]],
) -> Iterator[tuple[str, np.ndarray]]:
    def alone(name: str, array: np.ndarray, row: int) -> np.ndarray:
        axes = graph.tensors[name].shape[1:]
        cut = (slice(sizes[axis][row] if axis in sizes else None) for axis in map(str, axes))
        return array[(slice(row, row + 1), *cut)]

    for row in range(len(sizes["S"])):
        expected = function({n: torch.from_numpy(alone(n, x, row)) for n, x in inputs.items()})
        for name, wanted in expected.items():
            yield name, np.abs(alone(name, outputs[name], row) - wanted.numpy()).ravel()
