"""What sampling its stacks from outside costs a program."""

import subprocess
import sys
import threading
from statistics import median

import pytest

from switchboard.tools.trace._sampler import Sampler, read_samples

pytest.importorskip("torch")

# It times a second or so of training for each line of its input.
_PROGRAM = """
import sys, time, torch
torch.set_num_threads(int(sys.argv[1]) or torch.get_num_threads())
model, x = torch.nn.TransformerEncoderLayer(128, 4, 512), torch.ones(64, 8, 128)
for _ in sys.stdin:
    start = time.perf_counter()
    for _ in range(50):
        model(x).sum().backward()
    print(time.perf_counter() - start, flush=True)
"""


@pytest.mark.parametrize("threads", [1, 0], ids=["one core", "all cores"])
def test_time_added(benchmark, report, tmp_path, threads):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", _PROGRAM, str(threads)], **pipes) as child:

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
        ratio = benchmark.pedantic(lambda: median(sampled() / timed() for _ in range(15)))
    assert read_samples(str(tmp_path)).samples
    name = f"Training on {'one core' if threads else 'all cores'}, with its stacks sampled"
    report(name, f"{ratio:.3f}× as long", ratio)
