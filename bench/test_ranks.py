"""What `trace --light` costs a job, and how long a verdict takes.

As a program, it times a DDP step. Each pair of ranks is forked anew, since the hook on
collectives stays in a process once it has been added.
"""

import json
import multiprocessing
import os
import subprocess
import sys
import time
from contextlib import nullcontext
from functools import partial
from statistics import median
from tempfile import TemporaryDirectory

from test_libtorch import recording, times_of, torch, training_step

from switchboard.tools.trace._job.records import Call, Record, as_json

RANKS, STEPS = 1024, 170  # of three calls, which fill a ledger


def test_light_training_step(benchmark, report):
    ways = nullcontext, partial(recording, light=True)
    (ratio,) = benchmark.pedantic(times_of, (training_step()[0], 30, ways, 301))
    report("Training step with --light", f"{ratio:.3f}×", "at most 1.01×", ratio <= 1.01)


def time_rank(rank, folder, way, times):
    with way():
        torch.distributed.init_process_group(
            "gloo", f"file://{folder}/store", rank=rank, world_size=2
        )
        layers = torch.nn.Linear(32, 32), torch.nn.ReLU(), torch.nn.Linear(32, 32)
        model = torch.nn.parallel.DistributedDataParallel(torch.nn.Sequential(*layers))
        optimizer, x, each = torch.optim.SGD(model.parameters(), lr=0), torch.ones(8, 32), []
        for _ in range(150):
            start = time.perf_counter_ns()
            optimizer.zero_grad()
            model(x).sum().backward()
            optimizer.step()
            each.append(time.perf_counter_ns() - start)
        times.put(median(each))
        time.sleep(0.05)  # for the other rank's last reads. Destroying a group can deadlock.


def time_job(way):
    context = multiprocessing.get_context("fork")
    times = context.SimpleQueue()
    with TemporaryDirectory() as folder:
        ranks = [context.Process(target=time_rank, args=(r, folder, way, times)) for r in (0, 1)]
        for each in ranks:
            each.start()
        for each in ranks:
            each.join()
            assert each.exitcode == 0
    return max(times.get(), times.get())


def test_light_ddp_step(benchmark, report):
    output = benchmark.pedantic(subprocess.check_output, ([sys.executable, __file__, "31"],))
    ratio = float(output.split()[-1])
    report("DDP step with --light", f"{ratio:.3f}×", "at most 1.02×", ratio <= 1.02)


def save_job(folder, late):
    """Ranks in groups of 8, of 128 and of all. Each machine of 8 writes a file."""
    for first in range(0, RANKS, 8):
        records = []
        for rank in range(first, first + 8):
            groups = {
                f"tensor {first}": tuple(range(first, first + 8)),
                f"data {rank % 8}": tuple(range(rank % 8, RANKS, 8)),
                "world": tuple(range(RANKS)),
            }
            delays = [late * 10**8 * is_held for is_held in (rank == 700, first == 696, True)]
            calls = [
                Call(name, step + 1, "all_reduce", None, True, "int8[4]", "", step * 10**9 + delay)
                for step in range(STEPS)
                for name, delay in zip(groups, delays, strict=True)
            ]
            if rank == 700 and not late:
                del calls[-3:]
            record = Record(
                rank, "running", rank + 1, f"node {first}", 10**12, RANKS, groups, calls
            )
            records.append(record)
        facts = {"format": 1, "lost": 0, "snapshot": True, "job": as_json(records)}
        header = {"ph": "M", "name": "switchboard_format", "args": facts}
        (folder / f"{first}.json").write_text(json.dumps({"traceEvents": [header]}))


def test_verdict_over_many_ranks(benchmark, report, tmp_path):
    def seconds(kind):
        save_job(tmp_path, kind == "late")
        command = sys.executable, "-m", "switchboard", "report", "--format", "json"
        start = time.perf_counter()
        verdict = json.loads(subprocess.check_output([*command, *tmp_path.iterdir()]))["verdict"]
        assert (verdict["kind"], verdict["ranks"]) == (kind, [700])
        return time.perf_counter() - start

    worst = benchmark.pedantic(lambda: max(map(seconds, ("missing", "late"))))
    report("A verdict over 1,024 ranks", f"{worst:.1f} s", "under 10 s", worst < 10)


if __name__ == "__main__":
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    torch.set_num_threads(1)
    torch.optim.SGD([torch.ones(1)])  # which imports much, once for all the forks
    light = partial(recording, light=True)
    print(median(time_job(light) / time_job(nullcontext) for _ in range(int(sys.argv[1]))))
