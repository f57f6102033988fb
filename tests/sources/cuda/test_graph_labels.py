"""A PyTorch program on the stand-in: its graph, its threads, and its own profiler."""

import pytest
from support.cli import Cli

from switchboard import Switchboard
from switchboard.testing import Replay

pytest.importorskip("torch")
pytestmark = pytest.mark.slow

PROGRAM = """
    import ctypes, torch
    from support.cuda import Program, ptx
    cupti, library = ctypes.CDLL(sys.argv[1]), torch.library.Library("mine", "DEF")
    app, streams = Program(), [None]
    kernels = {name: app.compile(ptx(2, name), name) for name in ("gemm", "relu", "plain")}
    def operator(name):
        library.define(f"{name}(Tensor x) -> Tensor")
        library.impl(name, lambda x: (app.scale(kernels[name], 0, 1, streams[-1]), x + 1)[1], "CPU")
        return type(name, (torch.nn.Module,), {"forward": lambda _, x: getattr(ours, name)(x)})()
    ours, model = torch.ops.mine, torch.nn.Sequential(operator("gemm"), operator("relu"))
    with app.capturing() as stream, torch.profiler.record_function("capture"):
        streams.append(stream), model(torch.ones(2))
        cupti.cuMemsetD8Async(*map(ctypes.c_uint64, (app.address, 0, 4, stream)))  # line 16
    app.call("cuGraphDestroy", app.template)
    def replay():
        with torch.profiler.record_function("replay"):
            app.call("cuGraphLaunch", app.graph, None)
    replay(), replay()

    def launch():
        with app.current():
            app.scale(kernels["plain"], 0, 1)
    for _ in range(5):  # One stream's records, in the buffers of two threads.
        launch(), (thread := threading.Thread(target=launch)).start(), thread.join()

    profile = torch.autograd.profiler.profile()
    profile.kineto_activities.add(torch.profiler.ProfilerActivity.CUDA)  # as in a build for CUDA
    with profile:
        cupti.kineto_start(), launch(), app.call("cuCtxSynchronize"), cupti.kineto_stop()
        torch.ones(2).sigmoid()
    print(app.counter("kineto_kernels").value, "sigmoid" in str(profile.key_averages()))
    replay()
"""


@pytest.fixture(scope="module")
def traced(tmp_path_factory, library):
    cli = Cli(tmp_path_factory.mktemp("run"))
    cli.done = cli.trace(PROGRAM, "--modules", "--stacks", "--shapes", arguments=[library()])
    return cli


def labels_of(traced, name, *keys):
    events = traced.events(cat="device.completed", name=name)
    return [tuple(event["args"].get(key) for key in keys) for event in events]


def test_a_graphs_kernels_keep_the_labels_of_their_capture_and_the_range_of_the_replay(traced):
    for name, module in ("gemm", "0"), ("relu", "1"):
        found = labels_of(traced, name, "operator", "module", "shapes", "range")
        assert found == [(f"mine::{name}", module, "float32[2]", "replay")] * 3
    assert labels_of(traced, "fill", "line") == [(f"{traced.folder}/app.py:16",)] * 3
    times = {row["name"]: row["device_us"] for row in traced.rows("run.json")}
    assert times["mine::gemm"] == times["mine::relu"] == 3 * 2


def test_a_stream_that_two_threads_feed_is_one_track(traced):
    kernels = traced.events(cat="device.completed", name="plain")
    assert len(kernels) == 10 and len({event["tid"] for event in kernels}) == 1


def test_the_programs_own_profiler_gets_its_kernel_and_the_trace_says_so(traced):
    assert traced.done.out == "1 True\n"
    assert "while the program's own torch.profiler had CUPTI" in traced.done.err


def test_a_trace_with_a_graph_can_be_replayed(traced):
    board, kernels = Switchboard(), []
    replay = Replay(traced.folder / "run.json", board)
    board.register("device", "completed", lambda event: kernels.append(event.data.kernel))
    assert any("torch.profiler" in gap for gap in replay.play(partial=True))
    assert board.flush() and kernels.count("gemm") == 3
