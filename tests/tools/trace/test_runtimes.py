"""What a trace shows of OpenCL, NVTX, PyTorch and CUDA."""

import re
import time

import pytest
from support import ROOT
from support.nvidia import build_stand_in, includes

SAXPY = ROOT / "docs/examples/saxpy.py"
STEPS = """
    import nvtx
    for step in range(6):
        query.emit("between")
        with nvtx.annotate("step"):
            query.emit(step)
"""


@pytest.mark.pyopencl
def test_kernels_and_copies_get_a_track_and_an_arrow(cli):
    table = cli("trace", "-o", "run.json", SAXPY).err
    launches = cli.events(cat="device", name="saxpy", ph="X")
    kernels = sorted(cli.events(cat="device.completed", name="saxpy"), key=lambda k: k["ts"])
    assert (
        [k["args"]["index"] for k in kernels]
        == [k["args"]["index"] for k in launches]
        == [*range(6)]
    )
    assert launches[0]["args"]["grid"] == [16, 1, 1]
    waits = cli.events(cat="device", name="sync")
    for launch, kernel, wait in zip(launches, kernels, waits, strict=True):
        assert (
            launch["ts"] < kernel["ts"] <= kernel["ts"] + kernel["dur"] < wait["ts"] + wait["dur"]
        )
        (start,) = cli.events(ph="s", ts=launch["ts"])
        assert cli.events(ph="f", id=start["id"], ts=kernel["ts"], tid=kernel["tid"])
    assert len(cli.events(cat="device.completed", name="copy")) == 6
    assert "opencl stream" in cli.events(ph="M", tid=kernels[0]["tid"])[0]["args"]["name"]
    assert [event["args"]["bytes"] for event in cli.events(ph="C")] == [4096, 8192, 4096, 0]
    clocks = set(re.findall(r"(?m)^ *device +saxpy +(\w+)", table))
    assert clocks == {"host", "device"} and "never freed" not in table
    assert cli("report", "run.json").out == table


@pytest.mark.pyopencl
def test_by_line_names_the_programs_own_line_and_leaks_and_failures_show(cli):
    script = """
        import pyopencl as cl
        context = cl.create_some_context(interactive=False)
        leak = cl.Buffer(context, cl.mem_flags.READ_WRITE, 100)
        try:
            cl.Buffer(context, cl.mem_flags.READ_WRITE, 0)
        except cl.Error:
            os._exit(0)
    """
    assert "never freed: 1, of 100 bytes" in cli.trace(script, "--stacks").err
    rows = [row for row in cli.rows("--by", "line", "run.json") if row["name"] == "alloc"]
    lines = sorted((row["line"].rpartition("/")[2], bool(row["failed"])) for row in rows)
    assert lines == [("app.py:6", False), ("app.py:8", True)]
    assert cli("report", "--by", "line", "run.json").out.splitlines()[-2].endswith("app.py:6")


@pytest.mark.pyopencl
def test_by_line_passes_over_code_that_a_library_generated(cli):
    cli("trace", "--stacks", "-o", "run.json", SAXPY)
    lines = {row["line"] for row in cli.rows("--by", "line", "run.json") if row["name"] == "saxpy"}
    assert {line.partition(":")[0] for line in lines} == {str(SAXPY)}


def test_a_thread_has_the_name_that_nvtx_gave_it_even_before_the_window(cli, libraries):
    script = """
        import ctypes
        program = ctypes.CDLL(sys.argv[1])
        program.name_thread(threading.get_native_id(), False)
        program.push(b"step"), program.pop()
    """
    library = libraries("nvtx_program.c", *includes(13), "-ldl")
    cli.trace(script, "--range", "step", arguments=[library])
    (step,) = cli.events(name="step")
    assert cli.events(name="thread_name", tid=step["tid"])[0]["args"] == {"name": "loader"}


def test_a_thread_without_frames_shows_its_enclosing_range(cli, native):
    script = """
        import nvtx
        from support import Native
        native = Native(sys.argv[1])
        with nvtx.annotate("backward"):
            native.lib.run_emitters(native.find(switchboard.default(), "db", "query"), 1, 1)
    """
    cli.trace(script, "--stacks", "--events", "db,nvtx", arguments=[native.path])
    assert cli.events(cat="db")[0]["args"]["line"] == "in backward"


def test_a_window_keeps_only_its_ranges_in_the_file_and_in_print(cli):
    window = "--range", "step", "--skip", "2", "--count", "3"
    printed = cli.trace(STEPS, "--events", "db,nvtx", "--print", *window).err
    assert [event["args"]["data"] for event in cli.events(cat="db")] == [2, 3, 4]
    assert len(cli.events(cat="nvtx", name="step", ph="X")) == 3
    assert [line.split()[1] for line in printed.splitlines() if "] db." in line] == [
        f"db.query({step})" for step in (2, 3, 4)
    ]
    assert printed.count("nvtx.range(message='step', domain=None") == 3
    assert "no range 'stpe'" in cli.trace(STEPS, "--range", "stpe").err


@pytest.mark.slow_native
def test_torch_is_opt_in_and_shows_shapes(cli):
    pytest.importorskip("torch")
    cli.trace("import torch; torch.ones(2, 3).sum()", "--source", "torch")
    (event,) = cli.events(name="aten.sum.default")
    assert event["args"]["data"]["args"] == ["torch.float32[2, 3]"]


def test_cuda_kernels_complete_on_the_hosts_clock(cli, tmp_path_factory):
    stand_in = build_stand_in(tmp_path_factory.mktemp("cupti"))
    cli.environment["LD_PRELOAD"] = str(stand_in)
    script = """
        from support.nvidia import StandIn
        cupti = StandIn(sys.argv[1])
        cupti.launch(3)
        cupti.lib.run_on_device(99, None, 64)
    """
    began_ns = time.monotonic_ns()
    cli.trace(script, "--source", "cuda", arguments=[stand_in])
    launches, (*kernels, copy) = cli.events(cat="device"), cli.events(cat="device.completed")
    assert {event["name"] for event in launches + kernels} == {"scale(float*, int)"}
    assert [(k["args"]["index"], k["dur"]) for k in kernels] == [(0, 1), (1, 1), (2, 1)]
    assert all(began_ns < 1000 * each["ts"] < time.monotonic_ns() for each in launches + kernels)
    assert copy["args"]["bytes"] == 64 and len(cli.events(ph="s")) == 3
