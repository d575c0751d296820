"""Reading a GPU's memory and load from outside, in the same way for every system."""

import statistics
import subprocess
from collections.abc import Callable
from typing import Any

from benchmarks.common import seconds
from qgkernels.search.cuda.device import Device


class Gauge:
    def __init__(self, index: int) -> None:
        self._device = Device(index)
        self._free_at_first = self._free_bytes()

    def megabytes(self) -> float:
        """Taken since the gauge was made, by any process."""
        return (self._free_at_first - self._free_bytes()) / 1e6

    def busy_percent(self, work: Callable[[], object]) -> float:
        """The median of the driver's samples of the time in which some kernel was running."""
        query = "--query-gpu=utilization.gpu", "--format=csv,noheader,nounits", "--loop-ms=100"
        command = ["nvidia-smi", f"--id={self._device.bus_id}", *query]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as sampler:
            try:
                work()
            finally:
                sampler.terminate()
            samples = sampler.communicate()[0].splitlines()
        return statistics.median(map(float, samples))

    def _free_bytes(self) -> int:
        with self._device.current():
            return self._device.free_bytes()


class SimulatedGauge(Gauge):
    """The pretend GPU is busy while the doubles run its work."""

    def __init__(self, machine: Any, index: int) -> None:
        super().__init__(index)
        self._machine = machine

    def busy_percent(self, work: Callable[[], object]) -> float:
        before = self._machine.busy_seconds
        elapsed = seconds(work)
        return float(100 * (self._machine.busy_seconds - before) / elapsed)
