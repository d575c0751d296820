"""A trained annotator: on disk, and running under PyTorch."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import torch

from qgrun.bundle.shipped import annotator_folder
from qgrun.bundle.storage import read_json, write_json
from qgrun.bundle.tensors import ANNOTATOR_WEIGHTS_FILE
from qgrun.text.analysis.annotator import SPEC_FILE, Annotator, AnnotatorSpec
from qgrun.text.features.featurizer import Ints
from qgtrain.annotator.network import AnnotatorNetwork
from qgtrain.weights import load_weights, save_weights


@dataclass(frozen=True)
class TrainedAnnotator:
    spec: AnnotatorSpec
    network: AnnotatorNetwork

    @classmethod
    def load(cls, folder: Path) -> "TrainedAnnotator":
        folder = annotator_folder(folder)
        spec = read_json(folder / SPEC_FILE, AnnotatorSpec)
        network = AnnotatorNetwork(spec)
        load_weights(folder / ANNOTATOR_WEIGHTS_FILE, network)
        return cls(spec, network)

    def save(self, folder: Path) -> None:
        write_json(folder / SPEC_FILE, self.spec, indent=-1)
        save_weights(folder / ANNOTATOR_WEIGHTS_FILE, self.network)

    def annotator(self) -> Annotator:
        @torch.inference_mode()
        def run(inputs: Mapping[str, Ints]) -> Ints:
            tensors = {name: torch.from_numpy(array) for name, array in inputs.items()}
            labels: Ints = self.network(**tensors).numpy()
            return labels

        return Annotator(self.spec, run)
