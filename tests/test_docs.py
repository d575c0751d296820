"""The docs' examples run. A `console` block is one that needs data, a GPU or a second terminal."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCKS = [
    pytest.param(kind, code, id=f"{page.stem}-{number}")
    for page in PAGES
    for number, (kind, code) in enumerate(
        re.findall(r"```(sh|python)\n(.*?)```", page.read_text(), re.S)
    )
]


@pytest.mark.parametrize(("kind", "code"), BLOCKS)
def test_an_example_runs(kind, code, tmp_path):
    for name in ("examples", "calibration"):
        (tmp_path / name).symlink_to(ROOT / name)
    (tmp_path / "scripts").mkdir()
    (tmp_path / "scripts/demo").symlink_to(ROOT / "scripts/demo")
    (tmp_path / "scripts/test").symlink_to("/bin/true")  # it is what runs these tests
    (tmp_path / ".venv").symlink_to(sys.prefix)
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    shell = ["bash", "-e"] if kind == "sh" else [sys.executable]
    done = subprocess.run(
        [*shell, "-c", code],
        cwd=tmp_path,
        env=os.environ | {"PATH": path},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())
    assert [link for link in links if not (page.parent / link).exists()] == []


def test_the_benchmarks_baseline_does_the_same_search(pipeline, rows):
    from benchmarks.torch_decoder import TorchDecoder
    from qgtrain.checkpoint import Checkpoint

    options = pipeline.options()
    examples = [item.jobs[0].features for item in pipeline.prepare(rows[::3], options)]
    baseline = TorchDecoder(Checkpoint.load(pipeline.bundle.folder))
    ours, theirs = (
        [x.hypotheses[0].ids for x in d.decode(examples, options)] for d in (pipeline, baseline)
    )
    assert ours == theirs
