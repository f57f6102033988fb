"""What a trace and a snapshot say of a PyTorch program on a real GPU."""

import textwrap

import pytest

PRELUDE = """
    import json, os, pathlib, sys
    from support import wait_until
    from support.cli import Cli
    from support.cuda import skip
    from support.stuck import alarms_of
    cli = Cli(pathlib.Path.cwd())
    def report(*arguments):
        return json.loads(cli("report", "--format=json", *arguments).out)
"""
# One GPU can hold both ranks only if NCCL allows it.
RANKS = """
    import torch, torch.distributed as dist
    rank = int(os.fork() == 0)
    if torch.cuda.device_count() < 2:
        os.environ["NCCL_MULTI_RANK_GPU_ENABLE"] = "1"
    torch.cuda.set_device(rank % torch.cuda.device_count())
    x = torch.ones(1 << 20, device="cuda")
    try:
        dist.init_process_group("nccl", f"file://{os.getcwd()}/store", rank=rank, world_size=2)
        dist.all_reduce(x), torch.cuda.synchronize()
    except RuntimeError:
        rank or os.wait()
        os._exit(rank or print("refused", flush=True) or 0)
"""


@pytest.fixture
def check(on_gpu, tmp_path):
    """Run a script that traces `app.py`."""

    def check(program, script):
        (tmp_path / "app.py").write_text("import os, sys, time\n" + textwrap.dedent(program))
        on_gpu(PRELUDE + script)

    return check


def test_a_snapshot_names_the_stuck_kernel(check):
    program = """
    import torch
    x = torch.ones(8, device="cuda").add_(1)
    torch.cuda._sleep(10**11)
    print(os.getpid(), flush=True)
    x.add_(1).cpu()
    """
    script = """
    with alarms_of(cli, "--ring", "4M", "--stacks", "app.py") as alarms:
        pid = int(alarms.command.stdout.readline())
        wait_until(lambda: "has not finished is" in cli("snapshot", pid, "-o", "now.json").out)
    (stuck,) = [call for call in report("now.json")["calls"] if call["domain"] == "device.stall"]
    assert "spin_kernel" in stuck["name"] and stuck["line"].endswith("app.py:5"), stuck
    assert len(cli.events("now.json", cat="device.completed")) == 2
    """
    check(program, script)


def test_the_programs_own_profiler_works_twice_and_the_trace_comes_back(check):
    """CUDA starts beside another thread, in a query that makes no context."""
    program = """
    import threading, torch
    threading.Thread(target=threading.Event().wait, daemon=True).start()
    assert torch.cuda.is_available()
    def sleep():
        began = time.perf_counter()
        torch.cuda._sleep(10**8), torch.cuda.synchronize()
        return (time.perf_counter() - began) * 1e6
    sleep(), print(sleep())
    for _ in range(2):
        with torch.profiler.profile() as profile:
            wall = sleep()
        (theirs,) = [event for event in profile.events() if "spin_kernel" in event.name]
        assert 0.2 * wall < theirs.time_range.elapsed_us() < wall
        sleep()
    """
    script = """
    done = cli("trace", "-o", "run.json", "app.py")
    assert "own torch.profiler had CUPTI" in done.err and "first calls" not in done.err, done.err
    ours = [event["dur"] / float(done.out) for event in cli.events(cat="device.completed")]
    assert len(ours) == 4 and all(0.5 < each < 1.5 for each in ours), ours
    """
    check(program, script)


def test_graphs_backward_passes_and_streams_are_credited_rightly(check):
    program = """
    import torch
    model = torch.nn.Sequential(torch.nn.Linear(64, 64), torch.nn.Sigmoid()).cuda()
    x, graph = torch.ones(64, 64, device="cuda"), torch.cuda.CUDAGraph()
    for _ in range(50):
        with torch.profiler.record_function("train"):
            model(x).sum().backward()
    with torch.no_grad(), torch.cuda.graph(graph):
        model(x)
    with torch.profiler.record_function("replay"):
        graph.replay(), graph.replay()
    torch.cuda.synchronize()
    """
    script = """
    cli("trace", "--modules", "--stacks", "-o", "run.json", "app.py")
    work = cli.events(cat="device.completed")
    replayed = [e["args"] for e in work if e["args"].get("operator") == "aten::sigmoid"][-2:]
    assert [(e["range"], e["module"], e["line"][-9:]) for e in replayed] == [
        ("replay", "1", "app.py:10")
    ] * 2, replayed
    backward = [e for e in work if e["args"].get("operator") == "aten::sigmoid_backward"]
    assert [e["args"].get("range") for e in backward] == ["train"] * 50
    assert len({e["tid"] for e in work if e["args"].get("range") == "train"}) == 1
    assert report("run.json")["never_freed"] == []
    """
    check(program, script)


def test_busy_and_idle_time_are_what_was_planted(check):
    program = """
    import torch
    def work():
        start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
        start.record(), torch.cuda._sleep(10**8), end.record(), end.synchronize()
        return start.elapsed_time(end) * 1000
    print(4 * min(work() for pause in (0, 0.2, 0.2, 0.2) if not time.sleep(pause)))
    """
    script = """
    busy_us = float(cli("trace", "-o", "run.json", "app.py").out)
    (device,) = report("run.json")["devices"]
    print(device["busy_us"], "of", busy_us, "busy, and", device["idle_us"], "idle")
    assert 0.8 < device["busy_us"] / busy_us < 1.2 and device["idle_us"] > 0.6e6
    assert device["exposed_communication_us"] == 0
    """
    check(program, script)


def test_under_nccl_a_wait_is_exposed_and_a_stuck_device_is_the_verdict(check):
    program = """
    time.sleep(rank)
    dist.all_reduce(x), torch.cuda.synchronize(), dist.barrier()
    rank and torch.cuda._sleep(10**11)
    dist.all_reduce(x)
    rank or print(os.getpid(), flush=True)
    torch.cuda.synchronize()
    """
    script = """
    def is_named():
        cli("snapshot", pid, "-o", "now-{rank}.json")
        return "1's device has not" in report("now-0.json", "now-1.json")["verdict"]["text"]
    with alarms_of(cli, "--ring", "4M", "app.py") as alarms:
        pid = alarms.command.stdout.readline().strip()
        pid != "refused" or skip("needs two devices, or an NCCL that lets ranks share one")
        wait_until(is_named, 30)
    assert report("now-0.json", "now-1.json")["verdict"]["ranks"] == [1]
    assert report("now-0.json")["devices"][0]["exposed_communication_us"] > 0.8e6
    """
    check(RANKS + program, script)
