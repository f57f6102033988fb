"""What the tracer adds to a program: before its first line, and to a real model's whole run."""

import subprocess
import sys
import time
from pathlib import Path
from statistics import median

TRACE = sys.executable, "-m", "switchboard", "trace"
GENERATE = Path(__file__).parents[1] / "tests/support/programs/generate.py"


def test_first_line(race, tmp_path):
    (program := tmp_path / "first.py").write_text("import time; print(time.monotonic_ns())")

    def delay(*command):
        start = time.monotonic_ns()
        return int(subprocess.run([*command, program], capture_output=True).stdout) - start

    peer = "plain Python", lambda: delay(sys.executable)
    race("`trace`, to the first line", lambda: delay(*TRACE), peer, rounds=41, statistic=median)


def test_model_under_the_torch_source(race):
    def whole_run(*command):
        start = time.perf_counter_ns()
        subprocess.run([*command, GENERATE], check=True, capture_output=True)
        return time.perf_counter_ns() - start

    peer = "the plain program", lambda: whole_run(sys.executable)
    path = "A `transformers` program under `trace --source torch`"
    race(path, lambda: whole_run(*TRACE, "--source", "torch"), peer, rounds=3, statistic=median)
