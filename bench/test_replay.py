"""From a saved trace to a batched handler."""

import json
import subprocess
import sys
import time
from statistics import median

import pytest

from switchboard import Switchboard
from switchboard.cli import main
from switchboard.testing import Replay

SPANS = 500_000
PROGRAM = """
import nvtx, sys
for step in range(int(sys.argv[1])):
    nvtx.push_range("step", payload=step)
    nvtx.pop_range()
"""
PEAK = """
import re, sys, switchboard, switchboard.testing
replay = switchboard.testing.Replay(sys.argv[1], board := switchboard.Switchboard())
board.register("nvtx", "range", len, batch=True)
replay.play()
print(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
"""


def record(path, spans):
    command = [sys.executable, "-m", "switchboard", "trace", "-o", path, "--source", "nvtx", "--"]
    subprocess.run([*command, sys.executable, "-c", PROGRAM, str(spans)], check=True)
    return path


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    return record(tmp_path_factory.mktemp("replay") / "run.json", SPANS)


@pytest.mark.parametrize("suffix", ["json", "pftrace", "parquet"])
def test_to_a_batched_handler(race, report, recorded, suffix):
    path = recorded.with_name(f"copy.{suffix}")
    main(["convert", str(recorded), str(path)])

    def replay():
        start, sizes = time.perf_counter_ns(), []
        replay = Replay(path, board := Switchboard())
        board.register("nvtx", "range", lambda rows: sizes.append(len(rows)), batch=True)
        replay.play()
        elapsed = time.perf_counter_ns() - start
        assert sum(sizes) == 2 * SPANS
        return elapsed / sum(sizes)

    def load():
        start = time.perf_counter_ns()
        json.loads(recorded.read_bytes())
        return (time.perf_counter_ns() - start) / (2 * SPANS)

    peer = "json.load of the same trace", load
    race(f"An event from .{suffix} to a batched handler", replay, peer, rounds=5, statistic=median)


def test_memory_does_not_grow(report, tmp_path):
    paths = [record(tmp_path / f"{spans}.pftrace", spans) for spans in (SPANS, 4 * SPANS)]
    short, long = (int(subprocess.check_output([sys.executable, "-c", PEAK, p])) for p in paths)
    figure = f"{long / short:.2f}× of {short >> 10} MiB"
    report("Peak memory of a replay 4× as long", figure, long / short)
