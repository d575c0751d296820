"""Paper-size graphs beside the baselines. The weights are untrained and the length is fixed."""

import tempfile
from pathlib import Path

import torch

from benchmarks import common, floor
from benchmarks.speed import interleaved
from benchmarks.torch_decoder import TorchDecoder
from qgexport.build import export
from qgrun.backends.cpu.backend import CpuBackend
from qgrun.backends.cpu.kernels import NUMPY_KERNELS
from qgrun.bundle.manifest import Bundle
from qgrun.decoding.pipeline import Pipeline
from qgrun.generator import open_pipeline
from qgrun.text.features.vocabulary import Vocabulary
from qgtrain.checkpoint import Checkpoint
from qgtrain.models.config import configure
from qgtrain.models.network import Network

_LENGTH = 13


def main() -> None:
    parser = common.parser(__doc__)
    parser.add_argument("--rows", type=int, default=32)
    given = parser.parse_args()
    torch.set_num_threads(given.threads)
    torch.manual_seed(0)
    shipped, config = (
        Checkpoint.load(Bundle.open(given.model).folder),
        configure(given.model, "paper"),
    )
    words = [*shipped.vocabulary.words, *(f"<{i}>" for i in range(config.input_words))]
    vocabulary = Vocabulary(
        words[: config.input_words], shipped.vocabulary.openers, config.output_words
    )
    with tempfile.TemporaryDirectory() as saved, tempfile.TemporaryDirectory() as built:
        Checkpoint(Network(config, vocabulary), vocabulary, shipped.annotator, {}).save(Path(saved))
        bundle = export(given.model, Path(saved), Path(built))
        ours = open_pipeline(bundle, given.backend, given.threads, batch_size=8)
        plain = Pipeline(bundle, CpuBackend(bundle, given.threads, NUMPY_KERNELS, "portable"), 8)
        baseline = TorchDecoder(
            Checkpoint.load(Path(saved)), 8, "cpu" if given.backend == "cpu" else "cuda"
        )
    beam = 5 if config.features.paths else 15  # the papers'
    options = ours.options(beam=beam, min_length=_LENGTH, max_length=_LENGTH)
    items = ours.prepare(common.shuffled_rows(given.data, given.rows), options)
    examples = [item.jobs[0].features for item in items]  # type: ignore[union-attr]
    systems = {"pytorch": baseline.decode, "plain onnx runtime": plain.decode, "fp32": ours.decode}
    rates, _ = interleaved(systems, examples, options, rounds=2)
    work = floor.operations(baseline.network, examples, 1 + beam * _LENGTH)
    rates["floor"] = floor.matrix_rate() / work
    common.show({"model": given.model, "beam": beam, "untrained, questions/s": rates})


if __name__ == "__main__":
    main()
