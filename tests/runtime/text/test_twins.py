"""The C++ text loops give exactly what their plain twins do."""

import random
import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from qgkernels.text import native_lookup, native_text
from qgrun.text.analysis.annotator import LABEL_KINDS, Annotation, TokenCoder
from qgrun.text.analysis.patterns import token_pattern
from qgrun.text.analysis.tokens import Tokens, normal_form, plain_scan, tokenize
from qgrun.text.features import paths
from qgrun.text.features.featurizer import FeatureSpec, Featurizer, column_names, padded
from qgrun.text.features.vocabulary import SPECIALS, Vocabulary
from qgrun.text.features.window import Window
from qgrun.text.wording.alignment import align, plain_align
from qgrun.text.wording.checks import LEXICON, Checker
from qgrun.text.wording.spelling import spell_forms

PIECES = [
    *" ,.'-@/\n\0é\ud800();:\"\u0301\u00ad",
    *(" ", " ", ". ", ". ", ", ", "a", "A", "word", "Word", "WORD", "n't", "7", "1871", "x" * 63),
    *("Dr", "Prof", "Figs", "vs", "approx", "et al", "No", "www", "http", "do", "C++", "語"),
]
TEXTS = st.text() | st.lists(st.sampled_from(PIECES), max_size=30).map("".join)
WORDS = ["ab ", "Ab ", "é ", "É ", "-", "- ", "% ", "X1 ", "1x ", "1Ab ", "zz-ab ", "rare ", "cd "]
LABELS = (
    ["NOUN", "PROPN", "ADJ", "VERB", "AUX", "ADP", "PUNCT", "PRON"],
    ["NN", "PRP", "PRP$"],
    ["O", "O", "O", "B-ORG", "I-ORG"],
    ["inside"],
    ["nsubj", "nsubjpass", "det", "amod", "dobj", "prep"],
)


@pytest.mark.parametrize("version", [1, 2])
@settings(max_examples=1000)
@given(TEXTS)
def test_tokens(version, text):
    found = native_text().scan_tokens(text, token_pattern(version).search, normal_form)
    assert Tokens(*found, version) == plain_scan(text, version)


@settings(max_examples=300)
@given(TEXTS)
def test_the_annotator_s_codes(text):
    coder, tokens = TokenCoder(["", "word", "a", "é", "7"]), tokenize(text, 2)
    assert coder(tokens).tolist() == coder.plain_codes(tokens).tolist()


def any_window(rng, words=WORDS, labels=LABELS):
    """Its labels mean nothing, and its heads may form cycles."""
    tokens = tokenize("".join(rng.choices(words, k=rng.randint(1, 70))), rng.choice([1, 2]))
    size = len(tokens)
    heads = [min(max(i + rng.randint(-4, 4), 0), size - 1) for i in range(size)]
    annotation = Annotation(*(rng.choices(values, k=size) for values in labels), heads)
    first, start, last, end = sorted(rng.choices(range(size), k=4))
    answer = range(start, min(last, start + rng.choice([2, 12])) + 1)
    return Window("", tokens, annotation, answer, range(first, end + 1), False)


@pytest.mark.parametrize("hops", [None, 1, 2, 7])
def test_routes(hops):
    for seed in range(100):
        window = any_window(random.Random(seed))
        wanted = paths._components(window, paths.plain_route(window, hops))
        assert paths.automatic_path(window, hops).components == wanted


@pytest.mark.parametrize("has_paths", [False, True])
def test_every_feature_column(has_paths):
    words = [*SPECIALS, "cd", *map(str, range(9000)), "ab", *map(str, range(9000, 17000)), "rare"]
    spec = FeatureSpec(tuple(sorted(column_names(has_paths))), 0, 0, paths=has_paths)
    labels = {kind: values[1:] for kind, values in zip(LABEL_KINDS, LABELS, strict=True)}
    featurizer = Featurizer(spec, Vocabulary(words, 4, 6), labels)
    for seed in range(200):
        window = any_window(random.Random(seed))
        path = paths.automatic_path(window, seed % 3) if has_paths else None
        wanted = featurizer.plain_table(window, path, seed % 64)
        assert featurizer.table(window, path, seed % 64).tolist() == wanted.tolist()


@pytest.mark.parametrize("inner", [(), (3,)])
def test_padding(inner, monkeypatch):
    rng = np.random.default_rng(0)
    rows = [rng.integers(1, 99, (*inner, size), np.int32).T for size in (4, 0, 19, 1)]
    found = padded(rows, 20)
    monkeypatch.setattr("qgrun.text.features.featurizer.native_text", lambda: None)
    assert found.tolist() == padded(rows, 20).tolist()


def test_alignment():
    for seed in range(200):
        rng = random.Random(seed)
        window = any_window(rng)
        forms = rng.choices([*window.tokens.words, "what", "zz"], k=rng.randint(1, 12))
        assert align(forms, window) == plain_align(forms, window)


def test_a_question_s_traits():
    vocabulary = "the Figure 3 it this way workers is did type of é élan , ( if river rivers not"
    labels = (
        [*LABELS[0], "NOUN", "VERB", "PART", "NUM"],
        ["NN", "VBD", "VBN"],
        *LABELS[2:4],
        [*LABELS[4], "xcomp", "auxpass", "punct"],
    )
    seen, earlier = set(), []
    for seed in range(1500):
        rng = random.Random(seed)
        window = any_window(rng, [f"{word} " for word in vocabulary.split()], labels)
        forms = rng.choices([*window.tokens.words, "what", "who", "which"], k=rng.randint(1, 25))
        words = spell_forms(forms, [True] * len(forms), window, {})
        wanted = Checker(window, {"the", "river"})(words)
        weights = {trait: rng.uniform(1, 2) for trait in (*earlier, *wanted)}
        lookup = native_lookup(weights)
        found = native_text().question_odds(words, window, {"the", "river"}, LEXICON, lookup)
        assert found == pytest.approx(sum(map(weights.get, wanted)), abs=1e-6)
        earlier = [*earlier[-400:], *wanted]  # so that a trait which is not wanted weighs too
        seen.update(re.split("[=>]", trait)[0] for trait in wanted)
    assert {"reference", "verb_lacks", "finite", "the_noun", "gives", "answer_vague"} <= seen


def test_a_head_outside_the_window_is_refused():
    window = any_window(random.Random(0))
    window.annotation.head[0] = len(window.tokens)
    with pytest.raises(ValueError, match="outside the window"):
        paths.automatic_path(window)
