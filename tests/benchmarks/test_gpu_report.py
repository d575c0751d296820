"""The GPU report, from end to end on the stand-ins for a GPU."""

import os
import time

from benchmarks.gpu.__main__ import main
from benchmarks.gpu.jobs import Runner


def test_the_report_is_marked_as_simulated_and_outlives_a_crash(tiny, tmp_path, monkeypatch):
    monkeypatch.setattr("qgrun.decoding.verify._ANSWERS", ("1932",))
    monkeypatch.setattr("qgrun.backends.gpu.tensorrt.import_tensorrt", lambda _: os._exit(11))
    out = tmp_path / "report.md"
    assert (
        main(["--simulate", "--model", str(tiny), "--precisions", "fp32", "--out", str(out)]) == 0
    )
    report = out.read_text()
    assert "**SIMULATED.**" in report and "FAILED" not in report
    assert "| questions | ok |  |" in report
    assert report.count("did not finish") == 1
    assert "- tensorrt fp32 did not finish: its process died with status 11" in report
    assert "|  | pytorch fp32 | cuda fp32 |" in report
    for measure in ("search, batch 4", "one request", "GPU busy", "memory growth"):
        row = next(line for line in report.splitlines() if measure in line)
        assert all(any(map(str.isdigit, cell)) for cell in row.split("|")[2:4])


def test_a_part_goes_on_after_a_failure_and_is_stopped_when_its_time_is_up():
    def part():
        yield "first", lambda: 1 / 0
        yield "second", lambda: "kept"
        time.sleep(600)

    findings = Runner(seconds=2, start_method="fork").run(part, parts_left=1)
    assert findings.failures == {"first": "ZeroDivisionError: division by zero"}
    assert findings.values == {"second": "kept"} and findings.stopped.startswith("stopped after")
