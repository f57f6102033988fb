"""A saved trace, emitted again: a handler gets what it got live, or is told what is lacking."""

import ctypes
import json
import pickle
import random
import textwrap

import pytest
from made_traces import run, save, span
from readers import FORMATS
from support import ROOT, TESTS

from switchboard import CHandler, Site, Switchboard
from switchboard.testing import Recorder, Replay
from switchboard.tools.trace import TraceError
from switchboard.tools.trace._formats import batches

# A program notes what a handler is shown, and the test does the same with the program's trace.
NOTING = """
def plain(value):
    return value._asdict() if hasattr(value, "_asdict") else value
def note(event):
    payload = repr((plain(event.data), plain(event.result), type(event.error).__name__))
    where = event.site.name, event.thread, event.correlation
    return event.domain, event.name, event.id, *where, payload
"""
LIVE = f"""{NOTING}
import atexit, pickle
board, seen = switchboard.default(), []
def listen(*domains):
    for domain in domains:
        board.register(domain, "*", lambda e: seen.append((e.time_ns, note(e))), pending=True)
def save():
    board.collect()
    with open(f"{{os.getpid()}}.live", "wb") as file:
        pickle.dump(seen, file)
"""
NATIVE = """
    import ctypes as c
    from support import Native
    class Point(c.Structure):
        _fields_ = [("name", c.c_char_p), ("low", c.c_int, 3), ("high", c.c_uint, 9),
                    ("x", c.c_float)]
    class Either(c.Union):
        _fields_ = [("whole", c.c_long), ("real", c.c_double), ("truth", c.c_bool)]
    class Everything(c.Structure):
        _fields_ = [
            ("line", c.c_char_p), ("none", c.c_char_p), ("least", c.c_long), ("most", c.c_ulong),
            ("reals", c.c_double * 3), ("label", c.c_char * 4), ("number", switchboard.Number),
            ("point", Point), ("either", Either), ("count", c.c_int), ("points", c.POINTER(Point)),
            ("size", c.c_int), ("text", c.c_char_p), ("out", c.POINTER(c.c_short)),
            ("result", c.c_bool),
        ]
        _arrays_, _outputs_ = {"points": "count", "text": "size"}, ["out"]
        _result_ = c.c_char_p
    board.add_domain("c", {"all": 7, "bare": 9}, layouts={"all": Everything})
    native = Native(sys.argv[1])
    callback, out = native.find(board, "c", "all"), c.c_short()
    points = (Point * 2)(Point(b"a", -4, 511, 0.1), Point(None, 3, 0, -2))
    payload = Everything(
        b'caf\\xe9 "\\\\ \\xc3\\xa9\\n', None, -2**63, 2**64 - 1,
        (float("nan"), float("-inf"), 5e-324),
        b"full", switchboard.Number(4, 2**64 - 5), points[0], Either(-1), 2, points, 6, b"ab\\0cde",
        c.pointer(out), True)
    listen("c", "db")
    native.emit(callback, payload)
    outer = native.enter(callback, payload)
    native.emit(callback)
    native.emit(native.find(board, "c", "bare"))
    out.value, payload.least, payload.count = -7, 12, 1
    objects = {"a": [1.5, None, True, "é\\udc80"], "b": {}}
    ender = threading.Thread(target=query.emit, args=[objects])
    ender.start(), ender.join()
    native.exit(outer, c.c_char_p(b"done"))
    with query.span("select") as inner:
        inner.result = 2**63
        try:
            with query.span():
                raise KeyError
        except KeyError:
            pass
    never = query.span("never ends")
    never.__enter__()
    save()
    os._exit(0)
"""
exec(NOTING, noting := {})


def traced(cli, source, *options, **more):
    """Return what the program's handlers saw, by process."""
    cli.trace(LIVE + textwrap.dedent(source), *options, **more)
    return {int(path.stem): pickle.loads(path.read_bytes()) for path in cli.folder.glob("*.live")}


def replayed(path, *domains, pid=None, **options):
    replay, seen = Replay(path, board := Switchboard(), pid=pid), []
    for domain in domains:
        board.register(
            domain, "*", lambda e: seen.append((e.time_ns, noting["note"](e))), **options
        )
    gaps = replay.play(partial=True)
    assert board.stats().errors == board.stats().dropped == 0
    return seen, gaps


def notes(seen):
    return [note for _, note in seen]


def as_format(cli, suffix):
    run("convert", cli.folder / "run.json", path := cli.folder / f"copy.{suffix}")
    return path


def made(path, spans, **facts):
    """Save a trace of the Python callback db.query."""
    listed = [{"domain": "db", "name": "query", "id": 0, "layout": 0, "role": "plain"}]
    callbacks = [each | {"objects": True, "pids": [1]} for each in listed]
    about = {"recorded": ["db"], "partial": False, "layouts": [None], "callbacks": callbacks}
    return save(path, spans, replay=about, **facts)


@pytest.mark.parametrize("suffix", FORMATS)
def test_every_kind_of_payload_comes_back_as_it_was(cli, native, suffix):
    (live,) = traced(cli, NATIVE, "--events", "c,db", arguments=[native.path]).values()
    assert len(live) == 11
    path = as_format(cli, suffix)
    for queued in False, True:
        seen, _ = replayed(path, "c", "db", queued=queued)
        assert notes(seen) == notes(live)
    starts = sorted(round(each["ts"] * 1000) for each in cli.events(cat="c"))
    assert [time for time, note in seen if note[0] == "c" and note[3] != "EXIT"] == starts


@pytest.mark.slow_native
@pytest.mark.parametrize("suffix", FORMATS)
@pytest.mark.pyopencl
def test_a_device_profiler_sees_what_it_saw_live(cli, suffix):
    source = f"""
        import runpy
        listen("device")
        runpy.run_path("{ROOT}/docs/examples/saxpy.py")
        atexit.register(save)
    """
    (live,) = traced(cli, source).values()
    seen, gaps = replayed(as_format(cli, suffix), "device")
    work = {"launch", "copy", "alloc", "sync", "completed"}
    assert sorted(n for n in notes(seen) if n[1] in work) == sorted(
        n for n in notes(live) if n[1] in work
    )
    assert {note[1] for note in notes(seen)} > work and gaps == []


@pytest.mark.slow_native
def test_operators_come_back_with_their_nodes_shapes_modules_and_memory(cli):
    pytest.importorskip("torch")
    domains = [f"libtorch.{name}" for name in ("op", "inputs", "range", "module", "memory")]
    source = f"""
        import torch
        model, batch = torch.nn.Sequential(torch.nn.Linear(4, 2)), torch.ones(3, 4)
        listen(*{domains})
        with torch.profiler.record_function("step"):
            model(batch).sum().backward()
        save()
    """
    (live,) = traced(cli, source, "--shapes", "--modules", "--memory").values()
    seen, gaps = replayed(as_format(cli, "pftrace"), *domains)
    first = notes(seen).index(live[0][1])
    assert notes(seen)[first : first + len(live)] == notes(live) and gaps == []
    assert {note[0] for note in notes(live)} == set(domains)


def test_batched_and_c_handlers(cli, native, counter):
    source = """
        import nvtx
        for step in range(70_000):
            with nvtx.annotate("step", payload=step):
                pass
    """
    cli.trace(source, "--source", "nvtx")
    replay, arrays = Replay(cli.folder / "run.json", board := Switchboard()), []
    board.register("nvtx", "range", arrays.append, batch=True)
    board.register("nvtx", "range", CHandler(native.lib.count, counter))
    assert replay.play() == [] and counter.value == 140_000
    enters = [each[each["site"] == Site.ENTER] for each in arrays]
    assert [step for each in enters for step in each["payload"]] == list(range(70_000))
    starts = [round(each["ts"] * 1000) for each in cli.events(cat="nvtx")]
    assert [time for each in enters for time in each["time_ns"].tolist()] == starts


def test_a_c_handler_gets_each_spans_own_slot(tmp_path, native):
    path = made(tmp_path / "run.json", [span("query", at, at + 7) for at in range(1, 99)])
    replay, counts = Replay(path, board := Switchboard()), (ctypes.c_long * 3)()
    board.register("db", "query", CHandler(native.lib.check_pairs, counts))
    replay.play()
    assert list(counts) == [98, 98, 0]


def test_events_are_in_the_order_of_their_times_across_batches(tmp_path, monkeypatch):
    chance = random.Random(5)
    starts = [chance.randrange(1, 3000) for _ in range(4000)]
    spans = [
        span("query", at, at + chance.choice([0, 1, 2, 30, 2500]), tid=1 + at % 3, data=number)
        for number, at in enumerate(starts)
    ]
    path = made(tmp_path / "run.json", spans)
    monkeypatch.setattr(batches, "ROWS", 100)
    replay = Replay(path, board := Switchboard())
    with Recorder(board, "db") as recorder:
        replay.play(partial=True)
    times = [event.time_ns for event in recorder.events]
    assert times == sorted(times)
    ends = {}
    for event in recorder.events:
        ends.setdefault(event.data, []).append((event.site, event.time_ns // 1000, event.thread))
    assert ends == {
        each["args"]["data"]: [
            (Site.ENTER, each["ts"], each["tid"]),
            (Site.EXIT, each["ts"] + each["dur"], each["tid"]),
        ]
        for each in spans
    }


def test_spans_that_begin_or_end_together_still_nest(tmp_path):
    times = {"inner": (1, 2), "next": (2, 3), "outer": (1, 3), "after": (3, 4)}
    path = made(tmp_path / "run.json", [span("query", *at, data=n) for n, at in times.items()])
    replay = Replay(path, board := Switchboard())
    with Recorder(board, "db") as recorder:
        replay.play()
    order = " ".join(event.data for event in recorder.events)
    assert order == "outer inner inner next next outer after after"


def test_each_process_can_be_replayed_alone(cli):
    source = """
        listen("db")
        if not (child := os.fork()):
            query.emit("child"), save(), os._exit(0)
        os.waitpid(child, 0), query.emit("parent"), save()
    """
    live = traced(cli, source, "--events", "db")
    assert sorted(Replay(cli.folder / "run.json", Switchboard()).pids) == sorted(live)
    for pid, seen in live.items():
        assert notes(replayed(cli.folder / "run.json", "db", pid=pid)[0]) == notes(seen)
    with pytest.raises(ValueError, match="no events of process 1,"):
        Replay(cli.folder / "run.json", Switchboard(), pid=1)


def gaps_for(path, *selector, **options):
    replay = Replay(path, board := Switchboard())
    board.register(*selector, lambda event: None, **options)
    return replay.play(partial=True)


def test_a_tool_is_told_what_was_not_recorded(cli):
    source = """
        import dataclasses
        more = switchboard.default().add_domain("more", ["a1", "b", "object"])
        more["a1"].emit(), more["b"].emit(), query.emit([1])
        more["object"].emit(dataclasses.make_dataclass("Query", ["sql"])("select 1"))
    """
    cli.trace(source, "--events", "db,more:a*,more:object")
    path = cli.folder / "run.json"
    assert gaps_for(path, "db", "*") == gaps_for(path, "more", "a1") == []
    assert "device:launch, of which" in gaps_for(path, "device", "launch")[0]
    assert "libtorch.op, of which" in gaps_for(path, "libtorch.op", "*")[0]
    assert "of more but more:a*, more:object" in gaps_for(path, "more", "b")[0]
    assert "stacks" in gaps_for(path, "db", "query", stack=2)[0]
    replay = Replay(path, board := Switchboard())
    with Recorder(board, "more", "object") as recorder:
        with pytest.raises(TraceError, match="lacks part of the payloads of more:object"):
            replay.play()
        assert recorder.events[0].data.sql == "select 1"


def test_a_tool_is_told_of_a_native_payload_that_was_not_kept(cli, native):
    source = """
        import ctypes
        from support import Native
        class Text(ctypes.Structure):
            _fields_ = [("text", ctypes.c_char_p)]
        board, native = switchboard.default(), Native(sys.argv[1])
        board.add_domain("c", ["short", "long", "opaque"], layouts={"short": Text, "long": Text})
        for name, size in ("short", 9), ("long", 1 << 20), ("opaque", 9):
            native.emit(native.find(board, "c", name), Text(b"x" * size))
    """
    cli.trace(source, "--events", "c", arguments=[native.path])
    (gap,) = gaps_for(cli.folder / "run.json", "c", "*")
    assert gap.startswith("part of the payloads of c:long, c:opaque,")


@pytest.mark.parametrize(
    ("facts", "gap"),
    [
        ({"lost": 3}, "3 events, which the recording lost"),
        ({"overwritten": 4}, "4 earlier events"),
        ({"snapshot": True}, "only a stretch"),
        ({"gaps": ["cuda: held"]}, "cuda: held"),
    ],
)
def test_a_tool_is_told_what_the_recording_lost(tmp_path, facts, gap):
    (told,) = gaps_for(made(tmp_path / "run.json", [span("query", 1, 2)], **facts), "db", "*")
    assert gap in told


@pytest.mark.parametrize("suffix", FORMATS)
def test_a_trace_without_layouts_gives_its_calls_and_says_what_it_lacks(suffix):
    seen, gaps = replayed(TESTS / f"data/trace-format-1.{suffix}", "device", "opencl.resource")
    launches = [note for note in notes(seen) if note[1] == "launch"]
    assert len(launches) == 12 and "'kernel': 'saxpy', 'index': 5" in launches[-1][-1]
    assert [gap.partition(",")[0] for gap in gaps[:2]] == ["device", "opencl.resource"]
    assert "older switchboard" in gaps[2]


@pytest.mark.parametrize("suffix", FORMATS)
def test_a_stored_trace_with_layouts_replays_whole(suffix):
    seen, gaps = replayed(TESTS / f"data/trace-format-1-layouts.{suffix}", "device")
    kernels = [n for n in notes(seen) if n[1] == "completed" and "'kernel': 'saxpy'" in n[-1]]
    assert (len(kernels), gaps) == (6, [])


@pytest.mark.slow_native
def test_any_value_in_a_layout_or_a_payload_is_replayed_or_refused(cli, native):
    traced(cli, NATIVE, "--events", "c,db", arguments=[native.path])
    whole, chance, outcomes = (cli.folder / "run.json").read_text(), random.Random(7), set()
    values = [None, True, -1, 3, 15, 2**31, 2**70, 1.5, "", "x" * 99, [], [[1]], [0] * 99, {}]
    for _ in range(300):
        events = json.loads(whole)["traceEvents"]
        holders, places = [events[0]["args"]["replay"], *(e["args"] for e in events[1:6])], []
        for holder in holders:
            for key in holder if isinstance(holder, dict) else range(len(holder)):
                places.append((holder, key))
                holders += [holder[key]] if isinstance(holder[key], dict | list) else []
        holder, key = chance.choice(places)
        holder[key] = chance.choice(values)
        (cli.folder / "odd.json").write_text(json.dumps({"traceEvents": events}))
        try:
            replayed(cli.folder / "odd.json", "c", "db", pending=True, queued=False)
            outcomes.add("replayed")
        except TraceError:
            outcomes.add("refused")
    assert outcomes == {"replayed", "refused"}
