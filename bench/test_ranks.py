"""What `trace --light` costs a job, and how long a verdict takes.

As a program, it times a step of one rank or of two: `test_ranks.py RANKS ROUNDS`. Two processes
that run the same step differ by several percent, so the ways take short turns in one job. A second
plain way shows how large a difference means nothing, and an idle RecordFunction callback shows
what PyTorch adds itself.
"""

import json
import os
import random
import subprocess
import sys
import time
from contextlib import contextmanager, nullcontext
from itertools import product
from statistics import median
from tempfile import TemporaryDirectory

import pytest
from test_libtorch import recording, torch, training_step

import switchboard
from switchboard._native.sources.libtorch import collectives, hook
from switchboard.tools.trace._job.records import CollectiveCall, ProcessRecord, as_json

RANKS, STEPS = 1024, 170  # of three calls, which fill a ledger
STEPS_IN_TURN = 12
LIBRARIES = []  # the one that has our kernels, while they are in place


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


@contextmanager
def plain():
    """A program never loses the kernels on c10d's operators, but the plain way must lack them."""
    with switchboard.default().suspended():
        LIBRARIES.pop().reset()
        yield


@contextmanager
def idle_callback():
    with plain():
        assert not switchboard.default().domain("libtorch.range")["range"].active
        hook.listen(True, False, False)
        yield


def time_ways(step, rounds):
    """Return each way's time over the plain way's, and its standard error, by two clocks."""

    def timed():
        wall, processor = time.perf_counter_ns(), time.process_time_ns()
        step()
        return time.perf_counter_ns() - wall, time.process_time_ns() - processor

    def turn(way):
        with way():
            times = [timed() for _ in range(STEPS_IN_TURN)][3:]  # The first pay for the change.
        return [median(each) for each in zip(*times, strict=True)]

    ways = {"plain": plain, "light": nullcontext, "idle": idle_callback, "control": plain}
    chance, found = random.Random(1), {}
    turns = [{n: turn(ways[n]) for n in chance.sample([*ways], 4)} for _ in range(rounds)]
    for name, (at, clock) in product(list(ways)[1:], enumerate(["wall", "processor"])):
        ratios = sorted(each[name][at] / each["plain"][at] for each in turns)
        reach = round(rounds**0.5 / 2)  # So many places from a median lies its standard error.
        error = (ratios[rounds // 2 + reach] - ratios[rounds // 2 - reach]) / 2
        found[f"{name} {clock}"] = median(ratios), error
    return found


def main(size, rounds):
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    torch.set_num_threads(1)
    make_library = torch._C._dispatch_library

    def keep_library(*arguments):
        library = make_library(*arguments)
        if arguments[:3] == ("IMPL", "c10d", "BackendSelect"):
            LIBRARIES.append(library)
        return library

    torch._C._dispatch_library, collectives.is_installed = keep_library, lambda: bool(LIBRARIES)
    with TemporaryDirectory() as folder:
        rank = int(size > 1 and os.fork() == 0)
        with recording(light=True):
            step = distributed_step(rank, folder) if size > 1 else training_step()[0]
            found = time_ways(step, rounds)
        if rank:
            time.sleep(0.1)  # for the other rank's last reads
            os._exit(0)
    print(json.dumps(found), flush=True)
    os._exit(0)  # Destroying a group can deadlock.


@pytest.mark.parametrize(
    ("name", "size", "rounds"), [("Training step", 1, 600), ("DDP step", 2, 600)]
)
def test_light(benchmark, report, name, size, rounds):
    command = sys.executable, __file__, str(size), str(rounds)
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
                CollectiveCall(
                    name, step + 1, "all_reduce", None, True, "int8[4]", "", step * 10**9 + delay
                )
                for step in range(STEPS)
                for name, delay in zip(groups, delays, strict=True)
            ]
            if rank == 700 and not late:
                del calls[-3:]
            record = ProcessRecord(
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
    main(*map(int, sys.argv[1:]))
