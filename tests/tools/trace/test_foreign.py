"""Reading the traces of torch.profiler, and of other tools that write Chrome's JSON."""

import contextlib
import json
import random
from importlib.util import find_spec
from unittest import mock

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from made_profiles import PID, annotation, call, event, frame, launch, op, profile, work
from made_traces import query, report, run

from switchboard import Site, Switchboard
from switchboard._native.tools.columns import sorter
from switchboard.testing import Replay
from switchboard.tools.trace import TraceError, load
from switchboard.tools.trace._formats import batches, json_stream

SUFFIXES = ["json", "pftrace", *["parquet"] * bool(find_spec("pyarrow"))]
BACKWARD, ENGINE = "autograd::engine::evaluate_function: MmBackward0", PID + 9
SHAPES = {"Input type": ["c10::BFloat16", "Scalar", "long int"], "Input Dims": [[2, 3], [], [4]]}


def step(number, at):
    """Return a step of 100 us, whose backward pass runs on a thread of its own."""

    def node(thread):
        return {"Sequence number": number, "Fwd thread id": thread}

    copy, graph = (
        call("cudaMemcpyAsync", at + 80, at + 84),
        call("cudaGraphLaunch", at + 86, at + 88),
    )
    return [
        annotation(f"ProfilerStep#{number}", at, at + 100),
        frame("train.py(12): train", at + 1, at + 99),
        frame("torch/autograd/profiler.py(7): __enter__", at + 2, at + 5),
        annotation("forward", at + 4, at + 40),
        frame("nn.Module: Linear_0", at + 8, at + 32),
        frame("model.py(3): forward", at + 9, at + 31),
        frame("torch/nn/functional.py(99): linear", at + 9, at + 31),
        op("aten::linear", at + 10, at + 30),
        op("aten::mm", at + 10, at + 30, **SHAPES, **node(0)),
        *launch("gemm", at + 20, at + 25, at + 45, grid=[4, 2, 1]),
        annotation("backward", at + 41, at + 75),
        op(BACKWARD, at + 45, at + 70, ENGINE, **node(1)),
        op("aten::mm", at + 46, at + 60, ENGINE),
        *launch("gemm_t", at + 50, at + 55, at + 85, ENGINE),
        op("aten::copy_", at + 79, at + 85),
        copy,
        work(
            "Memcpy DtoH (Device -> Pinned)", at + 85, at + 86, copy, category="gpu_memcpy", bytes=8
        ),
        graph,
        work("first", at + 90, at + 92, graph),
        work("second", at + 92, at + 95, graph),
        event("gpu_user_annotation", "forward", at + 25, at + 45, 7, 0),
        {"ph": "s", "cat": "ac2g", "name": "ac2g", "id": 1, "pid": PID, "tid": PID, "ts": at},
    ]


STEPS = [*step(5, 1000), *step(6, 1100), *step(7, 1200)]


@pytest.fixture
def trace(tmp_path):
    return profile(tmp_path / "host.pt.trace.json.gz", STEPS, baseTimeNanoseconds=10**18)


def on_device(path, by):
    rows = report("--by", by, path)["rows"]
    return {(row["name"], row[by]) for row in rows if row["clock"] == "device"}


def test_operators_launches_and_kernels_are_rows_as_in_a_recording(trace):
    found = report(trace)
    rows = {(row["domain"], row["name"], row["clock"]): row for row in found["rows"]}
    mm, linear = (rows["libtorch.op", name, "host"] for name in ("aten::mm", "aten::linear"))
    assert (mm["count"], mm["total_us"], mm["self_us"], mm["device_us"]) == (6, 102, 90, 150)
    assert (linear["self_us"], linear["device_us"]) == (0, 0)
    assert [rows["device", "gemm", clock]["total_us"] for clock in ("host", "device")] == [6, 60]
    assert rows["device", "copy", "host"]["count"] == rows["device", "launch", "host"]["count"] == 3
    assert found["left_out"] == {"gpu_user_annotation": 3, "arrows": 3} and not found["gaps"]
    assert sum(row["count"] for row in rows.values()) == len(STEPS) - 6
    steps = found["summary"]["steps"]
    assert (steps["count"], steps["median_us"], steps["found_by"]) == (3, 100, "profiler")
    assert found["summary"]["phases"]["backward"] == 75
    assert "left out: arrows (3), gpu_user_annotation (3)" in repr(load(trace))


def test_work_has_the_labels_of_its_launch_and_backward_those_of_forward(trace):
    assert {("gemm", "forward"), ("gemm_t", "backward")} <= on_device(trace, "range")
    assert {("gemm", "model.py:3"), ("gemm_t", "model.py:3")} <= on_device(trace, "line")
    assert {("first", "train.py:12"), ("second", "train.py:12")} <= on_device(trace, "line")
    assert {("gemm", "Linear_0"), ("gemm_t", "Linear_0")} <= on_device(trace, "module")
    assert ("gemm", "bfloat16[2,3], int64[4]") in on_device(trace, "shape")
    assert {number for name, number in on_device(trace, "step") if name == "gemm_t"} == {0, 1, 2}
    rows = report("--by", "range", trace)["rows"]
    assert {row["range"] for row in rows if row["name"] == "aten::mm"} == {"forward", "backward"}


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_a_converted_trace_gives_the_same_answers(trace, suffix):
    run("convert", trace, converted := trace.with_name(f"ours.{suffix}"))
    for by in "name", "range", "line", "module", "shape", "step", "thread":
        assert report("--by", by, converted) == report("--by", by, trace)


def test_any_order_and_any_size_of_memory_give_the_same_answers(trace, tmp_path):
    expected = report("--by", "line", trace)
    path = tmp_path / "shuffled.json"
    others = random.Random(0).sample([e for e in STEPS if e["name"] != "aten::mm"], len(STEPS) - 6)
    # Of two operators with the same times, the profiler writes the outer one first.
    path.write_text(json.dumps(others + [each for each in STEPS if each["name"] == "aten::mm"]))
    with (
        mock.patch.object(sorter, "ROOM", 1000),
        mock.patch.object(batches, "ROWS", 7),
        mock.patch.multiple(json_stream, _CHUNK=500, _AHEAD=30),
    ):
        assert report("--by", "line", path) == expected


def test_the_step_that_begins_after_the_loop_is_none(tmp_path):
    path = profile(tmp_path / "t.json", [*STEPS, annotation("ProfilerStep#8", 1300, 1302)])
    assert report(path)["summary"]["steps"]["count"] == 3


def test_the_summary_names_the_function_of_a_pause(tmp_path):
    pause = [frame("train.py(40): upload", 1302, 9302), frame("socket.py(5): send", 1310, 9300)]
    path = profile(tmp_path / "t.json", [*STEPS, *pause, *step(8, 9400)])
    (line,) = report(path)["summary"]["lines"]
    assert line["line"] == "train.py:40 upload" and line["time_us"] == pytest.approx(8000, rel=0.02)


def test_sql_and_diff(trace, tmp_path):
    pytest.importorskip("duckdb", reason="needs the readers")
    sql = """select operator, thread, start_ns - launch_ns, args ->> 'grid', clock_offset_ns
        from events where name = 'gemm' and clock = 'device' group by all"""
    assert query(sql, trace) == [("aten::mm", "GPU 0 stream 7", 5000, "[4,2,1]", 10**18)]
    slower = [each | {"dur": 25} if each["name"] == "second" else each for each in STEPS]
    (row,) = report("--diff", trace, profile(tmp_path / "after.json", slower))["rows"]
    assert (row["name"], row["per_step_us"]) == ("second", 22)
    assert "from 168 us to 234 us busy" in run("report", "--diff", trace, tmp_path / "after.json")


def test_a_replay_gives_a_tool_its_payloads(trace):
    board, seen = Switchboard(), []
    replay = Replay(trace, board)
    board.register(
        "libtorch.range", "range", lambda e: seen.append(e.data.message), site=Site.ENTER
    )
    board.register("libtorch.inputs", "inputs", lambda e: seen.append(e.data.shapes))
    board.register("libtorch.op", "aten::mm", lambda e: seen.append(e.data.node), site=Site.EXIT)
    board.register("device", "launch", lambda e: seen.append(e.data.grid[0]), site=Site.ENTER)
    board.register("device", "completed", lambda e: seen.append(e.data.kernel or e.data.bytes))
    assert replay.play() == []
    forward = ["ProfilerStep#5", "forward", "bfloat16[2,3], int64[4]", 4, 6]
    assert seen[:14] == [*forward, "backward", "gemm", 0, 0, "gemm_t", 0, 8, "first", "second"]


def test_the_spelling_of_2021(tmp_path):
    """Its threads are texts, and a call's thread may have another id than its operator's."""
    ids = {"correlation": "5", "external id": 2}
    events = [
        event("Operator", "ProfilerStep#1", 10, 90, "12"),
        event("Operator", "aten::mm", 20, 40, "12", **{"External id": 2, "Input dims": [[8], []]}),
        event("Runtime", "cudaLaunchKernel", 25, 30, "-77", **ids),
        event("Kernel", "gemm", 35, 50, "stream 7", 0, **ids),
        event("Memset", "Memset (Device)", 60, 61, "stream 7", 0, correlation=9),
    ]
    found = report("--by", "shape", profile(tmp_path / "old.json", events))
    (mm,) = (row for row in found["rows"] if row["name"] == "aten::mm")
    assert (mm["shape"], mm["device_us"], found["summary"]["steps"]["count"]) == ("?[8]", 15, 1)
    assert found["devices"][0]["busy_us"] == 16 and "the launches of 1 kernels" in found["gaps"][0]


@pytest.mark.parametrize(
    ("name", "value", "shown"),
    [
        (b'{"a": 1}(2): run', b"1", '{"a": 1}(2): run'),
        (b"torch\\cuda\\x.py(2): f\n\x01", b"1", "torch\\cuda\\x.py(2): f\n\x01"),
        (b"a\xff", b"inf", "a\ufffd"),
        (b"a", b', "b": -nan', "a"),
        (b"a", b"NaN", "a"),
    ],
)
def test_what_kineto_writes_that_is_no_json(tmp_path, name, value, shown):
    text = b"""
  {
    "ph": "X", "cat": "python_function", "name": "%s", "pid": 1, "tid": 1,
    "ts": 1712867402348256.125, "dur": 2,
    "args": {
      "a": %s
    }
  }"""
    events = b",".join([text % (name, value), text % (b"b", b"1"), text % (name, value)])
    (path := tmp_path / "t.json").write_bytes(b'{"traceEvents": [%s]}' % events)
    assert {row["name"] for row in report(path)["rows"]} == {shown, "b"}


@pytest.mark.parametrize("ending", ["]", ",]", ",\n", ""])
def test_another_tools_events_are_plain_spans(tmp_path, ending):
    place = {"pid": "app", "tid": 2**40}
    events = [
        {"ph": "B", "name": "outer", "ts": "1.5", **place, "args": {"line": "x", "failed": True}},
        {"ph": "X", "name": "inner", "cat": "device", "ts": 2.00049, "dur": 3e-05, **place},
        {"ph": "E", "ts": 11.5, **place},
        {"ph": "E", "ts": 12, **place},
        {"ph": "B", "name": "open", "ts": 13, **place},
        {"ph": "i", "name": "mark", "ts": 20, **place, "args": None},
        {"ph": "C", "name": "depth", "ts": 20, **place},
        {"ph": "X", "name": "timeless", **place},
        {"ph": "M", "name": "thread_name", **place, "args": {"name": "worker"}},
    ]
    (path := tmp_path / "t.json").write_text(json.dumps(events)[:-1] + ending)
    found = report("--by", "thread", path)
    assert [
        (row["domain"], row["name"], row["total_us"], row["failed"], row["unfinished"])
        for row in found["rows"]
    ] == [
        ("chrome", "outer", 10, 0, 0),
        ("chrome", "open", 7, 0, 1),
        ("chrome", "mark", 0, 0, 0),
        ("chrome.device", "inner", 0, 0, 0),
    ]
    assert found["rows"][0]["thread"].startswith("worker") and "summary" not in found
    assert found["left_out"] == {"counters": 1} and len(found["gaps"]) == 2
    run("convert", path, converted := tmp_path / "t.pftrace")
    assert report("--by", "thread", converted) == found


def test_a_long_member_beside_the_events_is_passed_over(tmp_path):
    files = {"files": {str(number): ["x" * 1000] for number in range(300)}}
    path = profile(tmp_path / "t.json", STEPS, file_info=files)
    with mock.patch.multiple(json_stream, MAX_VALUE=20_000, _CHUNK=10_000):
        assert report(path)["summary"]["steps"]["count"] == 3


def test_a_file_that_is_cut_anywhere_is_called_truncated(tmp_path):
    """The kernels come last, so what is left would show a device that did nothing."""
    whole = profile(path := tmp_path / "t.json", STEPS).read_bytes()
    for size in range(1, len(whole), 97):
        path.write_bytes(whole[:size])
        with pytest.raises(TraceError, match="truncated"):
            load(path)


VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5),
    lambda each: (
        st.lists(each, max_size=3) | st.dictionaries(st.text(max_size=3), each, max_size=2)
    ),
    max_leaves=4,
)


@pytest.mark.slow
@settings(max_examples=100, deadline=None)
@given(st.data(), VALUES | st.sampled_from([2**61 // 1000 - 2, 2**63, -(2**31), "\ud800"]))
def test_any_value_in_any_field_is_read_or_refused(tmp_path_factory, data, value):
    job = {"rank": 0, "world_size": 1, "pg_config": [{"pg_name": "0", "ranks": [0]}]}
    header = {"distributedInfo": job, "baseTimeNanoseconds": 5, "deviceProperties": [{"name": "A"}]}
    events = json.loads(json.dumps([*step(1, 10), op("c10d::allreduce_", 200, 201)]))
    holders = [header, job, *job["pg_config"], *events, *(each.get("args") for each in events)]
    holder = data.draw(st.sampled_from(list(filter(None, holders))))
    holder[data.draw(st.sampled_from(list(holder)))] = value
    path = tmp_path_factory.getbasetemp() / "any-value.json"
    path.write_text(json.dumps({"traceEvents": events, **header}))
    with contextlib.suppress(TraceError):
        assert load(path).rows


def ranks(folder, late=1, calls=(8, 8), **job):
    """Write two ranks with the same pid, whose clocks have different bases."""
    job = {"world_size": 2, "pg_config": [{"pg_name": "0", "ranks": [0, 1]}]} | job
    for rank, count in enumerate(calls):
        starts = [10**6 * (at + 2 - rank) + 400_000 * (rank == late) for at in range(count)]
        events = [op("c10d::allreduce_", at, at + 10) for at in starts]
        events += launch("ncclDevKernel_AllReduce", starts[0] + 1, starts[0] + 5, starts[0] + 9)
        header = {"distributedInfo": job | {"rank": rank}, "baseTimeNanoseconds": rank * 10**9}
        profile(folder / f"{rank}.pt.trace.json", events, **header)
    (folder / "notes.txt").touch()
    return folder


@pytest.mark.parametrize("late", [0, 1])
def test_a_folder_of_ranks_names_the_late_one_and_converts_into_one_trace(tmp_path, late):
    found = report("--by", "rank", folder := ranks(tmp_path / "job", late))
    assert (found["verdict"]["kind"], found["verdict"]["ranks"]) == ("late", [late])
    assert [each["rank"] for each in found["devices"]] == [0, 1]
    run("convert", folder, whole := tmp_path / "job.pftrace")
    merged = report("--by", "rank", whole)
    assert [merged[key] for key in ("rows", "verdict")] == [found["rows"], found["verdict"]]
    assert len(Replay(folder, Switchboard()).pids) == 2 and load(folder).devices == found["devices"]


@pytest.mark.parametrize("how", [{"calls": (8, 7)}, {"calls": (8,)}, {"pg_config": None}])
def test_ranks_that_cannot_be_compared_get_no_verdict(tmp_path, how):
    assert report(ranks(tmp_path / "job", **how))["verdict"]["kind"] == "unknown"


def test_a_folder_of_our_own_traces_is_reported_but_not_merged(trace, tmp_path):
    (folder := tmp_path / "ours").mkdir()
    with pytest.raises(TraceError, match="a folder with no files"):
        load(folder)
    for name in "a.json", "b.pftrace":
        run("convert", trace, folder / name)
    assert len(report(folder)["devices"]) == 2
    with pytest.raises(TraceError, match="name one file"):
        Replay(folder, Switchboard())
