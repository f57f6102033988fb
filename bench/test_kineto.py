"""From a trace of torch.profiler to a report, beside only loading that trace."""

import contextlib
import gzip
import io
import json
import subprocess
import sys
from statistics import median

import pytest
from stopwatch import timed

from switchboard.cli import main

STEPS, OPERATORS = 10, 2_000  # Each operator of a step calls another, which launches a kernel.
KERNEL = "void at::native::elementwise_kernel<128, 4, %s>(int, std::array<char*, 3ul>)"
SHAPES = {"Concrete Inputs": ["", "", "1"], "Input type": ["float", "float", "Scalar"]}
SHAPES |= {"Input Strides": [[768, 1], [768, 1], []], "Input Dims": [[64, 768], [64, 768], []]}
LAUNCH = {"queued": 0, "device": 0, "context": 1, "stream": 7, "registers per thread": 32}
LAUNCH |= {"shared memory": 0, "blocks per SM": 4.272727, "grid": [564, 1, 1], "block": [128, 1, 1]}
PEAK = """
import sys
from switchboard.tools.trace import load
load(sys.argv[1])
print(next(line for line in open("/proc/self/status") if "VmHWM" in line).split()[1])
"""


def event(category, name, start, duration, arguments, place=(4000, 4000)):
    """Return it as Kineto lays it out."""
    return f"""
  {{
    "ph": "X", "cat": "{category}", "name": "{name}", "pid": {place[0]}, "tid": {place[1]},
    "ts": {1419247332972 + start}.313, "dur": {duration}.114,
    "args": {{
      {json.dumps(arguments)[1:-1]}
    }}
  }},"""


def arrow(phase, id, start):
    return f"""
  {{
    "ph": "{phase}", "id": {id}, "pid": 0, "tid": 7, "ts": {1419247332972 + start}.313,
    "cat": "ac2g", "name": "ac2g"
  }},"""


def events(steps):
    """The operators come first, and then the runtime's calls with their kernels."""
    for step in range(steps):
        start, duration = 50 * OPERATORS * step, 50 * OPERATORS - 1
        yield event("user_annotation", f"ProfilerStep#{step}", start, duration, {})
    for at in range(steps * OPERATORS):
        for depth in 0, 1:
            ids = {"External id": 2 * at + depth + 1, "Ev Idx": 2 * at + depth}
            start, name = 50 * at + 1 + 5 * depth, f"aten::op{at % 40}_{depth}"
            yield event("cpu_op", name, start, 40 - 10 * depth, ids | SHAPES)
    for at in range(steps * OPERATORS):
        ids = {"External id": 2 * at + 2, "correlation": at + 1_000_000}
        name = KERNEL % ", ".join([f"at::native::Functor{at % 40}<c10::BFloat16>"] * 6)
        yield event("kernel", name, 50 * at + 25, 10 + at % 37, ids | LAUNCH, (0, 7))
        yield arrow("f", at + 1, 50 * at + 25)
        yield event("cuda_runtime", "cudaLaunchKernel", 50 * at + 10, 12, ids | {"cbid": 211})
        yield arrow("s", at + 1, 50 * at + 10)


def write(path, steps):
    with gzip.open(path, "wt", 1) if path.suffix == ".gz" else path.open("w") as file:
        file.write('{"schemaVersion": 1, "distributedInfo": {"rank": 0},\n"traceEvents": [')
        file.writelines(events(steps))
        file.write('{"name": "Record Window End", "ph": "i", "pid": "", "tid": "", "ts": 1}]}')
    return path


def summarize(path):
    with contextlib.redirect_stdout(io.StringIO()) as out:
        main(["report", "--format", "json", str(path)])
    found = json.loads(out.getvalue())
    assert found["summary"]["steps"]["count"] == STEPS and found["devices"][0]["idle_us"]


def load_json(path):
    with (gzip.open if path.suffix == ".gz" else open)(path, "rb") as file:
        json.load(file)


@pytest.mark.parametrize("suffix", ["json", "json.gz"])
def test_beside_json_load(race, tmp_path, suffix):
    path = write(tmp_path / f"run.{suffix}", STEPS)
    peer = "json.load", timed(load_json, path)
    name = f"`report` on 120,000 events of torch.profiler, as .{suffix}"
    race(name, timed(summarize, path), peer, rounds=7, statistic=median)


@pytest.mark.filterwarnings("ignore:::hta")
def test_beside_holistic_trace_analysis(race, tmp_path):
    from hta.trace_analysis import TraceAnalysis

    def load():
        assert len(TraceAnalysis(trace_dir=str(tmp_path)).t.get_trace(0)) > 3 * STEPS * OPERATORS

    path = write(tmp_path / "run.json", STEPS)
    peer = "Holistic Trace Analysis, loading it", timed(load)
    name = "`report` on 120,000 events of torch.profiler"
    race(name, timed(summarize, path), peer, rounds=3, statistic=median)


def test_memory(report, tmp_path):
    def peak(steps):
        path = write(tmp_path / "run.json", steps)
        return int(subprocess.check_output([sys.executable, "-c", PEAK, path]))

    growth = peak(100) / peak(20)
    name = "Memory of `report` on a trace of torch.profiler that is five times as long"
    report(name, f"{growth:.2f}×", growth)
