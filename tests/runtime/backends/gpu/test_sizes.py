"""Buffers and engine profiles follow the batch and the beam asked for, and the memory free."""

import pytest

from qgrun import Generator, QgError
from qgrun.backends import open_backend
from qgrun.backends.gpu.workspace import GpuWorkspace
from qgrun.bundle.manifest import Bundle
from qgrun.bundle.shipped import SHIPPED
from tests.runtime.backends.gpu.test_backends import both, on_cpu
from tests.support import same_rows

QUICK = dict(min_length=1, max_length=1)


@pytest.fixture
def batches(monkeypatch):
    """The rows of each batch that reaches the encoder."""
    sizes, run = [], GpuWorkspace.run

    def noted(self, role, tensors):
        if role == "encoder":
            sizes.append(tensors["lengths"].shape[0])
        run(self, role, tensors)

    monkeypatch.setattr(GpuWorkspace, "run", noted)
    return sizes


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_a_batch_of_over_a_thousand_is_decoded_as_one(machine, tiny, batches, monkeypatch):
    def finish_at_once(space, tensors, beams):
        return lambda rows: space.upload(beams.arrays["done"], [1] * beams.rows)

    monkeypatch.setattr(GpuWorkspace, "stepper", finish_at_once)
    with Generator.load(tiny, backend="tensorrt", batch_size=4096, threads=1) as generator:
        generator.generate([{"context": "Oslo is old.", "answer": "Oslo"}] * 1100)
    assert batches == [2048]


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("name", SHIPPED)
def test_4096_at_beam_4_fit_in_12_gigabytes(machine, name):
    machine.memory = 12 * 10**9
    backend = open_backend("cuda", Bundle.open(name), 1, batch_size=4096)
    assert backend.batch_limit(4096, 4) == 4096
    backend.close()


def test_a_smaller_batch_takes_less_memory(machine, tiny):
    used = []
    for size in (1024, 64):
        with Generator.load(tiny, backend="cuda", batch_size=size):
            used.append(machine.used)
    assert used[0] > 10 * used[1] > 0


def test_a_batch_beyond_the_free_memory_is_lowered_with_one_warning(machine, tiny, rows, batches):
    machine.memory = 4_000_000
    with (
        pytest.warns(match=r"batch size 64 is lowered to \d at beam 4") as caught,
        Generator.load(tiny, backend="tensorrt", batch_size=64) as generator,
    ):
        for _ in range(2):
            found = generator.generate(rows[:9], **QUICK)
    assert same_rows(found, on_cpu(tiny, rows[:9], **QUICK))
    assert sum("lowered" in str(x.message) for x in caught) == 1 and max(batches) < 9


def test_memory_that_another_process_takes_meanwhile_lowers_the_batch(machine, tiny):
    machine.taken_late = machine.memory - 10_000_000
    backend = open_backend("cuda", Bundle.open(tiny), 1)
    assert 1 < backend.batch_limit(None, 4) < 1024
    backend.close()
    machine.taken_late = machine.memory
    with pytest.raises(QgError, match="out of memory"):
        open_backend("cuda", Bundle.open(tiny), 1)
    assert not (machine.blocks or machine.counts["open"])


@both
def test_a_wider_beam_makes_room_for_itself_once(machine, tiny, rows, backend):
    allocations = []
    with Generator.load(tiny, backend=backend) as generator:
        for beam in (2, 5, 2, 5):
            options = dict(beam=beam, max_length=3)
            found = generator.generate(rows[:1], **options)
            assert same_rows(found, on_cpu(tiny, rows[:1], **options))
            allocations.append(machine.counts["allocate"])
    assert allocations[0] < allocations[1] == allocations[3]
