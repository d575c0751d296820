"""Every model name as a configuration, at each size."""

from typing import Any, Literal

import msgspec
from msgspec.structs import replace

from qgrun.errors import QgError
from qgrun.options import Options
from qgrun.text.features.featurizer import FeatureSpec

SIZES = ("compact", "paper", "tiny")
# Added to the style tag, so that a model learns from every question and imitates only the good.
FAULTY_STYLE = 16  # a person's that leans on a pronoun, or has a word that the model cannot write
TAUGHT_STYLE = 32  # written by rules or a teacher model


class ModelConfig(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    name: str
    size: str
    features: FeatureSpec

    # Widths. Encoder widths are per direction.
    input_words: int
    output_words: int
    word: int
    tag: int
    encoder: int
    decoder: int
    attention: int
    path: int = 0
    path_attention: int = 0
    dropout: float

    # Structure.
    encoder_cell: Literal["lstm", "gru"]
    decoder_cell: Literal["lstm", "gru"]
    fusion: Literal["answer", "self"] | None = None  # EAN's or Zhao's gated attention
    start: Literal["first", "last", "answer"]  # the encoder state that starts the decoder
    readout: Literal["maxout", "tanh"]
    copy: Literal["sum", "max"] | None = None
    coverage: Literal["word", "position"] | None = None
    query: Literal["tags", "prior", "posterior"] | None = None  # how a path reaches the decoder
    oracle: bool = False  # the path holds only what the reference question uses

    # Additions to the papers, used by the compact models that copy.
    top_layer: bool = False  # one more recurrent layer over the encoder's states
    tied: bool = False  # output weights are the embeddings, and other words' vectors are frozen
    read: bool = False  # the decoder is fed the encoder's states at the word it last wrote
    origin_styles: bool = False  # the style tag also marks faulty and taught questions
    clue_weight: float = 0  # a loss for predicting which source words the question uses
    automatic_paths: float = 0  # the share of training examples whose path ends at a guess
    prior_share: float = 0  # the share whose generator is fed prior, not posterior, weights

    coverage_weight: float = 0.1  # lambda of EAN equation 28
    kl_weight: float = 0.5  # lambda of PathQG section 4.2
    label_weight: float = 0.1  # beta of the same


_EAN_TAGS = ("answer", "entity", "tag")
_PATH_TAGS = ("answer", "end")
_EXTRA_TAGS = ("entity", "tag", "relation", "case", "rarity", "position", "tree", "style")

_EAN: dict[str, Any] = dict(
    features=FeatureSpec(_EAN_TAGS, before=400, after=400, max_source=400),
    encoder_cell="gru", decoder_cell="gru", fusion="answer", start="first", readout="maxout",
    copy="sum", coverage="word",
)  # fmt: skip
_NQG: dict[str, Any] = dict(
    features=FeatureSpec(_PATH_TAGS, before=0, after=0, paths=True),
    encoder_cell="lstm", decoder_cell="lstm", start="last", readout="tanh",
)  # fmt: skip
_COPYING: dict[str, Any] = dict(copy="sum", coverage="word", automatic_paths=0.6)

_MODELS: dict[str, dict[str, Any]] = {
    "ean": _EAN,
    "ean_plain": _EAN | dict(coverage=None),
    "ean_cm": _EAN | dict(coverage="position"),
    "ean_maxout": _EAN | dict(coverage=None, copy="max"),
    "gsa_wcm": _EAN | dict(fusion="self"),
    "s2s_a_at_mp_gsa": _EAN
    | dict(fusion="self", coverage=None, copy="max", encoder_cell="lstm", decoder_cell="lstm")
    | dict(features=replace(_EAN["features"], tags=("answer",))),
    "nqg_pp": _EAN
    | dict(fusion=None, coverage=None, features=FeatureSpec((*_EAN_TAGS, "case"), 0, 0)),
    "pathqg_v": _NQG | _COPYING | dict(query="posterior"),
    "pathqg": _NQG | _COPYING | dict(query="prior"),
    "pathqg_v_published": _NQG | dict(query="posterior"),
    "pathqg_published": _NQG | dict(query="prior"),
    "nqg_plus": _NQG,
    "nqg_plus_pl": _NQG
    | dict(query="tags", features=replace(_NQG["features"], tags=(*_PATH_TAGS, "component"))),
    "nqg_oracle": _NQG
    | dict(oracle=True, features=replace(_NQG["features"], tags=(*_PATH_TAGS, "path"))),
}
MODEL_NAMES = tuple(_MODELS)
_WITH_ADDITIONS = ("ean", "ean_plain", "ean_cm", "ean_maxout", "gsa_wcm", "pathqg_v", "pathqg")

_WIDTHS: dict[str, dict[str, Any]] = {
    "paper ean": dict(
        input_words=20_000, output_words=20_000, word=300, tag=16, encoder=256, decoder=512,
        attention=512, dropout=0.5,
    ),
    "paper pathqg": dict(
        input_words=35_865, output_words=13_832, word=300, tag=20, encoder=300, decoder=1200,
        attention=300, path=300, path_attention=300, dropout=0.3,
    ),
    "compact": dict(
        input_words=30_000, output_words=2048, word=160, tag=8, encoder=128, decoder=256,
        attention=96, path=48, path_attention=32, dropout=0.2,
    ),
    "tiny": dict(
        input_words=400, output_words=120, word=24, tag=4, encoder=16, decoder=32,
        attention=16, path=8, path_attention=8, dropout=0,
    ),
}  # fmt: skip


def configure(
    name: str, size: str, copy: str | None = None, coverage: str | None = None
) -> ModelConfig:
    """`tiny` is `compact` with very small widths, for trying a pipeline in seconds.

    `copy` and `coverage` replace the model's own choices; "none" removes the part.
    """
    if name not in _MODELS:
        raise QgError(f"no model named {name!r}; choose from {', '.join(MODEL_NAMES)}")
    if size not in SIZES:
        raise QgError(f"no size named {size!r}; choose from {', '.join(SIZES)}")
    parts = dict(_MODELS[name])
    for part, value, kinds in (
        ("copy", copy, ("sum", "max", "none")),
        ("coverage", coverage, ("word", "position", "none")),
    ):
        if value is not None:
            if value not in kinds:
                raise QgError(f"{part} is {value!r}; choose from {', '.join(kinds)}")
            parts[part] = None if value == "none" else value
    features: FeatureSpec = parts["features"]
    if size == "paper":
        widths = _WIDTHS["paper pathqg" if features.paths else "paper ean"]
        return ModelConfig(name=name, size=size, **parts, **widths)

    config = ModelConfig(name=name, size=size, **parts, **_WIDTHS[size])
    if features.before:
        features = replace(features, before=24, after=0, max_source=128)
    if not config.copy:  # it can only write what is in its output vocabulary
        config = replace(config, output_words=min(4 * config.output_words, config.input_words))
    if name not in _WITH_ADDITIONS:
        return replace(config, features=features)
    tags = ("answer", "end", "component") if features.paths else ("answer",)
    style = 4 if size == "compact" else 0  # chosen on dev
    return replace(
        config,
        features=replace(
            features, tags=tags + _EXTRA_TAGS, before=features.before or 20, style=style
        ),
        encoder_cell="lstm",
        start="answer",
        readout="maxout",
        top_layer=True,
        tied=True,
        read=config.copy is not None,
        origin_styles=True,
        clue_weight=0.2,
        prior_share=0.5 if config.query == "posterior" else 0,
    )


def decoding_defaults(config: ModelConfig) -> Options:
    """What a new checkpoint decodes with. These were chosen on dev, for the shipped models."""
    options = Options()
    if config.size == "compact" and config.name in _WITH_ADDITIONS:
        options = options.changed(beam=3, rerank=3, patience=1.3 if config.features.paths else 1.6)
    if config.features.picked_style is not None:  # the critic knows this style best
        options = options.changed(min_confidence=0.6, keep_best=True)
    return options
