"""A checkpoint: a folder of JSON and safetensors that holds a whole model."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import msgspec

from qgrun.bundle.manifest import MANIFEST_FILE
from qgrun.bundle.storage import read_json, write_json
from qgrun.bundle.tensors import WEIGHTS_FILE
from qgrun.options import Options
from qgrun.text.features.featurizer import Featurizer, check_features_version
from qgrun.text.features.vocabulary import VOCABULARY_FILE, Vocabulary
from qgtrain.annotator.trained import TrainedAnnotator
from qgtrain.models.config import ModelConfig
from qgtrain.models.network import Network
from qgtrain.weights import load_weights, save_weights

FORMAT = 2  # 1 differs only in some tensors' names
CHECKPOINT_FILE = "checkpoint.json"


class _Description(msgspec.Struct):
    format: int
    features_version: int
    config: ModelConfig
    training: dict[str, Any]
    defaults: Options = msgspec.field(default_factory=Options)


class _Defaults(msgspec.Struct):
    defaults: Options = msgspec.field(default_factory=Options)


@dataclass
class Checkpoint:
    network: Network
    vocabulary: Vocabulary
    annotator: TrainedAnnotator
    training: dict[str, Any]  # how it was made
    defaults: Options = field(default_factory=Options)  # for decoding

    @property
    def config(self) -> ModelConfig:
        return self.network.config

    def featurizer(self) -> Featurizer:
        return Featurizer(self.config.features, self.vocabulary, self.annotator.spec.labels)

    def configured(self, config: ModelConfig) -> "Checkpoint":
        """The same weights under a `config` that gives them the same shapes."""
        network = Network(config, self.vocabulary)
        network.load_state_dict(self.network.state_dict())
        return replace(self, network=network)

    @classmethod
    def load(cls, folder: Path) -> "Checkpoint":
        described = read_json(folder / CHECKPOINT_FILE, _Description, FORMAT)
        check_features_version(described.features_version, folder)
        vocabulary = read_json(folder / VOCABULARY_FILE, Vocabulary)
        network = Network(described.config, vocabulary)
        load_weights(folder / WEIGHTS_FILE, network)
        defaults = described.defaults
        if (folder / MANIFEST_FILE).exists():  # a bundle, whose defaults may have been tuned since
            defaults = read_json(folder / MANIFEST_FILE, _Defaults).defaults
        annotator = TrainedAnnotator.load(folder)
        return cls(network, vocabulary, annotator, described.training, defaults)

    def save(self, folder: Path) -> None:
        """The description goes last: a folder that has one is whole."""
        self.annotator.save(folder)
        write_json(folder / VOCABULARY_FILE, self.vocabulary, indent=-1)
        save_weights(folder / WEIGHTS_FILE, self.network)
        version = self.annotator.spec.features_version
        description = _Description(FORMAT, version, self.config, self.training, self.defaults)
        write_json(folder / CHECKPOINT_FILE, description)
