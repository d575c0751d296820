"""A Ray actor that was given a GPU, or a share of one. Ray itself is not started."""

from types import SimpleNamespace

import pyarrow as pa
import pytest

from qgrun.ray import QuestionMapper


@pytest.fixture(autouse=True)
def quarter_of_a_gpu(monkeypatch):
    context = SimpleNamespace(
        get_actor_id=lambda: "1", get_assigned_resources=lambda: {"CPU": 1.0, "GPU": 0.25}
    )
    monkeypatch.setattr("ray.is_initialized", lambda: True)
    monkeypatch.setattr("ray.get_runtime_context", lambda: context)


def test_an_actor_that_cannot_use_its_gpu_says_why(machine, tiny):
    machine.gpus = 0
    with pytest.warns(match="given a GPU but runs on cpu.*not cuda: .*there is no GPU 0"):
        QuestionMapper(tiny)


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_actors_share_a_gpu_each_in_the_memory_that_is_left(machine, tiny, rows):
    machine.memory = 300_000_000
    mappers, used = [], [0]
    for _ in range(4):
        mappers.append(QuestionMapper(tiny, beam=1, max_length=3))
        used.append(machine.used)
    assert 0 < used[4] - used[3] < used[1]
    tables = [mapper(pa.Table.from_pylist(rows[:1])) for mapper in mappers]
    assert tables[0]["question"][0].as_py() and all(table == tables[0] for table in tables)
