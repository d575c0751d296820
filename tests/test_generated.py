"""Source that follows from a declaration is up to date."""

import runpy

from tests.support import ROOT


def test_scripts_generate_would_change_nothing():
    for path, text in runpy.run_path(str(ROOT / "scripts/generate"))["generated"]().items():
        assert path.read_text() == text, "run scripts/generate"
