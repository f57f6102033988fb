"""What `trace --light` costs a job, and how long a verdict takes.

As a program, it times a step of one rank or of two: `test_ranks.py RANKS SETS`. The hook on
collectives stays in a process once it has been added, so each way has processes of its own. They
take short turns, so that a change in the machine's speed hits all alike. A second plain job shows
how large a difference means nothing, and an idle RecordFunction callback what PyTorch adds itself.
"""

import json
import multiprocessing
import os
import random
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager, nullcontext
from functools import partial
from statistics import median, stdev
from tempfile import TemporaryDirectory

import pytest
from test_libtorch import recording, torch, training_step

import switchboard
from switchboard._native.sources.libtorch import hook
from switchboard.tools.trace._job.records import Call, Record, as_json

RANKS, STEPS = 1024, 170  # of three calls, which fill a ledger
TURNS, STEPS_IN_TURN = 40, 15


def distributed_step(rank, folder):
    torch.distributed.init_process_group("gloo", f"file://{folder}/store", rank=rank, world_size=2)
    layers = torch.nn.Linear(32, 32), torch.nn.ReLU(), torch.nn.Linear(32, 32)
    model = torch.nn.parallel.DistributedDataParallel(torch.nn.Sequential(*layers))
    optimizer, x = torch.optim.SGD(model.parameters(), lr=0), torch.ones(8, 32)

    def step():
        optimizer.zero_grad()
        model(x).sum().backward()
        optimizer.step()

    return step


def take_turns(way, make_step, pipe):
    """Answer each request with a step's median time, by the wall clock and by the processor's."""

    def timed():
        wall, processor = time.perf_counter_ns(), time.process_time_ns()
        step()
        return time.perf_counter_ns() - wall, time.process_time_ns() - processor

    with way():
        step = make_step()
        while pipe.recv():
            times = [timed() for _ in range(STEPS_IN_TURN)][3:]  # The first find the caches cold.
            pipe.send([median(each) for each in zip(*times, strict=True)])
    os._exit(0)  # Destroying a group can deadlock.


@contextmanager
def job(way, size):
    """Give a function that lets the job take a turn, and returns the times of its step."""

    def turn():
        for ours, _ in pipes:
            ours.send(True)
        walls, processors = zip(*(ours.recv() for ours, _ in pipes), strict=True)
        return max(walls), sum(processors)

    context = multiprocessing.get_context("fork")
    pipes, ranks = [context.Pipe() for _ in range(size)], []
    with TemporaryDirectory() as folder:
        for rank, (_, theirs) in enumerate(pipes):
            make = partial(distributed_step, rank, folder) if size > 1 else plain_step
            ranks.append(context.Process(target=take_turns, args=(way, make, theirs), daemon=True))
            ranks[-1].start(), theirs.close()
        turn(), turn()
        yield turn
        for (ours, _), process in zip(pipes, ranks, strict=True):
            ours.send(False), process.join()


def plain_step():
    return training_step()[0]


def idle_callback():
    switchboard.default().attach("libtorch")
    hook.listen(True, False, False)
    return nullcontext()


def time_set(size, chance):
    """Return each job's times over those of the plain one."""
    light = partial(recording, light=True)
    ways = {"plain": nullcontext, "light": light, "idle": idle_callback, "control": nullcontext}
    with ExitStack() as stack:
        jobs = {n: stack.enter_context(job(ways[n], size)) for n in chance.sample([*ways], 4)}
        rounds = [{n: jobs[n]() for n in chance.sample([*ways], 4)} for _ in range(TURNS)]
    return {
        f"{name} {clock}": median(each[name][at] / each["plain"][at] for each in rounds)
        for name in ("light", "idle", "control")
        for at, clock in enumerate(["wall", "processor"])
    }


@pytest.mark.parametrize(("name", "size", "sets"), [("Training step", 1, 31), ("DDP step", 2, 15)])
def test_light(benchmark, report, name, size, sets):
    command = sys.executable, __file__, str(size), str(sets)
    found = json.loads(benchmark.pedantic(subprocess.check_output, (command,)))
    (ratio, error), idle, control = (found[f"{each} wall"] for each in ("light", "idle", "control"))
    figure = f"{ratio:.3f}× ± {error:.3f}; idle callback {idle[0]:.3f}×, control {control[0]:.3f}×"
    report(f"{name} with --light", figure, ratio)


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
    report("A verdict over 1,024 ranks", f"{worst:.1f} s", worst)


if __name__ == "__main__":
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    torch.set_num_threads(1)
    torch.optim.SGD([torch.ones(1)])  # which imports much, once for all the forks
    chance = random.Random(1)
    sets = [time_set(int(sys.argv[1]), chance) for _ in range(int(sys.argv[2]))]
    columns = {name: [each[name] for each in sets] for name in sets[0]}
    # The standard error of a median is 1.25 times that of a mean.
    errors = {name: 1.25 * stdev(each) / len(sets) ** 0.5 for name, each in columns.items()}
    print(json.dumps({name: [median(columns[name]), errors[name]] for name in columns}))
