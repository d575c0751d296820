"""Paper-size graphs beside PyTorch. The weights are untrained and the length is fixed."""

import tempfile
from pathlib import Path

import torch

from benchmarks import common, floor
from benchmarks.speed import features, interleaved, keep_freed_memory
from benchmarks.torch_decoder import TorchDecoder
from benchmarks.torch_weights import variants
from qgexport.build import export
from qgrun.bundle.manifest import Bundle
from qgrun.generator import open_pipeline
from qgrun.text.features.vocabulary import Vocabulary
from qgtrain.checkpoint import Checkpoint
from qgtrain.models.config import configure
from qgtrain.models.network import Network

_LENGTH = 13


def main() -> None:
    parser = common.parser(__doc__)
    parser.add_argument("--rows", type=int, default=16)
    given = parser.parse_args()
    torch.manual_seed(0)
    keep_freed_memory()
    shipped = Checkpoint.load(Bundle.open(given.model).folder)
    config = configure(given.model, "paper")
    words = [*shipped.vocabulary.words, *(f"<{i}>" for i in range(config.input_words))]
    vocabulary = Vocabulary(
        words[: config.input_words], shipped.vocabulary.openers, config.output_words
    )
    with tempfile.TemporaryDirectory() as saved, tempfile.TemporaryDirectory() as built:
        Checkpoint(Network(config, vocabulary), vocabulary, shipped.annotator, {}).save(Path(saved))
        bundle = export(given.model, Path(saved), Path(built))
        ours = open_pipeline(bundle, "cpu", given.threads, batch_size=8)
        checkpoints = variants(Checkpoint.load(Path(saved)))
    beam = 5 if config.features.paths else 15  # the papers'
    options = ours.options(beam=beam, min_length=_LENGTH, max_length=_LENGTH)
    examples = features(ours, common.shuffled_rows(given.data, given.rows), options)
    systems = {
        f"pytorch {name}": TorchDecoder(x, 8, workers=given.threads, threads=1).decode
        for name, x in checkpoints.items()
        if name.startswith("fp32")
    }
    rates, _ = interleaved(systems | {"fp32": ours.decode}, examples, options, rounds=1)
    work = floor.operations(checkpoints["fp32"].network, examples, 1 + beam * _LENGTH)
    rates["limit"] = given.threads * floor.matmul_rate("fp32") / work
    common.show({"model": given.model, "beam": beam, "untrained, questions/s": rates})


if __name__ == "__main__":
    main()
