from html.parser import HTMLParser
from statistics import fmean

import pytest

from qgrun.bundle.shipped import SHIPPED
from qgrun.decoding.explain.trace import trace


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.attributes, self.text = [], set(), ""
        self.feed(text)

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)
        self.attributes |= {name for name, _ in attrs}

    def handle_data(self, data):
        self.text += data


@pytest.mark.parametrize("options", [{}, dict(rerank=4), dict(prefix="Why", temperature=1)])
def test_the_trace_follows_the_chosen_hypothesis(pipeline, rows, options):
    for row in rows[:6]:
        traced = trace(pipeline, row, pipeline.options(**options))
        ((decoded,),) = pipeline([(1, row)], pipeline.options(**options))
        assert traced.result.question == decoded.question
        assert fmean(step.uncertainty for step in traced.steps) == pytest.approx(
            traced.result.uncertainty, abs=1e-4
        )
        assert all(sum(step.copy) == pytest.approx(1, abs=1e-4) for step in traced.steps)


@pytest.mark.parametrize("model", SHIPPED)
def test_the_page_is_self_contained_and_users_text_stays_text(cli, tmp_path, model):
    text = 'Ada <script>alert(1)</script> built <img src=x onerror="y"> & $graph in Oslo.'
    done = cli(
        "qgrun", "explain", text, "--answer", "Oslo", "--model", model, "-o", tmp_path / "a.html"
    )
    page = Page((tmp_path / "a.html").read_text())
    assert done.status == 0 and text in page.text
    assert {"svg", "rect", "table", "mark"} <= set(page.tags)
    assert (
        not {"script", "img", "link"} & set(page.tags)
        and not {"src", "href", "onerror"} & page.attributes
    )
    assert ("contribution weights" in page.text) == (model == "pathqg_v")


def test_an_answer_is_picked_and_a_bad_one_is_refused(cli, tmp_path):
    assert cli("qgrun", "explain", "Oslo is old.", "-o", tmp_path / "a.html").status == 0
    done = cli("qgrun", "explain", "Oslo is old.", "--answer", "Rome", "-o", tmp_path / "b.html")
    assert done.status == 2 and not (tmp_path / "b.html").exists()
