"""Sampling, prefixes, scoring and alternatives, as users meet them."""

import json

import pytest

from qgrun import Generator, QgError
from qgrun.bundle.manifest import Bundle
from qgrun.decoding.alternatives import gist
from qgrun.generator import open_pipeline
from tests.runtime.backends.gpu.conftest import machine  # noqa: F401
from tests.runtime.server.test_server import talk
from tests.support import TINY, assert_oracle_agrees, same_rows, write_lines

MILL = {"context": "Edvard Lund built the mill in Aarhus in 1854.", "answer": "1854"}


def questions(result):
    return [result.question, *(other.question for other in result.alternatives)]


@pytest.fixture(scope="module")
def plain():
    """No critic chooses among its hypotheses, and no rounding differs from batch to batch."""
    with Generator.load(TINY / "pathqg_v", backend="cpu") as generator:
        yield generator


def test_samples_depend_on_the_seed_and_not_on_the_batch(plain, rows):
    def sampled(generator, records, seed=7):
        return list(map(questions, generator.generate(records, temperature=1, n_best=3, seed=seed)))

    records = rows[::6]
    together = sampled(plain, records)
    assert [sampled(plain, [record])[0] for record in records] == together
    with Generator.load(TINY / "pathqg_v", backend="cpu", batch_size=3, threads=2) as other:
        assert sampled(other, records[::-1])[::-1] == together
    assert all(a != b for a, b in zip(sampled(plain, records, seed=8), together, strict=True))


@pytest.mark.parametrize("narrow", [dict(top_k=1), dict(top_p=0), dict(temperature=1e-300)])
def test_the_narrowest_sampling_is_greedy(plain, rows, narrow):
    greedy = plain.generate(rows[:4], beam=1, patience=1)
    assert same_rows(plain.generate(rows[:4], beam=1, **narrow), greedy)


def test_a_temperature_of_0_searches(plain, rows):
    assert plain.generate(rows[:4], temperature=0, top_p=0.9) == plain.generate(rows[:4])


@pytest.mark.parametrize("options", [{}, {"temperature": 1}])
@pytest.mark.parametrize("prefix", ["Why", "In which year did Edvard"])
def test_every_question_starts_with_the_prefix(generator, prefix, options):
    (result,) = generator.generate([MILL], prefix=prefix, n_best=3, **options)
    assert len(questions(result)) > 1
    assert all(question.startswith(prefix) for question in questions(result))


def test_a_prefix_that_cannot_be_written_gives_an_error_row(generator):
    (unknown,) = generator.generate([MILL], prefix="Why did Vrexley")
    (long,) = generator.generate([MILL], prefix="In what year was", max_length=3)
    assert unknown.error.code == "no_question" and "'vrexley'" in unknown.error.message
    assert long.error.message == "the prefix has 4 tokens and max_length is 3"


def test_picked_answers_that_are_far_from_a_prefixs_word_are_left_out(generator):
    context = "Vrexley sold the mill in 1977. " + "It rained. " * 99 + "Oslo grew in 1990."
    results = generator.generate(
        [{"context": context}], prefix="When did Vrexley", max_answers=9, min_confidence=0
    )
    assert results and all(not r.error and r.answer_start < 200 for r in results)


@pytest.mark.parametrize("name", ["pathqg_v", "ean"])
def test_scoring_the_searchs_own_words_gives_its_score(name, rows):
    pipeline = open_pipeline(Bundle.open(TINY / name), "cpu")
    options, vocabulary = pipeline.options(), pipeline.bundle.vocabulary
    jobs = [item.jobs[0] for item in pipeline.prepare(rows[::9], options)]
    best = [x.hypotheses[0] for x in pipeline.decode([job.features for job in jobs], options)]
    records = [
        row | {"question": " ".join(vocabulary.forms(found.ids, job.window.tokens.words)) + "?"}
        for row, job, found in zip(rows[::9], jobs, best, strict=True)
    ]
    scored = pipeline(list(enumerate(records)), pipeline.options(score_questions=True))
    assert [(r.score, r.uncertainty) for (r,) in scored] == [
        pytest.approx((found.score, found.uncertainty), abs=1e-3) for found in best
    ]


def test_a_given_question_comes_back_as_given_with_its_score(generator):
    given = [
        "When did Edvard Lund build the mill?",
        "mill the  When build Lund did Edvard",
        "When did Vrexley build the mill in 1854?",
        "When " + "and when " * 31 + "then?",
    ]
    results = generator.generate([MILL | {"question": x} for x in given], score_questions=True)
    assert [result.question for result in results] == given
    assert results[0].score > max(result.score for result in results[1:])
    assert [r.warnings for r in results] == [(), (), ("scored as unknown words: 'vrexley'",), ()]


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({}, "needs an answer and a question"),
        ({"question": ["Why?"]}, "needs an answer and a question"),
        ({"question": "Why?", "answer": None}, "needs an answer and a question"),
        ({"question": " ?"}, "has 0 tokens"),
        ({"question": "why " * 65}, "has 65 tokens"),
        ({"question": "w" * 10_001}, "10,001 characters"),
    ],
)
def test_what_cannot_be_scored_gives_an_error_row(generator, fields, message):
    (result,) = generator.generate([MILL | fields], score_questions=True)
    assert result.error.code == "invalid_record" and message in result.error.message


@pytest.mark.parametrize(
    "options",
    [
        {"prefix": '"'},
        {"prefix": 3},
        {"prefix": "a" * 201},
        {"prefix": "a", "score_questions": True},
    ],
)
def test_a_bad_prefix_is_refused(generator, options):
    with pytest.raises(QgError, match="prefix"):
        generator.generate([], **options)


def test_n_best_needs_no_wider_beam(generator, rows):
    for result in generator.generate(rows[:3], n_best=5):
        assert len(set(map(gist, questions(result)))) == len(questions(result)) == 5


def test_a_hyphen_case_or_an_article_makes_no_new_question():
    alike = ["Who built the north-east mill?", "Who built a Northeast mill?"]
    assert gist(alike[0]) == gist(alike[1]) == gist("Who built north east mill?")
    assert gist(alike[0]) != gist("Who built another north-east mill?")


STEERED = [
    dict(temperature=0.9, top_k=30, top_p=0.9, seed=3, prefix="What", max_length=6),
    dict(score_questions=True),
]


@pytest.mark.parametrize("options", STEERED)
def test_the_cuda_kernels_agree_with_the_oracle(machine, tiny, rows, options):  # noqa: F811
    assert_oracle_agrees(open_pipeline(Bundle.open(tiny), "cuda"), rows[:40:13], beam=2, **options)


@pytest.mark.parametrize("options", STEERED)
def test_the_command_and_the_server_agree_with_the_api(cli, plain, tmp_path, rows, options):
    wanted = plain.generate(rows[:2], **options)
    flags = [f"--{name.replace('_', '-')}={x}".removesuffix("=True") for name, x in options.items()]
    path = write_lines(tmp_path / "rows.jsonl", rows[:2])
    done = cli("qgrun", "decode", path, "--model", TINY / "pathqg_v", *flags)
    assert same_rows(map(json.loads, done.out.splitlines()), wanted)
    body = {"records": rows[:2], "options": options}
    reply = talk(plain, lambda client: client.post("/v1/generate", json=body))
    assert same_rows(reply.json()["results"], wanted)


def test_a_record_with_an_end_is_searched_patiently_whatever_its_neighbours(generator, rows):
    steered = [row | {"end": row["context"].split()[1]} for row in rows]
    mixed = generator.generate([*steered, *rows], patience=1)
    found = [result.question for result in mixed]
    patient, plain = generator.generate(steered, patience=2), generator.generate(rows, patience=1)
    named = [i for i, result in enumerate(patient) if len(result.path) > 1]
    assert len(named) > 10 and all(found[i] == patient[i].question for i in named)
    assert found[len(rows) :] == [result.question for result in plain]
