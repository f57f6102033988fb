"""Run a seeded job of gloo ranks, with one planted fault or none: `gloo_job.py SHAPE FAULT SEED`.

The ranks are forked, so that PyTorch is imported once. `plan` says what to expect.
"""

import json
import multiprocessing
import os
import random
import signal
import sys
import time
from pathlib import Path

SIZE, STEPS = 3, 8


def plan(seed):
    """Return the rank that has the fault, and the step at which it begins."""
    chance = random.Random(seed)
    return chance.randrange(SIZE), chance.randrange(2, STEPS - 1)


def culprits(fault, seed):
    victim = plan(seed)[0]
    return {"none": [], "deadlock": sorted([victim, (victim + 1) % SIZE])}.get(fault, [victim])


def overlapping_groups(rank, seed):
    pairs = [[0, 1], [1, 2], [0, 2]]
    groups = [dist.new_group(pair) for pair in pairs]
    chance = random.Random(seed)

    def step():
        for at in chance.sample(range(3), 2):
            is_broadcast = chance.random() < 0.3
            if rank in pairs[at] and is_broadcast:
                dist.broadcast(torch.ones(4), pairs[at][1], group=groups[at])
            elif rank in pairs[at]:
                dist.all_reduce(torch.ones(4), group=groups[at])

    return step


def pipeline(rank, seed):
    def step():
        data = torch.ones(4)
        for source, target in (rank - 1, rank + 1), (rank + 1, rank - 1):
            if 0 <= source < SIZE:
                dist.recv(data, source)
            if 0 <= target < SIZE:
                dist.send(data, target)

    return step


def training(wrap):
    def make(rank, seed):
        model = wrap(torch.nn.Sequential(torch.nn.Linear(6, 6), torch.nn.Linear(6, 6)))
        return lambda: model(torch.ones(2, 6)).sum().backward()

    return make


def sharded(model):
    mesh = torch.distributed.device_mesh.init_device_mesh("cpu", (SIZE,))
    for each in (*model, model):
        torch.distributed.fsdp.fully_shard(each, mesh=mesh)
    return model


SHAPES = {
    "groups": overlapping_groups,
    "pipeline": pipeline,
    "ddp": training(lambda model: torch.nn.parallel.DistributedDataParallel(model)),
    "fsdp": training(sharded),
    "returns-at-once": overlapping_groups,
}


def upload_metrics():
    Path("planted").touch()
    libc.pause()  # holds the GIL


def plant(fault, rank, victim, is_due, pair):
    if fault == "late" and rank == victim:
        time.sleep(0.15)
    elif fault == "missing" and is_due and rank == victim:
        upload_metrics()
    elif fault == "stopped" and is_due and rank == victim:
        Path("planted").touch()
        os.kill(os.getpid(), signal.SIGSTOP)
    elif fault == "died" and is_due and rank == victim:
        os.kill(os.getpid(), signal.SIGKILL)
    elif fault == "mismatch" and is_due:
        Path("planted").touch()
        dist.all_reduce(torch.ones(4, dtype=torch.int32 if rank == victim else torch.float32))
    elif fault == "deadlock" and is_due and rank in (victim, (victim + 1) % SIZE):
        Path("planted").touch()
        dist.barrier(group=pair[rank == victim])


def pause(rank, victim, store, began):
    """Keep the others waiting far longer than anyone has so far, however busy the machine is."""
    store.set(f"arrived {rank}", "")
    if rank == victim:
        store.wait([f"arrived {each}" for each in range(SIZE)])
        time.sleep(0.6 + 4 * (time.monotonic() - began))


def work(rank, shape, fault, seed):
    began = time.monotonic()
    store, (victim, due) = dist.FileStore("store", SIZE), plan(seed)
    backend = "fake" if shape == "returns-at-once" else "gloo"
    dist.init_process_group(backend, store=store, rank=rank, world_size=SIZE)
    ranks = sorted([victim, (victim + 1) % SIZE])
    pair = [dist.new_group(ranks) for _ in range(2)] if fault == "deadlock" else None
    step = SHAPES[shape](rank, seed)
    try:
        for number in range(STEPS):
            plant(fault, rank, victim, number == due, pair)
            step()
    finally:  # A killed process closes its sockets before it has ended, so others could end first.
        while fault == "died" and not Path("ended").exists():
            time.sleep(0.01)
    if fault == "pause":
        pause(rank, victim, store, began)
    dist.barrier()
    if backend == "fake" and fault == "missing":
        signal.pause()  # as in a wait for the device
    dump = torch._C._distributed_c10d._dump_fr_trace_json()
    Path(f"recorder_{rank}.json").write_text(json.dumps(json.loads(dump)))
    store.set(f"done {rank}", "")  # Destroying the group instead can deadlock in PyTorch.
    store.wait([f"done {each}" for each in range(SIZE)])


if __name__ == "__main__":
    import ctypes

    os.environ |= {"GLOO_SOCKET_IFNAME": "lo", "OMP_NUM_THREADS": "1"}
    import torch
    import torch.distributed as dist

    libc, (shape, fault, seed) = ctypes.PyDLL(None), sys.argv[1:]
    if shape == "fsdp":
        import torch.distributed.fsdp
    if shape in ("ddp", "fsdp"):
        import torch._dynamo
    if shape == "returns-at-once":
        import torch.testing._internal.distributed.fake_pg
    start = multiprocessing.get_context("fork").Process
    processes = [start(target=work, args=(r, shape, fault, int(seed))) for r in range(SIZE)]
    for process in processes:
        process.start()
    if fault == "died":
        processes[plan(int(seed))[0]].join()
        Path("ended").touch()
