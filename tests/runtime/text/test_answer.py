"""The forgiving match of an answer, and its cost."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from qgrun.errors import RecordError
from qgrun.text.analysis.answer import _occurrences, locate


@pytest.mark.parametrize(
    ("written", "answer"),
    [
        ("photo-\nsynthesis", "photosynthesis"),
        ("Photo-\r\n  synthesis", "photosynthesis"),
        ("photo\u00adsynthesis", "photosynthesis"),
        ("photo\u00ad\nsynthesis", "photosynthesis"),
        ("photo&shy;synthesis", "photosynthesis"),
        ("photosynthesis", "photo-\nsynthesis"),
        ("well-\nknown chloro-\nplasts", "well-known chloroplasts"),
        ("1939-\n1945", "1939-1945"),
        ("Hart &amp; Sons", "Hart & Sons"),
        ("Hart &amp;amp; Sons", "Hart & Sons"),
        ("Hart & Sons", "Hart &amp; Sons"),
        ("&Eacute;mile&#8217;s&nbsp; caf&#xE9;", "Émile's café"),
    ],
)
@pytest.mark.parametrize("offset", [None, 15])
def test_what_is_forgiven(written, answer, offset):
    place = locate(f"R&D &lt;says>  {written} too", answer, offset)
    assert (place.start, place.end, place.warning) == (15, 15 + len(written), None)


def test_a_broken_word_at_the_offset_beats_a_whole_one_elsewhere():
    assert locate("sunlight, sun-\nlight", "sunlight", 10).start == 10


@pytest.mark.parametrize(("context", "answer"), [("re-sign", "resign"), ("a 1-\n2 loss", "12")])
def test_other_hyphens_are_not_overlooked(context, answer):
    with pytest.raises(RecordError, match="is not in the context"):
        locate(context, answer)


@given(st.text("ab", max_size=40), st.text("ab", min_size=1, max_size=6))
def test_every_occurrence_is_found(text, part):
    wanted = [i for i in range(len(text)) if text.startswith(part, i)]
    assert list(_occurrences(text, part)) == wanted


def test_a_repeating_answer_is_not_compared_whole_at_each_place():
    class Counted(str):
        searches = 0

        def find(self, *arguments):
            self.searches += 1
            return super().find(*arguments)

    text = Counted("a " * 5000)
    assert len(list(_occurrences(text, "a " * 100))) == 4901 and text.searches == 3
