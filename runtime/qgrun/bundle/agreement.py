"""Whether a bundle's parts describe one model. Hashes show only that each part is whole."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

from qgrun.bundle.tensors import stored_tensors
from qgrun.errors import quoted
from qgrun.text.analysis.annotator import HASH_BUCKETS, LABEL_KINDS
from qgrun.text.features.featurizer import COMPONENT_WORDS, column_names
from qgrun.text.features.tags import TAG_VALUES
from qgrun.text.features.vocabulary import SPECIALS

if TYPE_CHECKING:
    from qgrun.bundle.manifest import Bundle, Role, TensorSpec

_MAX_SOURCE = 4096

_Shape = tuple[int | str, ...]
_Kind = tuple[tuple[str, ...], _Shape]  # the types that a tensor may have, and its shape


def disagreements(bundle: "Bundle") -> Iterator[str]:
    """Lazily, since a later check may rely on the earlier ones."""
    yield from _annotator(bundle)
    yield from _vocabulary(bundle)
    yield from _features(bundle)
    yield from _graphs(bundle)


def _annotator(bundle: "Bundle") -> Iterator[str]:
    spec, rows = bundle.annotator, _rows(bundle, "annotator")
    if spec.features_version != bundle.manifest.features_version:
        yield "the annotator and the manifest have different versions of the text features"
    for kind in LABEL_KINDS:
        labels = spec.labels.get(kind, [])
        if not labels or not all(labels):
            yield f"the annotator's {kind} labels are missing or empty"
        if kind in bundle.manifest.features.tags and len(labels) > TAG_VALUES:
            yield f"the annotator has {len(labels)} {kind} labels, and a tag holds {TAG_VALUES}"
    counts = {
        "embeddings.0.weight": ("words", len(spec.words)),
        "labels.weight": ("labels", sum(len(spec.labels[kind]) for kind in LABEL_KINDS[:-1])),
        "relation.weight": ("relations", len(spec.labels["relation"])),
    }
    for weight, (what, count) in counts.items():
        if count != rows.get(weight):
            yield f"the annotator lists {count} {what}, and its weights have {rows.get(weight, 0)}"


def _vocabulary(bundle: "Bundle") -> Iterator[str]:
    words, outputs = bundle.vocabulary.words, bundle.vocabulary.outputs
    rows = _rows(bundle, "step")
    common, rare = rows.get("words.common", 0), rows.get("words.rare", 0)
    if outputs != common:
        yield f"the vocabulary has {outputs} output words, and the weights have {common}"
    if max(len(words) - outputs, 1) != rare:
        yield f"the vocabulary has {len(words)} words, and the weights have {common + rare}"
    if tuple(words[: len(SPECIALS)]) != SPECIALS or not all(words):
        yield f"the vocabulary must start with {' '.join(SPECIALS)} and hold no empty word"
    if bundle.vocabulary.openers == outputs:
        yield "the vocabulary has no word that can open a question"


def _features(bundle: "Bundle") -> Iterator[str]:
    features = bundle.manifest.features
    bounds = {
        "max_source": (features.max_source, 1, _MAX_SOURCE),
        "before": (features.before, 0, _MAX_SOURCE),
        "after": (features.after, 0, _MAX_SOURCE),
        "style": (features.style, 0, TAG_VALUES - 1),
        "picked_style": (features.picked_style or 0, 0, TAG_VALUES - 1),
    }
    for name, (value, low, high) in bounds.items():
        if not low <= value <= high:
            yield f"{name} is {quoted(value)}, and must be from {low} to {high}"
    for name in features.tags:
        if name not in column_names(features.paths):
            yield f"there is no tag named {quoted(name)} for this kind of model"


def _graphs(bundle: "Bundle") -> Iterator[str]:
    """Every tensor must be one that the runtime gives or takes, in the shape that it has there."""
    manifest, graphs = bundle.manifest, bundle.graphs
    if len(graphs) < 3 or not (graphs["step"].inputs.keys() >= {"state", "tokens"}):
        yield "the manifest lacks a graph, or the step's state"
    annotator, encoder, step = graphs["annotator"], graphs["encoder"], graphs["step"]
    for name in manifest.memory:
        if name not in encoder.outputs or name not in step.inputs:
            yield f"the encoder and the step share no memory named {quoted(name)}"
    memory = {n: ((encoder.outputs[n].dtype,), encoder.outputs[n].shape) for n in manifest.memory}
    state = step.inputs["state"].shape[-1:]

    source = {
        "words": _ints("B", "S"),
        "tags": _ints("B", "S", len(manifest.features.tags)),
        "lengths": _ints("B"),
        "source_ids": _ints("B", "S"),
        "sentence": _ints("B", "E"),
    }
    encoded = memory | {"state": _floats("B", 1, *state)}
    path_weights = {}
    if manifest.features.paths:
        source |= {"path_words": _ints("B", "P", COMPONENT_WORDS), "path_lengths": _ints("B")}
        path_weights = {"path_weights": _floats("B", "P")}
    hypothesis = {"tokens": _ints("B", "K"), "state": _floats("B", "K", *state)}
    predicted = {
        "logits": (("float32", "float16"), ("B", "K", bundle.vocabulary.outputs)),
        "attention": _floats("B", "K", "S"),
        "gate": _floats("B", "K"),
        "next_state": _floats("B", "K", *state),
    }
    words = {"ids": _ints("B", "S", len(HASH_BUCKETS) + 2), "lengths": _ints("B")}
    yield from _tensors(annotator.inputs, words, {})
    yield from _tensors(annotator.outputs, {"labels": _ints("B", "S", len(LABEL_KINDS) + 1)}, {})
    yield from _tensors(encoder.inputs, {}, source)
    yield from _tensors(encoder.outputs, encoded, path_weights)
    yield from _tensors(step.inputs, hypothesis | memory, {"coverage": _floats("B", "K", "S")})
    yield from _tensors(step.outputs, predicted, {})


def _tensors(
    found: Mapping[str, "TensorSpec"], required: Mapping[str, _Kind], optional: Mapping[str, _Kind]
) -> Iterator[str]:
    for name in required.keys() - found.keys():
        yield f"a graph lacks the tensor {quoted(name)}"
    allowed = {**required, **optional}
    for name, spec in found.items():
        if name not in allowed:
            yield f"a graph has a tensor {quoted(name)}, which is neither memory nor a known one"
        dtypes, shape = allowed[name]
        if spec.dtype not in dtypes or spec.shape != shape:
            yield f"{name} is {spec.dtype} {list(spec.shape)}, not {dtypes[0]} {list(shape)}"


def _ints(*shape: int | str) -> _Kind:
    return ("int32",), shape


def _floats(*shape: int | str) -> _Kind:
    return ("float32",), shape


def _rows(bundle: "Bundle", role: "Role") -> dict[str, int]:
    tensors = stored_tensors(bundle.weight_file(role))
    return {name: tensor.shape[0] for name, tensor in tensors.items() if tensor.shape}
