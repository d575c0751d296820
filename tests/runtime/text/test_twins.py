"""The C++ text loops give exactly what their plain twins do."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from qgkernels.text import native_text
from qgrun.text.analysis.annotator import Annotation
from qgrun.text.analysis.patterns import token_pattern
from qgrun.text.analysis.tokens import Tokens, normal_form, plain_scan, tokenize
from qgrun.text.features import paths, tags
from qgrun.text.features.window import Window

PIECES = [
    *" ,.'-@/\n\0é\ud800",
    " ",
    ". ",
    ", ",
    "a",
    "A",
    "word",
    "Word",
    "Dr",
    "n't",
    "7",
    "x" * 63,
]
LABELS = (
    ["NOUN", "PROPN", "ADJ", "VERB", "AUX", "ADP", "PUNCT", "PRON"],
    ["NN", "PRP", "PRP$"],
    ["O", "O", "O", "B-ORG", "I-ORG"],
    ["inside"],
    ["nsubj", "nsubjpass", "det", "amod", "dobj", "prep"],
)


@pytest.mark.parametrize("version", [1, 2])
@settings(max_examples=300)
@given(st.text() | st.lists(st.sampled_from(PIECES), max_size=30).map("".join))
def test_tokens(version, text):
    found = native_text().scan_tokens(text, token_pattern(version).search, normal_form, version > 1)
    assert Tokens(*found, version) == plain_scan(text, version)


@settings(max_examples=300)
@given(st.randoms(use_true_random=True), st.integers(1, 40), st.sampled_from([None, 1, 2, 7]))
def test_routes_and_tree_tags_on_any_labels(rng, size, hops):
    tokens = tokenize("".join(rng.choices(["ab ", "é ", "-", "- ", "% "], k=size)), 1)
    size = len(tokens)
    heads = [min(max(i + rng.randint(-4, 4), 0), size - 1) for i in range(size)]
    labels = Annotation(*(rng.choices(values, k=size) for values in LABELS), heads)
    first, start, last, end = sorted(rng.choices(range(size), k=4))
    answer = range(start, min(last, start + 2) + 1)
    window = Window("", tokens, labels, answer, range(first, end + 1), False)
    wanted = paths._components(window, paths.plain_route(window, hops))
    assert paths.automatic_path(window, hops).components == wanted
    assert native_text().tree_tags(heads, start) == tags.plain_tree_tags(heads, start)


def test_a_head_outside_the_window_is_refused():
    with pytest.raises(ValueError, match="outside the window"):
        native_text().tree_tags([0, 5], 0)
