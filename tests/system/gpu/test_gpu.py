"""The source on a real GPU, with PyTorch, Triton and CUDA C."""

import pytest

PRELUDE = """
    import ctypes, os, sys, threading, time, pytest, torch, switchboard
    from support import wait_until
    from switchboard import ALL, Site
    board, seen = switchboard.default(), []
    source = board.attach("cuda")
    x = torch.ones(1024, device="cuda")
    def exits():
        assert board.flush(60)
        events, seen[:] = [event for event in seen if event.site is not Site.ENTER], []
        return events
"""


def test_a_cuda_c_programs_operations(on_gpu, program):
    script = """
    program = ctypes.CDLL(sys.argv[1])
    assert program.run() == 0
    board.register("device", ["alloc", "copy", "launch", "sync", "free"], seen.append)
    assert program.run() == 0
    events = exits()
    assert [e.name for e in events] == ["alloc", "copy", *["launch"] * 3, "sync", "copy", "free"]
    assert {e.data.bytes for e in events if e.name in ("alloc", "copy", "free")} == {512}
    launches = {(e.data.kernel, e.data.grid, e.data.block) for e in events if e.name == "launch"}
    assert launches == {("scale(float*, int)", (4, 1, 1), (32, 1, 1))}
    """
    on_gpu(PRELUDE + script, program)


def test_a_training_steps_calls_pair_up_and_each_launch_is_there_once(on_gpu):
    script = """
    layer = torch.nn.TransformerEncoderLayer(256, 4).cuda()
    for domain in ("cuda.driver", "cuda.runtime", "cuda.resource", "cuda.sync", "device"):
        board.register(domain, ALL, seen.append)
    layer(torch.ones(32, 8, 256, device="cuda")).sum().backward()
    torch.cuda.synchronize()
    assert board.flush(60)
    entered = sum(event.site is Site.ENTER for event in seen)
    events = exits()
    assert entered == sum(event.site is Site.EXIT for event in events) > 100
    assert all(event.data is None or event.data._asdict() is not None for event in events)
    launches = [e.correlation for e in events if e.name == "launch"]
    assert launches == [e.correlation for e in events if e.name.startswith("cuLaunchKernel")] != []
    """
    on_gpu(PRELUDE + script)


def test_triton_and_graphs(on_gpu, tmp_path):
    (tmp_path / "kernels.py").write_text(
        "import triton, triton.language as tl\n"
        "@triton.jit\n"
        "def double(x):\n"
        "    tl.store(x + tl.arange(0, 128), 2 * tl.load(x + tl.arange(0, 128)))\n"
    )
    script = """
    from kernels import double
    board.register("device", "launch", seen.append)
    double[(1,)](x)
    assert [event.data.kernel for event in exits()] == ["double"]
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        x.add_(1)
    assert [event.data.captured for event in exits()][-1:] == [True]
    graph.replay()
    x.add_(1)
    assert [(e.data.graph, e.data.captured) for e in exits()][-2:] == [(1, 0), (0, 0)]
    with board.suspended():
        graph.replay()
    graph.replay()
    assert any(event.data.graph for event in exits())
    """
    on_gpu(PRELUDE + script)


def test_finalize_cycles_beside_four_launching_threads(on_gpu, program):
    script = """
    from itertools import takewhile
    program, stop, statuses = ctypes.CDLL(sys.argv[1]), threading.Event(), set()
    board.register("device", "launch", seen.append)
    def keep_launching():
        while not stop.wait(0.001):
            statuses.add(program.launch(20))
    threads = [threading.Thread(target=keep_launching, daemon=True) for _ in range(4)]
    for thread in threads:
        thread.start()
    deadline = time.monotonic() + 40
    for _ in takewhile(lambda _: time.monotonic() < deadline, range(200)):
        wait_until(exits)
        assert board.finalize(60)
        wait_until(lambda: source.status.handle is None)
        seen.clear()
        board.reenable()
    stop.set()
    for thread in threads:
        thread.join()
    assert statuses == {0}
    """
    on_gpu(PRELUDE + script, program)


def test_torch_profiler_works_while_suspended_and_takeover_gets_cupti_back(on_gpu):
    script = """
    board.register("device", "launch", seen.append)
    for _ in range(2):
        with source.suspended(takeover=True):
            with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as run:
                x.add_(1)
                torch.cuda.synchronize()
        assert any("elementwise" in event.name for event in run.events()) and exits() == []
        x.add_(1)
        assert len(exits()) == 1
    """
    on_gpu(PRELUDE + script)


def test_the_allocator_does_not_deadlock(on_gpu):
    script = """
    for domain in ("cuda.driver", "cuda.runtime", "cuda.resource"):
        board.register(domain, ALL, lambda event: None)
    deadline = time.monotonic() + 10
    def allocate():
        while time.monotonic() < deadline:
            torch.ones(1 << 22, device="cuda").sum().item()
    thread = threading.Thread(target=allocate)
    thread.start()
    while thread.is_alive():
        torch.cuda.memory_stats()
        torch.cuda.empty_cache()
    assert board.flush(60) and board.stats().errors == 0
    """
    on_gpu(PRELUDE + script)


def test_operators_and_nvtx_ranges_on_the_gpu(on_gpu):
    script = """
    board.attach("torch")
    board.register("torch.op", "aten.sigmoid*", seen.append)
    x.requires_grad_().sigmoid().sum().backward()
    assert [e.name for e in exits()] == ["aten.sigmoid.default", "aten.sigmoid_backward.default"]
    board.register("nvtx", "range", seen.append)
    with torch.cuda.nvtx.range("step"):
        pass
    assert [event.data.message for event in exits()] == ["step"]
    """
    on_gpu("\n    import switchboard; switchboard.default().attach('nvtx')" + PRELUDE + script)


def test_launches_and_copies_complete_on_the_hosts_clock(on_gpu):
    script = """
    board.register("device", ["launch", "copy", "completed"], seen.append)
    before = time.monotonic_ns()
    x.add_(1).cpu()
    after = time.monotonic_ns()
    assert board.collect()
    launch, copy, *completed = exits()
    completed.sort(key=lambda event: event.data.start_ns)
    assert [e.correlation for e in completed] == [launch.correlation, copy.correlation]
    assert all(before - 1e6 < e.data.start_ns < e.data.end_ns < after + 1e6 for e in completed)
    """
    on_gpu(PRELUDE + script)


def test_kinetos_clock_does_not_outlive_a_takeover(on_gpu):
    """Its timestamp callback counts the processor's ticks, which would be read as nanoseconds."""
    script = """
    board.register("device", "completed", seen.append)
    with source.suspended(takeover=True), torch.profiler.profile():
        x.add_(1).cpu()
    before = time.monotonic_ns()
    torch.cuda._sleep(100_000_000)
    torch.cuda.synchronize()
    wall = time.monotonic_ns() - before
    assert board.collect()
    kernel = max((event.data for event in exits()), key=lambda data: data.end_ns - data.start_ns)
    print("kernel", kernel.end_ns - kernel.start_ns, "ns, wall", wall)
    assert 0.5 * wall < kernel.end_ns - kernel.start_ns < wall and kernel.start_ns > before - 1e6
    """
    on_gpu(PRELUDE + script)


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_trace_follows_a_child_through_pytorchs_own_cupti(on_gpu, tmp_path, method):
    (tmp_path / "app.py").write_text(
        "import multiprocessing, torch\n"
        "def work():\n"
        "    torch.ones(8, device='cuda').add_(1)\n"
        "    maps = {line.split()[-1] for line in open('/proc/self/maps') if 'libcupti' in line}\n"
        "    assert len(maps) == 1, maps\n"
        "if __name__ == '__main__':\n"
        f"    child = multiprocessing.get_context({method!r}).Process(target=work)\n"
        "    child.start(), child.join(), work()\n"
        "    assert child.exitcode == 0\n"
    )
    script = """
    import collections, json, subprocess, sys
    command = [sys.executable, "-m", "switchboard", "trace", "-o", "run.json", "app.py"]
    done = subprocess.run(command, stderr=subprocess.PIPE, text=True)
    assert done.returncode == 0 and "Not recorded: cuda" not in done.stderr, done.stderr
    events = json.load(open("run.json"))["traceEvents"]
    kernels = collections.Counter(e["pid"] for e in events if e.get("cat") == "device.completed")
    assert list(kernels.values()) == [2, 2], kernels
    """
    on_gpu(script)


def test_jaxs_profiler_works_beside_us_where_cupti_is_shared(on_gpu):
    script = """
    import glob, gzip, switchboard
    from support.cuda import imported, listen, skip
    jax = imported("jax")
    x = (jax.numpy.ones(8) + 1).block_until_ready()
    taken = listen("device", "completed")
    switchboard.default().attach("cuda").status.shared or skip("needs CUPTI 13.3 and driver r610")
    with jax.profiler.trace("profile"):
        (x + 1).block_until_ready()
    (path,) = glob.glob("profile/**/*.trace.json.gz", recursive=True)
    assert switchboard.default().collect() and taken() and b"GPU:0" in gzip.open(path).read()
    """
    on_gpu(script)
