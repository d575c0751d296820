"""Bundles whose hashes match but whose parts disagree."""

import json
import random
import shutil
import warnings

import pytest

from qgrun import Generator, QgError
from qgrun.bundle.manifest import _digest
from qgrun.bundle.storage import sha256
from tests.support import FORMAT2, TINY

RECORDS = [{"context": "The mill was built by Edvard Lund in 1854.", "answer": "1854"}]
DELETE = object()


def change(folder, file, path, value):
    """Set one value in a JSON file, and then mend every hash."""
    document = parent = json.loads((folder / file).read_text())
    for key in path[:-1]:
        parent = parent[key]
    if value is DELETE:
        del parent[path[-1]]
    else:
        parent[path[-1]] = value(parent[path[-1]]) if callable(value) else value
    (folder / file).write_text(json.dumps(document))
    manifest = json.loads((folder / "manifest.json").read_text())
    if file != "manifest.json":
        manifest["plan_files" if file == "plan.json" else "files"][file] = sha256(folder / file)
    (folder / "manifest.json").write_text(json.dumps(manifest | {"digest": _digest(manifest)}))


@pytest.mark.parametrize("fixtures", [TINY, FORMAT2])
@pytest.mark.parametrize(
    ("file", "path", "value", "message"),
    [
        ("annotator", ["labels"], {}, "pos labels are missing"),
        ("annotator", ["labels", "entity"], [], "entity labels are missing"),
        ("annotator", ["labels", "entity", 0], "", "entity labels are missing or empty"),
        ("annotator", ["labels", "tag", 0], DELETE, r"lists \d+ labels"),
        ("annotator", ["words"], lambda words: [*words, "more"], r"lists \d+ words"),
        ("vocabulary", ["words", 50], DELETE, r"has \d+ words, and the weights"),
        ("vocabulary", ["outputs"], lambda count: count - 1, "output words, and the weights"),
        ("vocabulary", ["words", 2], "the", "must start with <pad>"),
        ("manifest", ["features", "max_source"], 0, "max_source is 0"),
        ("manifest", ["features", "before"], -1, "before is -1"),
        ("manifest", ["features", "style"], 64, "style is 64"),
        ("manifest", ["features", "tags", 3], "colour", "no tag named 'colour'"),
        ("manifest", ["features", "tags", 3], DELETE, "tags is int32"),
        ("manifest", ["features", "paths"], False, "no tag named 'end'"),
        ("manifest", ["memory", 0], "locks", "no memory named 'locks'"),
        ("manifest", ["memory", 0], DELETE, "'keys', which is neither memory"),
    ],
)
def test_a_disagreement_is_named_at_load(fixtures, file, path, value, message, tmp_path):
    folder = shutil.copytree(fixtures / "pathqg_v", tmp_path / "bundle")
    change(folder, f"{file}.json", path, value)
    with pytest.raises(QgError, match=f"disagree: .*{message}"):
        Generator.load(folder)


def test_a_misspelt_default_gets_a_warning(tiny):
    change(tiny, "manifest.json", ["defaults", "beams"], 8)
    with pytest.warns(RuntimeWarning, match="'beams', which is no option"):
        Generator.load(tiny)


def paths_in(value, path=()):
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield (*path, key)
            yield from paths_in(value[key], (*path, key))


@pytest.mark.parametrize(
    ("source", "file"),
    [
        (TINY / "ean", "manifest.json"),
        (FORMAT2 / "pathqg_v", "manifest.json"),
        (FORMAT2 / "ean", "plan.json"),
    ],
)
def test_a_mutated_file_gives_rows_or_a_clear_error(source, file, tmp_path, rounds=30):
    rng, outcomes = random.Random(0), set()
    values = [DELETE, None, True, 0, 1, -1, 3, 10**30, 0.5, "", "B", "S", "mask", "x" * 300, [], {}]
    paths = list(paths_in(json.loads((source / file).read_text())))
    folder = shutil.copytree(source, tmp_path / "bundle")
    # Shallow values are few and matter most.
    for path in rng.choices(paths, [1 / len(path) ** 2 for path in paths], k=rounds):
        for name in (file, "manifest.json"):
            shutil.copyfile(source / name, folder / name)
        change(folder, file, path, rng.choice(values))
        try:
            with warnings.catch_warnings(action="ignore"), Generator.load(folder) as generator:
                assert generator.generate(RECORDS)
            outcomes.add("rows")
        except QgError:
            outcomes.add("error")
    assert outcomes == ({"rows"} if file == "plan.json" else {"rows", "error"})
