"""Verify and measure every GPU backend and precision, beside PyTorch, and write one report."""

import argparse
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import qgcalib
from benchmarks import common
from benchmarks.gpu import parts
from benchmarks.gpu.gauges import Gauge, SimulatedGauge
from benchmarks.gpu.jobs import Findings, Runner, Steps
from benchmarks.gpu.report import render
from qgrun.bundle.manifest import MANIFEST_FILE, Bundle
from qgrun.bundle.storage import cache_folder, sha256
from qgrun.errors import QgError

BACKENDS = ("cuda", "tensorrt")
PRECISIONS = ("fp32", "fp16", "int8")


def arguments(words: Sequence[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m benchmarks.gpu", description=__doc__)
    parser.add_argument("--out", type=Path, default=Path("gpu-report.md"))
    parser.add_argument("--model", default="pathqg_v", help="an FP32 bundle")
    parser.add_argument("--device", type=int, default=0)
    parser.add_argument("--backends", nargs="+", choices=BACKENDS, default=BACKENDS)
    parser.add_argument("--precisions", nargs="+", choices=PRECISIONS, default=PRECISIONS)
    parser.add_argument("--seconds", type=float, default=285, help="the limit for the whole run")
    parser.add_argument("--simulate", action="store_true", help="on the tests' stand-ins for a GPU")
    samples = Path(qgcalib.__file__).with_name("gate_rows.json")
    parser.add_argument("--data", type=Path, default=samples, help="records with answers")
    return parser.parse_args(words)


def simulated_plan(given: argparse.Namespace, stack: ExitStack) -> parts.Plan:
    import pytest

    from tests.kernels.search import shim
    from tests.runtime.backends.gpu import doubles

    patches = stack.enter_context(pytest.MonkeyPatch.context())
    # Pretend engines are kept apart from real ones.
    patches.setenv("XDG_CACHE_HOME", str(cache_folder() / "simulated"))
    gauge = partial(SimulatedGauge, doubles.install(patches))
    for precision in given.precisions:
        shim.library(precision == "fp16")  # compiled here, once for all the parts
    return parts.Plan(given.data, given.device, gauge, "cpu", (2, 4), 0, requests=1, records=2)


def reduced_bundles(
    model: str, precisions: Sequence[str], seconds: float
) -> tuple[dict[str, Path], dict[str, Findings]]:
    """Built side by side and kept for the next run; and why any could not be built."""
    exact, deadline = Bundle.open(model), time.monotonic() + seconds
    home = cache_folder() / "report" / sha256(exact.folder / MANIFEST_FILE)[:16]
    folders, builds, failed = {name: home / name for name in precisions}, {}, {}
    for precision, folder in folders.items():
        if not folder.exists():
            command = common.program(
                *("qgexport", "build", "--model", exact.manifest.name, "--target", "onnx"),
                *("--checkpoint", exact.folder, "--precision", precision, "--out", folder),
            )
            builds[precision] = subprocess.Popen(
                command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
            )
    for precision, build in builds.items():
        try:
            output = build.communicate(timeout=max(deadline - time.monotonic(), 0))[0]
        except subprocess.TimeoutExpired:
            build.kill()
            build.communicate()
            output = f"stopped after {seconds:.0f} s"
        if build.returncode:
            last_line = output.strip().rpartition("\n")[2]
            failed[precision] = Findings(stopped=f"qgexport build: {last_line}")
            del folders[precision]
    return folders, failed


def write_report(given: argparse.Namespace, plan: parts.Plan) -> bool:
    """Whether some backend was verified and no check failed. The file is rewritten as we go."""
    # CUDA does not survive a fork, and the stand-ins do not survive anything else.
    runner = Runner(given.seconds, "fork" if given.simulate else "spawn")
    machine = runner.run(parts.machine, parts_left=10)
    reduced = [precision for precision in given.precisions if precision != "fp32"]
    folders, unbuilt = reduced_bundles(given.model, reduced, runner.share(parts_left=8))
    models = {"fp32": given.model, **folders}
    systems = {
        f"{backend} {precision}": (plan, models[precision], backend)
        for precision in given.precisions
        for backend in given.backends
        if precision in models
    }
    checks: dict[str, Findings] = {}
    figures: dict[str, Findings] = {}
    sections = {"Bundles": unbuilt, "Checks against the CPU": checks, "Measurements": figures}

    def run(section: dict[str, Findings], jobs: dict[str, Callable[[], Steps]], later: int) -> None:
        """`later` is how many shares of the time to leave for what follows."""
        for done, (name, part) in enumerate(jobs.items()):
            print(f"running {name}", file=sys.stderr)
            section[name] = runner.run(part, parts_left=len(jobs) - done + later)
            text = render(f"GPU report for {given.model}", machine, sections, given.simulate)
            given.out.write_text(text, encoding="utf-8")

    verifications = {name: partial(parts.verify, *x) for name, x in systems.items()}
    run(checks, verifications, later=2)
    started = [name for name in systems if checks[name].values]
    measurements = {name: partial(parts.measure, *systems[name]) for name in started}
    baselines = {
        f"pytorch {precision}": partial(parts.baseline, plan, given.model, precision)
        for precision in given.precisions
        if precision != "int8"
    }
    run(figures, baselines | measurements, later=0)
    return bool(started) and not any(checks[x].failures or checks[x].stopped for x in started)


def main(words: Sequence[str] | None = None) -> int:
    given = arguments(words)
    given.out.touch()  # a path that cannot be written fails now
    with ExitStack() as stack:
        if given.simulate:
            plan = simulated_plan(given, stack)
        else:
            batches, torch_device = (64, 256, 1024, 4096), f"cuda:{given.device}"
            plan = parts.Plan(
                given.data,
                given.device,
                Gauge,
                torch_device,
                batches,
                1,
                requests=100,
                records=4096,
            )
        verified = write_report(given, plan)
    print(given.out.read_text(encoding="utf-8"))
    print(f"wrote {given.out}", file=sys.stderr)
    return 0 if verified else 1


if __name__ == "__main__":
    try:
        sys.exit(main())
    except (QgError, OSError) as error:
        sys.exit(f"error: {error}")
