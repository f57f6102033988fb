"""The tracer: its cost to the emitter, and ten million events. test_trace_files.py has the rest."""

import math
import re
import subprocess
import sys
import time
from pathlib import Path
from statistics import median

import viztracer
from test_native_to_python import Payload
from test_python_emit import timer

import switchboard
from switchboard.tools.trace import record


def test_native_event(race, natives, tmp_path):
    board = switchboard.default()
    board.add_domain("native", ["call"], layouts={"call": Payload})
    ours = natives.loop("emit", natives.find(board, "native", "call"), count=50_000)
    peer = "clock_gettime", natives.loop("read_clock")
    with record(tmp_path / "run.json", sources=["nvtx"], events=["native"]):
        time.sleep(2)  # the collector is starting up, on the other core
        race("Recorded event", ours, peer, rounds=60, statistic=median)


def test_python_span(race, tmp_path):
    call = switchboard.default().add_domain("python", ["call"])["call"]
    tracer = viztracer.VizTracer(verbose=0, log_sparse=True)
    theirs = timer("with tracer.log_event('call'): pass", 1000, tracer=tracer)

    def peer():
        tracer.start()
        elapsed = theirs()
        tracer.stop()
        return elapsed

    ours = timer("with call.span(): pass", call=call)
    with record(tmp_path / "run.json", sources=["nvtx"], events=["python"]):
        race("Recorded Python span", ours, ("viztracer log_event", peer), rounds=40)
    assert tracer.parse() >= 1000


# Not ru_maxrss, which a process inherits from the one that started it.
PEAK = """
import re, sys
peak = lambda: int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
"""
PROGRAM = f"""{PEAK}
import switchboard
call = switchboard.default().add_domain("python", ["call"])["call"]
before = peak()
for _ in range(int(sys.argv[1]) // 2):
    with call.span():
        pass
print(peak() - before)
"""


def command(*arguments):
    """Return its output, its seconds, and its peak memory, which is read while it runs."""
    words, start, peak = [sys.executable, "-m", "switchboard", *arguments], time.perf_counter(), 0
    with subprocess.Popen(words, stdout=subprocess.PIPE, text=True) as process:
        while process.poll() is None:
            found = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())
            peak = int(found[1]) if found else peak
            time.sleep(0.005)
        assert process.returncode == 0
        return process.stdout.read(), time.perf_counter() - start, peak


def test_ten_million_events(benchmark, report, tmp_path):
    (program := tmp_path / "app.py").write_text(PROGRAM)
    path = tmp_path / "run.json"

    def run(events):
        options = "-o", path, "--source", "nvtx", "--events", "python"
        return command("trace", *options, program, str(events)), command(
            "report", "--format", "csv", path
        )

    small, large = run(1_000_000), benchmark.pedantic(run, (10_000_000,))
    path.unlink()
    lost = 10_000_000 - 2 * int(large[1][0].splitlines()[1].split(",")[3])
    growth = int(large[0][0]) / 1024
    figure = f"{lost} lost, +{growth:.0f} MiB"
    report("Tracing 10 M events", figure, math.inf if lost else growth)
    for name, (_, short, little), (_, long, much) in zip(
        ("trace", "report"), small, large, strict=True
    ):
        figure = f"{long:.0f} s, {long / short:.1f}×; {much >> 10} MiB, {much / little:.2f}×"
        growth = max(long / short / 10, much / little)  # of an event's time, or of the memory
        report(f"`{name}`, 10 M events beside 1 M", figure, growth)
