"""The flight recorder: an event's cost, its bounds, and a snapshot's time."""

import json
import os
import subprocess
import sys
import time
from statistics import median

from test_native_to_python import Payload

import switchboard
from switchboard.tools.trace import record

EMITTER = """
import os, re, sys, time, switchboard
def sizes():
    resident = int(re.search(r"VmRSS:\\s*(\\d+)", open("/proc/self/status").read())[1]) << 10
    return resident, sum(each.stat().st_blocks * 512 for each in os.scandir(folder))
folder = os.environ["SWITCHBOARD_RUNS"] + "/0"
emit = switchboard.default().add_domain("python", ["call"])["call"].emit
for line in sys.stdin:
    for _ in range(int(line)):
        emit()
    print(*sizes(), flush=True)
os._exit(0)
"""
LAP = 64 * 2**20 // 32  # events without a payload


def test_native_event(race, natives, tmp_path):
    """Each has a recording of its own, and the one core."""
    board = switchboard.default()
    loops = {}
    for name in ("ring", "journal"):
        board.add_domain(name, ["call"], layouts={"call": Payload})
        loops[name] = natives.loop("emit", natives.find(board, name, "call"), count=50_000)
    cores = os.sched_getaffinity(0)
    with (
        record(None, sources=["nvtx"], events=["ring"], ring="64M"),
        record(tmp_path / "run.pftrace", sources=["nvtx"], events=["journal"]),
    ):
        time.sleep(2)  # the collectors are starting up
        for _ in range(40):
            loops["ring"]()
        os.sched_setaffinity(0, [min(cores)])
        peer = "into a journal", loops["journal"]
        race("Event into a ring", loops["ring"], peer, rounds=60, statistic=median)
        os.sched_setaffinity(0, cores)


def start(*options):
    command = [sys.executable, "-m", "switchboard", "trace", "--events", "python", *options]
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    return subprocess.Popen([*command, "--", sys.executable, "-c", EMITTER], text=True, **pipes)


def emit(command, count):
    print(count, file=command.stdin, flush=True)
    return list(map(int, command.stdout.readline().split()))


def test_a_hundred_million_events(benchmark, report):
    command = start("--ring", "64M")
    before, after = emit(command, LAP), benchmark.pedantic(emit, (command, 10**8))
    command.communicate()
    memory, disk = ((b - a) >> 10 for a, b in zip(before, after, strict=True))
    figure = f"memory {memory:+} KiB, disk {disk:+} KiB"
    report("100 M events after a ring's first lap", figure, max(memory, disk))


def test_snapshot(race, tmp_path):
    ring, path = start("--ring", "64M"), tmp_path / "run.pftrace"
    emit(ring, 2 * LAP)

    def run(*arguments):
        return subprocess.check_output([sys.executable, "-m", "switchboard", *map(str, arguments)])

    def snapshot():
        began = time.perf_counter_ns()
        run("snapshot", ring.pid, "-o", path)
        return time.perf_counter_ns() - began

    def ending():
        emit(plain := start("-o", path), held)
        time.sleep(0.5)
        began = time.perf_counter_ns()
        plain.communicate()
        return time.perf_counter_ns() - began

    snapshot()
    held = json.loads(run("report", "--format", "json", path))["rows"][0]["count"]
    peer = "ending a plain trace", ending
    race("Snapshot of a full 64 MiB ring", snapshot, peer, rounds=7, statistic=median)
    ring.communicate()
