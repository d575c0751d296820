"""Prose as people paste it, under text features 2."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from qgrun.text.analysis import cleaning
from qgrun.text.analysis.cleaning import clean
from qgrun.text.analysis.passage import Passage


def read(text):
    """The tokens, with a bar before each new block."""
    passage = Passage(text, 2)
    starts = passage.blocks[1:-1]
    return " ".join(
        f"| {word}" if i in starts else word for i, word in enumerate(passage.tokens.spellings)
    )


@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        # Citation marks and cross-references.
        ("Moss[3] grows.[4, 5][a] It is soft[clarification needed].", "Moss grows . It is soft ."),
        ("Tea stains teeth.7 Milk does not.8,9", "Tea stains teeth . Milk does not ."),
        ("Otters² hunt over 3 km².", "Otters hunt over 3 km² ."),
        ("Bats sing (Ek et al., 2011; Roy, 2015).", "Bats sing ."),
        ("As shown in Table 4.1, zinc melts (see Fig. 2).", "zinc melts ."),
        ("It reads argv[0] first.", "It reads argv[0] first ."),
        # Lists, headings and wrapped lines.
        (
            "1. Tin bends.\n2) Oak splits.\n(c) Ice melts.",
            "Tin bends . | Oak splits . | Ice melts .",
        ),
        ("Do this: 1. Open it. 2. Shut it.", "Do this : | Open it . | Shut it ."),
        ("Birds\n* Owls hunt\n* Hens peck", "Birds | Owls hunt | Hens peck"),
        ("Birds • Owls hunt • Hens peck", "Birds | Owls hunt | Hens peck"),
        ("Later Years\nIda Moe sold it.", "Later Years | Ida Moe sold it ."),
        ("2.1 River deltas\nSilt builds them.", "River deltas | Silt builds them ."),
        ("It was sold in San\r\nRemo by Ida.", "It was sold in San Remo by Ida ."),
        ("The count rose to\n12. Then it fell.", "The count rose to 12 . Then it fell ."),
        # Line-end hyphens.
        ("an obser-\r\n  vation", "an observation"),
        ("an obser\u00ad\nvation", "an observation"),
        ("a well-\nmade, Anglo-\nDutch map", "a well-made , Anglo-Dutch map"),
        ("a sea-wall and a sea-\nwall", "a sea-wall and a sea-wall"),
        # Markup.
        ("<h2>Tea</h2><p>It is <em>hot</em> &amp; wet.</p>", "Tea | It is hot & wet ."),
        ("# Tea #\n__Green tea__ is [*mild*](a_(b).html).", "Tea | Green tea is mild ."),
        ("See ![a cup](cup.png) caf&eacute;s.\n```\nx = 1\n```", "See cafés ."),
        ("Call `__init__` or __init__ with a * b.", "Call __init__ or __init__ with a * b ."),
        ("The tag <unk> stays.", "The tag < unk > stays ."),
        # What is copied whole.
        ("at -7 °C, −0.5% or .25 g", "at -7 °C , −0.5 % or .25 g"),
        ("3–8 kg in 1990-95", "3–8 kg in 1990-95"),
        ("Pass --dry-run or -v to app.conf.", "Pass --dry-run or -v to app.conf ."),
        (
            "PL/Perl, C++ and/or os.getcwd() in /etc/hosts.",
            "PL/Perl , C++ and / or os.getcwd() in /etc/hosts .",
        ),
        ("Go to https://example.org/a?b=1.", "Go to https://example.org/a?b=1 ."),
        ("It has vitamin D. Bones need it.", "It has vitamin D . Bones need it ."),
        ("Ask Ida K. Moe or Dr. Roy.", "Ask Ida K. Moe or Dr. Roy ."),
    ],
)
def test_what_a_model_reads(text, tokens):
    assert read(text) == tokens


def test_bold_terms_are_noted():
    text = "A **delta** is built of <b>silt</b>."
    assert sorted(text[a:b] for a, b in clean(text).terms) == ["delta", "silt"]


def test_version_1_hides_nothing():
    assert Passage("1. A **sea-wall**[2]", 1).tokens.spellings == list("1.A**") + [  # noqa: RUF005
        *("sea", "-", "wall"),
        *"**[2]",
    ]


PIECES = [*"*_`[]()<>#-•.\n\u00ad\0 ", "<b>", "</p>", "&amp;", "&#0;", "word", "Word", "12", "-\n"]


@given(st.text() | st.lists(st.sampled_from(PIECES), max_size=60).map("".join))
def test_offsets_stay_true_to_the_original(text):
    passage = Passage(text, 2)
    tokens = passage.tokens
    assert len(passage.cleaned) == len(text)
    assert all(end <= start for end, start in zip(tokens.ends, tokens.starts[1:], strict=False))
    for spelling, start, end in zip(tokens.spellings, tokens.starts, tokens.ends, strict=True):
        assert spelling and (spelling[0] == text[start] or text[start] == "&")
        assert spelling == text[start:end] or set(text[start:end]) & set("&\n\u00ad")


NOISY = [
    *"`<>&[]!*_()¹\\•.,;: \n",
    *("word", "Word", "12", "**", "[3]", "<p>", "<b>", "&amp;", "](x)", "(see it)", "1) ", ". "),
    *("As shown in Figure 2", "as seen in Table 1,", "(Lee, 2001)", "was", "[[a]]", "٣"),
]


@settings(max_examples=300)
@given(st.lists(st.sampled_from(NOISY), max_size=20).map("".join))
def test_the_quick_scan_misses_no_noise(text):
    wanted = [match.span() for match in cleaning._NOISE.finditer(text)]
    assert [match.span() for match in cleaning._noise_in(text)] == wanted
