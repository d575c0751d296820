import unicodedata
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from qgrun.errors import RecordError
from qgrun.text.analysis.annotator import consistent
from qgrun.text.analysis.answer import locate
from qgrun.text.analysis.passage import PassageCache
from qgrun.text.analysis.segments import MAX_SEGMENT, segment_bounds
from qgrun.text.analysis.tokens import tokenize
from qgrun.text.features import tags
from qgrun.text.features.paths import MAX_PATH, involvement, reference_path, window_graph
from qgrun.text.wording.inflection import base_form
from qgrun.text.wording.readable import readable, with_who_for_people
from qgrun.text.wording.spelling import spell, spell_forms

LOAN = "Ada Reyes founded Norlight in Bergen with a loan from Kestrel Bank."


def texts(path):
    return [part.text for part in path.components]


@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        ("Dr. O'Neill didn't pay $1,200.50.", "Dr. O'Neill did n't pay $ 1,200.50 ."),
        ("The U.S. firm’s well-known logo", "The U.S. firm ’s well - known logo"),
        ("<unk> and </s>", "< unk > and < / s >"),
        ("Rene\u0301 at 10:30", "Rene\u0301 at 10:30"),
    ],
)
def test_tokens(text, tokens):
    assert tokenize(text).spellings == tokens.split()


def test_decomposed_accents_give_the_same_inputs(pipeline, job_for):
    text = "Émile Lézard opened the café in Málaga with José. Zoë née Müller bought it in 1904."
    first, second = (unicodedata.normalize(form, text) for form in ("NFC", "NFD"))
    tokens = tokenize(first), tokenize(second)
    assert (pipeline.annotator._coder(tokens[0]) == pipeline.annotator._coder(tokens[1])).all()
    assert segment_bounds(first, tokens[0]) == segment_bounds(second, tokens[1])
    assert (job_for(first, "1904").features.tags == job_for(second, "1904").features.tags).all()


@given(st.text() | st.text("aZ .,'’\n1-\u0301", max_size=400))
def test_tokens_point_into_the_text_and_segments_cover_them(text):
    tokens = tokenize(text)
    assert [text[a:b] for a, b in zip(tokens.starts, tokens.ends, strict=True)] == tokens.spellings
    assert all(end <= start for end, start in zip(tokens.ends, tokens.starts[1:], strict=False))
    assert sum(c.isalnum() for c in text) == sum(c.isalnum() for c in "".join(tokens.spellings))
    bounds, _ = segment_bounds(text, tokens)
    assert (bounds[0], bounds[-1]) == (0, len(tokens))
    assert all(0 <= b - a <= MAX_SEGMENT for a, b in pairwise(bounds))


@pytest.mark.parametrize(
    ("context", "answer", "offset", "found", "start", "warns"),
    [
        ("a cat, a Cat", "Cat", None, "Cat", 9, False),
        ("a cat, a Cat", "CAT", None, "cat", 2, True),
        ("a Cat, a cat", "cat", 2, "Cat", 2, False),
        ("tea or tea", "tea", 5, "tea", 7, True),
        ("tea or tea", "tea", -1, "tea", 0, True),
        ("tea or tea", "  tea ", 5, "tea", 7, False),
        ("scatter the cat", "cat", None, "cat", 12, False),
        ("a 12kg sack", "12", None, "12", 2, False),
        ("🎉🎉 in Oslo", "Oslo", 8, "Oslo", 6, True),
        ("to Zoe\u0308 Ash", "Zoë Ash", None, "Zoe\u0308 Ash", 3, False),
        ("at Joe’s\u00a0Bar", "joe's bar", None, "Joe’s\u00a0Bar", 3, False),
        ("in San\r\n Remo", "San Remo", None, "San\r\n Remo", 3, False),
        ("Große Straße", "STRASSE", None, "Straße", 6, False),
        ("for 14,000 fans", "14000", None, "14,000", 4, False),
        ("at 3.50 each", "3.5", 3, "3.50", 3, False),
        ("at 100", "00", 4, "00", 4, False),
        ("agent 007 and 7 men", "7", None, "7", 14, False),
    ],
)
def test_locating_an_answer(context, answer, offset, found, start, warns):
    place = locate(context, answer, offset)
    assert (context[place.start : place.end], place.start, bool(place.warning)) == (
        found,
        start,
        warns,
    )


@given(
    st.text(max_size=20), st.text(min_size=1, max_size=8).filter(str.strip), st.text(max_size=20)
)
def test_a_true_offset_is_kept(before, answer, after):
    place = locate(before + answer.strip() + after, answer.strip(), len(before))
    assert (place.start, place.warning) == (len(before), None)


def test_entity_marks_are_mended():
    marks = ["B-ORG", "I-GPE", "O", "I-LAW", "O", "I-LOC", "I-ORG"]
    assert consistent(marks) == ["B-ORG", "I-ORG", "O", "O", "O", "B-LOC", "I-LOC"]


def test_the_graph_of_a_sentence(job_for):
    window = job_for(LOAN, "Ada Reyes").window
    graph = window_graph(window)
    names = [window.text_of(span) for span in graph.entities]
    facts = {
        (names[f.subject], *(window.tokens.words[i] for i in f.relation), names[f.object])
        for f in graph.facts
    }
    assert names == ["Ada Reyes", "Norlight", "Bergen", "a loan", "Kestrel Bank"]
    assert {("Ada Reyes", "founded", "Norlight"), ("a loan", "from", "Kestrel Bank")} <= facts


def test_paths_from_the_caller_and_from_a_reference(job_for):
    job = job_for(LOAN, "Ada Reyes", end="kestrel bank")
    assert texts(job.path) == ["Ada Reyes", "founded with", "a loan", "from", "Kestrel Bank"]
    asked = {"who", "borrowed", "from", "kestrel", "bank"}
    assert texts(reference_path(job.window, window_graph(job.window), asked)) == texts(job.path)
    assert involvement(job.path, asked) == [True, False, False, True, True]
    given = job_for(LOAN, "Ada Reyes", path=texts(job.path))
    assert given.features.tags.tolist() == job.features.tags.tolist()


@pytest.mark.parametrize("hops", [1, 2])
def test_hops_sets_the_number_of_facts(job_for, hops):
    assert len(job_for(LOAN, "Ada Reyes", hops=hops).path.components) == 2 * hops + 1


def test_an_end_in_the_sentence_before(job_for):
    path = job_for("Oslo grew fast. The port opened in 1850.", "1850", end="Oslo").path
    assert (texts(path)[0], texts(path)[-1]) == ("1850", "Oslo")


def test_a_long_route_keeps_both_ends(job_for):
    context = "The king of " + "the land of " * 12 + "Oz slept."
    path = job_for(context, "The king", end="Oz").path
    assert len(path.components) <= MAX_PATH and texts(path)[-1] == "Oz"


@pytest.mark.parametrize(
    "fields", [{"end": "Lisbon"}, {"end": "Reyes"}, {"path": ["Ada Reyes", "of"]}]
)
def test_impossible_paths_are_refused(job_for, fields):
    with pytest.raises(RecordError, match=r"the end|path has 2 parts"):
        job_for(LOAN, "Ada Reyes", **fields)


@given(
    st.lists(
        st.sampled_from([*LOAN.split(), *',.;()-"', "quickly", "\n\n"]), min_size=1, max_size=300
    ),
    st.data(),
)
def test_there_is_always_a_window_and_a_path(job_for, words, data):
    context = " ".join(["Go", *words])
    answer = data.draw(st.sampled_from(context.split()))
    job = job_for(context, answer)
    assert answer in job.window.text_of(job.window.answer) and len(job.window.tokens) <= 128
    assert len(job.path.components) % 2 == 1
    assert job.path.components[0].positions == tuple(job.window.answer)
    assert 0 <= job.features.tags.min() <= job.features.tags.max() < tags.TAG_VALUES


def test_only_the_segments_near_the_answer_are_annotated(pipeline):
    context = "The river floods the valley. " * 500 + "The dam opened in 1958."
    (item,) = pipeline.prepare([{"context": context, "answer": "1958"}], pipeline.options())
    assert len(item.passage.annotations) < 8 < 500 < len(item.passage.bounds)


def test_the_passage_cache_is_bounded_and_keeps_what_is_in_use():
    cache = PassageCache(characters=1000)
    kept = cache.get("kept")
    for number in range(100):
        cache.get(f"passage {number}")
        assert cache.get("kept") is kept
    assert 5 < len(cache) < 15


@pytest.mark.parametrize(
    ("context", "words", "question"),
    [
        (
            "NASA bought the iPhone in 2009.",
            "when did nasa buy the iphone",
            "When did NASA buy the iPhone?",
        ),
        (
            "Glaciers carve U-shaped valleys in 2009.",
            "why do glaciers carve u-shaped valleys ,",
            "Why do glaciers carve U-shaped valleys?",
        ),
        (
            "Joe’s bar (Oslo) paid $4.50 in 2009.",
            "who 's bar ( oslo ) paid $ 4.50",
            "Who’s bar (Oslo) paid $4.50?",
        ),
        (
            "The song “Red Moon” charted in 2009.",
            'when did " red moon " charted',
            'When did "Red Moon" chart?',
        ),
        (
            "The song (Red Moon) charted in 2009.",
            'when did ) red moon " ( sell',
            "When did Red Moon sell?",
        ),
        (
            "Bora Bora had one ox in 2009.",
            "why did did bora bora have a ox",
            "Why did Bora Bora have an ox?",
        ),
        ("The queen ruled in 2009.", "when did the queen ruled", "When did the queen rule?"),
        ("Ada sold it in 2009.", "what did ada sold", "What did Ada sell?"),
        ("Ada sold it in 2009.", "who did ada say sold it", "Who did Ada say sold it?"),
        (
            "The firm carries salt in 2009.",
            "what does the firm carries",
            "What does the firm carry?",
        ),
        ("The war stopped in 2009.", "when did the war stopped", "When did the war stop?"),
        ("The Orla River grew in 2009.", "what river is it", "What river is it?"),
    ],
)
def test_readable_questions(job_for, pipeline, context, words, question):
    job, vocabulary = job_for(context, "2009"), pipeline.bundle.vocabulary
    copied = dict(zip(job.window.tokens.words, job.features.source_ids.tolist(), strict=True))
    known = vocabulary.words[: vocabulary.outputs]
    ids = [copied[word] if word in copied else known.index(word) for word in words.split()]
    assert readable(spell(ids, job.window, vocabulary), job.window) == question


def test_a_title_that_opens_its_sentence_loses_its_capital(job_for):
    window = job_for("Coach Ann Lee praised the team.", "Ann Lee").window
    window.annotation.pos[0], window.annotation.entity[:3] = "PROPN", ["O", "B-PERSON", "I-PERSON"]
    words = spell_forms(["which", "coach", "praised", "the", "team"], [True] * 5, window, {})
    assert readable(words, window) == "Which coach praised the team?"


@pytest.mark.parametrize(
    ("compound", "wanted"),
    [
        ("Two-digit", "two-digit"),
        ("Well-made", "well-made"),
        ("X-ray", "X-ray"),
        ("DNA-based", "DNA-based"),
        ("French-made", "French-made"),
    ],
)
def test_a_compound_that_opens_its_sentence_loses_a_needless_capital(job_for, compound, wanted):
    window = job_for(f"{compound} codes are rejected by the form.", "the form").window
    forms = ["what", "are", compound.lower(), "codes", "rejected", "by"]
    words = spell_forms(forms, [True] * 6, window, {})
    assert readable(words, window) == f"What are {wanted} codes rejected by?"


@pytest.mark.parametrize("title", ["Mr.", "Mrs", "Dr.", "Miss"])
def test_which_mr_becomes_who(job_for, title):
    window = job_for(f"{title} Szabo sold the mill.", "Szabo").window
    words = spell_forms(["which", title.lower(), "sold", "the", "mill"], [True] * 5, window, {})
    assert readable(with_who_for_people(words, window), window) == "Who sold the mill?"


@pytest.mark.parametrize(
    "pair",
    [
        *("focuses focus", "refocussed refocus", "biases bias", "quizzes quiz", "buzzes buzz"),
        *("waltzes waltz", "panicked panic", "aches ache", "abuses abuse", "picked pick"),
        *("causes cause", "freezes freeze", "reaches reach", "gasped gasp"),
        *("besieged besiege", "fizzled fizzle", "totalled total", "padded pad", "added add"),
        *("reconvened reconvene", "reheated reheat", "receded recede", "created create"),
    ],
)
def test_a_verb_s_base_form_needs_no_vocabulary(pair):
    inflected, base = pair.split()
    assert base_form(inflected, {}) == base


@pytest.mark.parametrize(
    ("asked", "wanted"),
    [
        ("what does the pump n't move", "What does the pump not move?"),
        ("what does n't the pump move", "What doesn't the pump move?"),
    ],
)
def test_a_contraction_joins_only_its_auxiliary(job_for, asked, wanted):
    window = job_for("The pump doesn't move sand.", "sand").window
    assert readable(spell_forms(asked.split(), [True] * 6, window, {}), window) == wanted


def test_an_english_title_does_not_hide_a_foreign_sentence(generator):
    context = "Gestern haben meine Freunde endlich wieder Return of the King zusammen angeschaut."
    (result,) = generator.generate([{"context": context, "answer": "Freunde"}])
    assert any("English" in warning for warning in result.warnings)
