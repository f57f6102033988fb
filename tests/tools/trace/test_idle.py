"""A device's busy and idle time, the causes of the idle time, and its streams and kernels."""

import csv
import ctypes
import gzip
import json
import os
import random
from collections import Counter
from pathlib import Path
from unittest import mock

import pytest
from made_profiles import PID, annotation, call, event, frame, launch, op, profile, work
from made_traces import report, run, span
from support import TESTS

from switchboard._native.tools.columns import sorter
from switchboard.tools.trace._formats import batches
from switchboard.tools.trace._names import short_name, short_names

# The device has nothing to do from 20 to 1020. The second kernel is launched at 1015.
BEFORE = [op("aten::add", 1, 9), *launch("add", 5, 10, 20)]
AFTER = [op("aten::mm", 1010, 1020), *launch("gemm", 1015, 1020, 1030)]
MAIN = frame("train.py(1): <module>", 0, 1100)


def causes(path):
    (device,) = report(path)["devices"]
    assert sum(each["time_us"] for each in device["idle_causes"]) == pytest.approx(
        device["idle_us"]
    )
    return [tuple(each.values()) for each in device["idle_causes"]]


@pytest.mark.parametrize(
    ("planted", "first", "shown"),
    [
        (
            [
                annotation("enumerate(DataLoader)#_Iter.__next__", 30, 930),
                op("aten::stack", 40, 900),
            ],
            ("data", 900, None, "train.py:1"),
            "loading data",
        ),
        (
            [frame("train.py(7): log", 30, 930), frame("json/encoder.py(2): encode", 40, 900)],
            ("python", 990, "aten::mm", "train.py:7"),
            "Python                     91% at train.py:7, before aten::mm",
        ),
        (
            [frame("a.py(4): f", 25, 950), op("aten::item", 29, 931), call("cudaMemcpy", 30, 930)],
            ("sync", 900, "aten::item", "a.py:4"),
            "waiting in a sync or copy  in aten::item, at a.py:4",
        ),
        (
            [op("aten::view", at, at + 9) for at in range(30, 930, 10)],
            ("launch", 817, "aten::view", "train.py:1"),
            "launching too slowly",
        ),
        (
            [annotation("_compile.compile_inner (dynamo_timed)", 30, 930)],
            ("compile", 900, None, "train.py:1"),
            "compiling",
        ),
        (
            [annotation("gloo:all_reduce", 30, 930, PID + 1)],
            ("collective", 900, None, "train.py:1"),
            "waiting for a collective",
        ),
    ],
)
def test_a_planted_cause_is_named_first(tmp_path, planted, first, shown):
    path = profile(tmp_path / "t.json", [MAIN, *BEFORE, *planted, *AFTER])
    assert causes(path)[0] == first
    lines = run("report", path).splitlines()
    at = lines.index("GPU 0: busy 20.0 us (2%), idle 1.00 ms.")
    assert shown in lines[at + 2] and max(map(len, lines)) <= 100


def test_autograds_thread_is_late_for_what_its_caller_did(tmp_path):
    after = [op("MmBackward0", 1010, 1020, 9), *launch("gemm", 1015, 1020, 1030, 9)]
    loading = annotation("enumerate(DataLoader)#_Iter.__next__", 30, 930)
    watchdog = call("cudaEventSynchronize", 0, 1100, 10)  # It launches nothing.
    found = causes(profile(tmp_path / "t.json", [*BEFORE, loading, watchdog, *after]))
    assert [each[:2] for each in found] == [
        ("data", 900),
        ("python", 90),
        ("launch", 7),
        ("queued", 3),
    ]


def test_the_host_is_not_blamed_for_work_that_it_had_launched(tmp_path):
    events = [*BEFORE, *launch("soon", 11, 22, 30), *launch("late", 14, 530, 540)]
    path = profile(tmp_path / "t.json", [*events, call("cudaDeviceSynchronize", 130, 541)])
    assert [each[:2] for each in causes(path)] == [("sync", 400), ("queued", 102)]
    assert "For 400 us of the waiting, the next work was queued" in run("report", path)


def test_work_without_a_launch(tmp_path):
    older = [work("a", 2, 3), work("b", 103, 104), *launch("c", 90, 104, 105)]
    assert causes(profile(tmp_path / "older.json", older)) == [("queued", 100, None, None)]
    assert causes(profile(tmp_path / "all.json", older[:2])) == [("unknown", 100, None, None)]
    unseen = work("triton", 120, 130, call("cuLaunchKernel", 115, 117))
    assert causes(profile(tmp_path / "unseen.json", [*BEFORE, unseen]))[0][:2] == ("python", 100)


@pytest.mark.parametrize("seed", range(5))
def test_the_figures_agree_with_counting_each_microsecond(tmp_path, seed):
    choose, events, ticks = random.Random(seed), [], {}
    kinds = {"gemm": "kernel", "ncclDevKernel": "kernel", "Memcpy DtoD": "gpu_memcpy"}
    for at in range(10, 3000, 20):
        name, device = choose.choice(list(kinds)), choose.randrange(2)
        end = (start := at + choose.randrange(200)) + choose.randrange(1, 60)
        where = {"stream": choose.randrange(3), "device": device, "category": kinds[name]}
        events += [op("aten::op", at - 1, at + 9), *launch(name, at, start, end, **where)]
        ticks.setdefault((device, name), set()).update(range(start, end))
    with mock.patch.object(sorter, "ROOM", 4000), mock.patch.object(batches, "ROWS", 16):
        found = report(profile(tmp_path / "t.json", events))["devices"]
    assert [each["device"] for each in found] == ["GPU 0", "GPU 1"]
    for number, device in enumerate(found):
        computing, communicating, copying = (ticks[number, name] for name in kinds)
        busy = computing | communicating | copying
        assert device["busy_us"] == len(busy)
        assert device["idle_us"] == max(busy) + 1 - min(busy) - len(busy)
        assert device["exposed_communication_us"] == len(communicating - computing)


def test_a_stream_whose_work_is_reported_out_of_order_has_one_track(tmp_path):
    """CUPTI has a buffer for each thread, and two threads take turns on one stream here."""
    first = {"ph": "M", "name": "switchboard_format", "args": {"format": 1, "lost": 0}}
    starts = [*range(0, 400, 20), *range(10, 400, 20)]
    kernels = [span("k", at, at + 9, "device.completed", tid=1 << 23) for at in starts]
    (path := tmp_path / "t.json").write_text(json.dumps({"traceEvents": [first, *kernels]}))
    with mock.patch.object(batches, "ROWS", 8):
        run("convert", path, converted := tmp_path / "sorted.json")
    drawn = [e for e in json.loads(converted.read_text())["traceEvents"] if e["ph"] == "X"]
    assert [(each["tid"], each["ts"]) for each in drawn] == [(1 << 23, at) for at in sorted(starts)]


PAUSING = """
    import nvtx, pyopencl as cl
    queue = cl.CommandQueue(context := cl.create_some_context(interactive=False))
    kernel = cl.Program(context, "kernel void fill(global int *x) { *x = 1; }").build().fill
    buffer = cl.Buffer(context, cl.mem_flags.READ_WRITE, 4)
    def launch():
        kernel(queue, (1,), None, buffer)
        queue.finish()
    launch()
    for _ in range(2):
        with nvtx.annotate("step"):
            launch()
            time.sleep(0.1)
            launch()
        time.sleep(0.1)
"""


@pytest.mark.slow
@pytest.mark.parametrize("window", [[], ["--range", "step"]])
@pytest.mark.pyopencl
def test_our_own_trace_of_opencl(cli, window):
    printed = cli.trace(PAUSING, *window).err
    (device,) = report(cli.folder / "run.json")["devices"]
    kernels = sorted(cli.events(cat="device.completed"), key=lambda each: each["ts"])
    busy, whole = sum(e["dur"] for e in kernels), kernels[-1]["ts"] + kernels[-1]["dur"]
    assert device["busy_us"] == pytest.approx(busy) and "opencl device 0: busy" in printed
    idle = whole - kernels[0]["ts"] - busy
    in_python = next(e["time_us"] for e in device["idle_causes"] if e["cause"] == "python")
    if window:  # What the device did between the ranges is not known.
        assert in_python >= 150_000 and device["idle_us"] <= idle - 50_000
    else:
        assert in_python >= 250_000 and device["idle_us"] == pytest.approx(idle)


def test_the_kernels_of_a_real_program_keep_names_of_their_own():
    with gzip.open(TESTS / "data/cupti-h100.jsonl.gz") as file:
        names = {each["symbol"] for each in map(json.loads, file) if each.get("symbol")}
    demangle = ctypes.CDLL("libstdc++.so.6")["__cxa_demangle"]
    demangle.restype = ctypes.c_char_p
    names = {
        (demangle(each.encode(), None, None, None) or each.encode()).decode() for each in names
    }
    assert len(names) == 45
    for width in 30, 100:
        short = short_names(names, width)
        assert len(set(short.values())) == len(names) and max(map(len, short.values())) <= width


def test_a_long_name_keeps_the_template_arguments_that_tell_it_apart(tmp_path):
    name = "void at::(anonymous namespace)::each<4, at::%s<float>, {lambda(int)#1}>(int, %s)"
    names = [name % (functor, "char*, " * 30 + "int") for functor in ("Add", "Mul")]
    assert short_name(names[0]) == "at::each"
    assert short_name(other := "decode(batch=32)_then_" + "x" * 60 + "(1)") == other
    table = run("report", profile(tmp_path / "t.json", [event("db", each, 1, 2) for each in names]))
    assert " at::each<Add> " in table and " at::each<Mul> " in table


@pytest.fixture
def public():
    if "SWITCHBOARD_PUBLIC_DATA" not in os.environ:
        pytest.skip("SWITCHBOARD_PUBLIC_DATA names no folder with other people's traces")
    return Path(os.environ["SWITCHBOARD_PUBLIC_DATA"], "kineto")


def table_in(path):
    return list(csv.DictReader(path.read_text().splitlines()))


@pytest.mark.parametrize("name", ["h100-bert", "mi300-sglang"])
def test_busy_and_idle_are_as_tracelens_published(public, name):
    """It adds times as doubles, which at these values are exact only to about a nanosecond."""
    theirs = {r["type"]: float(r["time ms"]) for r in table_in(public / f"{name}.gpu_timeline.csv")}
    (device,) = report(public / f"{name}.json.gz")["devices"]
    ours = [device[f"{each}_us"] / 1000 for each in ("busy", "idle", "exposed_communication")]
    expected = [theirs[f"{each}_time"] for each in ("busy", "idle", "exposed_comm")]
    assert ours == pytest.approx(expected, abs=2e-5)


def test_operators_and_kernels_are_as_tracelens_published(public):
    rows = report(public / "h100-bert.json.gz")["rows"]
    operators = table_in(public / "h100-bert.ops_summary.csv")
    theirs = {row["name"]: float(row["total_direct_kernel_time_sum"]) for row in operators}
    ours = {row["name"]: row["device_us"] for row in rows if row["device_us"]}
    assert ours == pytest.approx(theirs, abs=0.002)
    kernels = Counter()
    for row in table_in(public / "h100-bert.kernel_summary.csv"):
        kernels[row["Kernel name"], "count"] += int(row["Kernel duration (µs)_count"])
        kernels[row["Kernel name"], "total_us"] += float(row["Kernel duration (µs)_sum"])
    on_device = [r for r in rows if r["clock"] == "device" and not r["name"].startswith("Memcpy")]
    ours = {(row["name"], key): row[key] for row in on_device for key in ("count", "total_us")}
    assert ours == pytest.approx(dict(kernels))


def test_work_that_was_launched_before_the_trace_counts_too(public):
    """TraceLens leaves it out, though the device was busy with it."""
    found = report(public / "h100-qwen.json.gz")
    (device,) = found["devices"]
    assert (device["busy_us"], device["idle_us"]) == pytest.approx((45_647.3, 4_005.5), abs=0.1)
    assert sum(row["device_us"] for row in found["rows"]) == pytest.approx(31_905.48, abs=0.02)
    assert "509 kernels" in found["gaps"][0] and device["idle_causes"][0]["cause"] == "queued"


def test_real_ranks_and_the_thread_of_their_backward_pass(public):
    found = report("--by", "range", *sorted(public.glob("rank?-of-128.json.gz")))
    assert [each["rank"] for each in found["devices"]] == [0, 1]
    assert all(0 < e["exposed_communication_us"] < e["communication_us"] for e in found["devices"])
    kernels = Counter()
    for row in found["rows"]:
        kernels[row["range"]] += row["count"] * (row["clock"] == "device")
    assert kernels["## backward ##"] > 1000 and kernels["(no range)"] < 5
    assert found["verdict"]["kind"] == "unknown"
