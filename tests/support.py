"""Samples and helpers shared by the tests. The samples are our own writing."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
TINY = ROOT / "tests/fixtures/format1"  # bundles that are also checkpoints, with a tiny annotator
FORMAT2 = ROOT / "tests/fixtures/format2"  # the same models in the newest format
GATE_ROWS = ROOT / "calibration/qgcalib/gate_rows.json"


def sample_rows():
    """Eighty records with an answer and a reference question."""
    (article,) = json.loads(GATE_ROWS.read_text())["data"]
    return [
        {
            "context": paragraph["context"],
            "answer": qa["answers"][0]["text"],
            "answer_start": qa["answers"][0]["answer_start"],
            "question": qa["question"],
        }
        for paragraph in article["paragraphs"]
        for qa in paragraph["qas"]
    ]


def write_lines(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def read_lines(path):
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def command(program, *arguments):
    return [str(Path(sys.executable).with_name(program)), *map(str, arguments)]


def run(program, *arguments, **settings):
    """An installed command, in a process of its own."""
    return subprocess.run(command(program, *arguments), capture_output=True, text=True, **settings)


def same_rows(found, wanted):
    """Equal but for the last digit of the scores, which batching may move."""

    def blurred(value):
        if isinstance(value, float):
            return pytest.approx(value, abs=1.5e-3)
        if isinstance(value, dict):
            return {key: blurred(item) for key, item in value.items()}
        return [blurred(item) for item in value] if isinstance(value, list) else value

    plain = [[x if isinstance(x, dict) else x.to_dict() for x in rows] for rows in (found, wanted)]
    assert plain[0] == blurred(plain[1])
    return True


def assert_engines_build(bundle, roles=("encoder", "step")):
    """TensorRT-RTX parses and builds on a CPU. Its only allowed complaint is about int64."""
    import tensorrt_rtx

    from qgrun.backends.gpu.engines import build_engine, logger_of

    for role in roles:
        assert build_engine(tensorrt_rtx, bundle, role)
        assert [m for m in logger_of(tensorrt_rtx).messages if "int64" not in m.lower()] == []


def assert_oracle_agrees(pipeline, records, **changes):
    from qgtrain.checkpoint import Checkpoint
    from qgtrain.oracle import Oracle

    checkpoint, options = Checkpoint.load(pipeline.bundle.folder), pipeline.options(**changes)
    examples = [item.jobs[0].features for item in pipeline.prepare(records, options)]
    for features, found in zip(examples, pipeline.decode(examples, options), strict=True):
        wanted = Oracle(checkpoint, features, options).search()
        assert [tuple(x.ids) for x in found.hypotheses] == [x.ids[:-1] for x in wanted]
        scores = [(x.score(options), x.uncertainty / len(x.ids)) for x in wanted]
        assert [(x.score, x.uncertainty) for x in found.hypotheses] == [
            pytest.approx(x, abs=1e-3) for x in scores
        ]


def annotated(pipeline, text):
    from qgrun.text.analysis.passage import Passage, annotate

    passage = Passage(text, pipeline.annotator.features_version)
    annotate(pipeline.annotator, [(passage, range(len(passage.tokens)))])
    return passage


def tree_of(pipeline, sentence):
    from qgrun.text.analysis.tree import Tree

    passage = annotated(pipeline, sentence)
    return Tree(passage.tokens, passage.annotation(range(len(passage.tokens))))
