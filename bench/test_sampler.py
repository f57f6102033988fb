"""What sampling its stacks from outside costs a program."""

import subprocess
import sys
import threading
from statistics import median

import pytest

from switchboard.tools.trace._sampler import Sampler, read_samples

pytest.importorskip("torch")

# For each line of its input it times some steps of training, with a stall after each.
_PROGRAM = """
import sys, time, torch
torch.set_num_threads(int(sys.argv[1]) or torch.get_num_threads())
model, x = torch.nn.TransformerEncoderLayer(128, 4, 512), torch.ones(64, 8, 128)
for _ in sys.stdin:
    start = time.perf_counter()
    for _ in range(int(sys.argv[3])):
        model(x).sum().backward()
        time.sleep(float(sys.argv[2]))
    print(time.perf_counter() - start, flush=True)
"""


# The threads, the seconds of a stall, and the steps. A program that is always busy is read seldom.
CASES = {
    "on one core": ("1", "0", "30"),
    "on all cores": ("0", "0", "250"),
    "on all cores between stalls": ("0", "0.03", "15"),
}


@pytest.mark.parametrize("case", CASES)
def test_time_added(benchmark, report, tmp_path, case):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", _PROGRAM, *CASES[case]], **pipes) as child:

        def timed():
            print(file=child.stdin, flush=True)
            return float(child.stdout.readline())

        def sampled():
            sampler, ended = Sampler(str(tmp_path), (), lambda: {child.pid: ""}), threading.Event()
            thread = threading.Thread(target=sampler.run, args=[ended.wait])
            thread.start()
            seconds = timed()
            ended.set()
            thread.join()
            return seconds

        timed()
        ratio = benchmark.pedantic(
            lambda: median(sampled() / timed() for _ in range(7 if case == "on all cores" else 25))
        )
    assert read_samples(str(tmp_path)).samples
    report(f"Training {case}, with its stacks sampled", f"{ratio:.3f}× as long", ratio)
