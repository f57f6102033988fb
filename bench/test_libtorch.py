"""Recording PyTorch's operators, beside `torch.profiler`."""

import json
import subprocess
import sys
import time
from contextlib import contextmanager, nullcontext
from functools import partial
from statistics import median
from tempfile import TemporaryDirectory

import pytest
from test_trace import PEAK

import switchboard
from switchboard.tools.trace._record.recording import Recording
from switchboard.tools.trace._record.settings import Settings

torch = pytest.importorskip("torch")

# Our option, and theirs.
DETAILS = {"": {}, "shapes": {"record_shapes": True}, "stacks": {"with_stack": True}}


def tiny_operator():
    x = torch.ones(4)
    return lambda: x + x, 20_000


def training_step():
    layers = [torch.nn.Linear(32, 32), torch.nn.ReLU(), torch.nn.Linear(32, 32)]
    model, x = torch.nn.Sequential(*layers), torch.ones(8, 32)
    optimizer = torch.optim.SGD(model.parameters(), lr=0)

    def step():
        optimizer.zero_grad()
        model(x).sum().backward()
        optimizer.step()

    return step, 200


@contextmanager
def recording(**options):
    """As `record`, but with no process that writes the file, which would take the other core."""
    settings, board = Settings(**options), switchboard.default()
    board.attach("libtorch")
    with TemporaryDirectory() as folder:
        recording = Recording(board.subscriber("trace"), folder, settings, lambda message: None)
        if settings.standby:  # as it is after a request
            recording.turn_on(None, 0, 1), recording.turn_off()
        yield
        recording.stop()


@contextmanager
def listening(handler):
    """What PyTorch and the board cost before anything is recorded."""
    switchboard.default().attach("libtorch")
    with switchboard.default().register("libtorch.op", switchboard.ALL, handler):
        yield


def profiling(**options):
    return torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU], **options)


def times_of(work, count, ways, rounds):
    """For each way, its times over the first way's in the same round."""
    torch.set_num_threads(1)

    def time_in(way):
        with way():
            for _ in range(count // 5):
                work()
            start = time.perf_counter_ns()
            for _ in range(count):
                work()
            return time.perf_counter_ns() - start

    times = [list(map(time_in, ways)) for _ in range(rounds)]
    return [median(each[way] / each[0] for each in times) for way in range(1, len(ways))]


@pytest.mark.parametrize("detail", DETAILS)
@pytest.mark.parametrize("case", [tiny_operator, training_step])
def test_time_added(benchmark, report, case, detail):
    ours = partial(recording, **{detail: True} if detail else {})
    ways = nullcontext, ours, partial(profiling, **DETAILS[detail])
    ours, theirs = benchmark.pedantic(times_of, (*case(), ways, 21))
    share = (ours - 1) / (theirs - 1)
    name = ", ".join(filter(None, [case.__name__.replace("_", " "), detail]))
    figure = f"{share:.2f} of what torch.profiler adds: {ours:.2f}× beside {theirs:.2f}×"
    report(f"Recorded {name}", figure, share)


@pytest.mark.parametrize("case", [tiny_operator, training_step])
def test_empty_handler(benchmark, report, natives, case):
    ways = nullcontext, partial(listening, switchboard.CHandler(natives.loops.nothing))
    (ratio,) = benchmark.pedantic(times_of, (*case(), ways, 21))
    report(f"Empty C handler, {case.__name__.replace('_', ' ')}", f"{ratio:.2f}×", ratio)


def test_standby(benchmark, report):
    ways = nullcontext, partial(recording, standby=True)
    (ratio,) = benchmark.pedantic(times_of, (training_step()[0], 30, ways, 301))
    report("Training step on standby", f"{ratio:.3f}×", ratio)


OPERATORS = f"""{PEAK}
import contextlib, json, os, time, torch
x, count, way = torch.ones(4), int(sys.argv[1]), sys.argv[2]
x + x
before = peak()
with torch.profiler.profile() if way == "theirs" else contextlib.nullcontext() as profile:
    for _ in range(count):
        x + x
    end = time.monotonic()
if way == "theirs":
    profile.key_averages().table()
print(json.dumps([end, time.monotonic(), peak() - before]), flush=True)
os._exit(0)  # PyTorch's own exit takes longer than the table
"""


def run_operators(count, way):
    """The seconds from the last operator to the table, and the KiB by which the program grew."""
    trace = [sys.executable, "-m", "switchboard", "trace", "--"] * (way == "ours")
    command = [*trace, sys.executable, "-c", OPERATORS, str(count), way]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    end, table, growth = json.loads(done.stdout)
    assert way == "theirs" or f" {count + 1} " in done.stderr
    return (time.monotonic() if way == "ours" else table) - end, growth


def test_time_to_the_table(race):
    ours, theirs = (lambda w=way: run_operators(100_000, w)[0] * 1e9 for way in ("ours", "theirs"))
    peer = "key_averages().table()", theirs
    race("From 100,000 operators to the table", ours, peer, rounds=3, statistic=median)


def test_memory(benchmark, report):
    growth = benchmark.pedantic(run_operators, (1_000_000, "ours"))[1] / 1024
    report("A million recorded operators", f"+{growth:.0f} MiB", growth)
