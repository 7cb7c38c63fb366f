"""Time whole processes and calls, and print one row for each comparison."""

import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import psutil

HERE = Path(__file__).parent


@dataclass(frozen=True)
class Cost:
    seconds: float
    gigabytes: float | None = None

    def __str__(self):
        memory = f", {self.gigabytes:.1f} GB" if (self.gigabytes or 0) > 0.05 else ""
        return f"{self.seconds:.3g} s{memory}"


def process(*command):
    """Wall time and peak resident memory of one process, from start to exit."""
    start, peak = time.perf_counter(), 0
    child = psutil.Popen(list(map(str, command)), stdout=subprocess.DEVNULL)
    while child.poll() is None:
        peak = max(peak, child.memory_info().rss)
        time.sleep(0.01)
    if child.returncode:
        raise SystemExit(f"failed: {command}")
    return Cost(time.perf_counter() - start, peak / 1e9)


def product(*arguments):
    return process(sys.executable, "-m", "crimescape", *arguments)


def peer(script, *arguments):
    return process(sys.executable, HERE / "peers" / script, *arguments)


def call(function):
    start = time.perf_counter()
    function()
    return Cost(time.perf_counter() - start)


def median(measure, runs=3):
    return sorted((measure() for _ in range(runs)), key=lambda cost: cost.seconds)[runs // 2]


def row(job, ours, peer_name="", theirs=None):
    against = (
        f"{peer_name} | {theirs} | {theirs.seconds / ours.seconds:.1f}x" if theirs else " | | "
    )
    print(f"| {job} | {ours} | {against} |", flush=True)
