"""`qgrun doctor --verify` on the pretend GPU."""

import pytest

from qgkernels.search.cuda.launches import KERNELS
from tests.kernels.search import shim


@pytest.fixture
def verify(machine, tiny, cli, monkeypatch):
    monkeypatch.setattr("qgrun.decoding.verify._ANSWERS", ("1932",))
    return lambda: cli("qgrun", "doctor", "--verify", "--model", tiny)


def test_every_backend_is_verified(verify):
    done = verify()
    assert (done.status, done.out.count(": works")) == (0, 3)
    assert all(done.out.count(f"{check}: ok") == 3 for check in (*KERNELS, "sampling", "questions"))
    assert "1: Double 1, sm_89, driver for CUDA 13.0" in done.out


def test_kernels_that_do_nothing_are_noticed(verify, monkeypatch):
    launch = shim.launch

    def faulty(planned, half):
        if planned[0][0] not in ("word_coverage", "move_rows"):
            launch(planned, half)

    monkeypatch.setattr(shim, "launch", faulty)
    done = verify()
    assert done.status == 2
    assert "word_coverage: FAILED: overlap" in done.out and "move_rows: FAILED" in done.out


def test_any_exception_is_a_failed_check_and_the_others_go_on(verify, monkeypatch):
    def crash(*_):
        raise ValueError("out of order")

    monkeypatch.setattr("qgrun.backends.gpu.workspace.step_launches", crash)
    done = verify()
    assert done.status == 2
    assert done.out.count("questions: FAILED: ValueError: out of order") == 2
    assert done.out.count("move_rows: ok") == 3
