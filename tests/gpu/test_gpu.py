"""The CUDA scenarios on a real GPU: `make test-gpu`. Each has a process, away from the stand-in."""

import pytest
from support import run_python

pytestmark = [pytest.mark.gpu, pytest.mark.usefixtures("gpu")]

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


def test_a_cuda_c_programs_operations(program):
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
    run_python(PRELUDE + script, program)


def test_a_training_steps_calls_pair_up_and_each_launch_is_there_once():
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
    run_python(PRELUDE + script)


def test_triton_and_graphs(tmp_path):
    (tmp_path / "kernels.py").write_text(
        "import triton, triton.language as tl\n"
        "@triton.jit\n"
        "def double(x):\n"
        "    tl.store(x + tl.arange(0, 128), 2 * tl.load(x + tl.arange(0, 128)))\n"
    )
    script = """
    sys.path.append(sys.argv[1])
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
    run_python(PRELUDE + script, tmp_path)


def test_200_finalize_cycles_beside_four_launching_threads(program):
    script = """
    program, stop, statuses = ctypes.CDLL(sys.argv[1]), threading.Event(), set()
    board.register("device", "launch", seen.append)
    def keep_launching():
        while not stop.wait(0.001):
            statuses.add(program.launch(20))
    threads = [threading.Thread(target=keep_launching, daemon=True) for _ in range(4)]
    for thread in threads:
        thread.start()
    for _ in range(200):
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
    run_python(PRELUDE + script, program, timeout=280)


def test_torch_profiler_works_while_suspended_and_takeover_gets_cupti_back():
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
    run_python(PRELUDE + script)


def test_the_allocator_does_not_deadlock():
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
    run_python(PRELUDE + script)


def test_operators_and_nvtx_ranges_on_the_gpu():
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
    run_python("\n    import switchboard; switchboard.default().attach('nvtx')" + PRELUDE + script)


def test_launches_and_copies_complete_on_the_hosts_clock():
    script = """
    board.register("device", ["launch", "copy", "completed"], seen.append)
    before = time.monotonic_ns()
    x.add_(1).cpu()
    after = time.monotonic_ns()
    assert source.finalize()
    launch, copy, *completed = exits()
    assert [e.correlation for e in completed] == [launch.correlation, copy.correlation]
    assert all(before - 1e6 < e.data.start_ns < e.data.end_ns < after + 1e6 for e in completed)
    """
    run_python(PRELUDE + script)
