"""`device.completed`, from work that ends later than its call."""

import ctypes
import threading

import pytest
from support.nvidia import RESOURCE, includes

import switchboard
from switchboard import Site, StateError


@pytest.mark.slow_native
@pytest.mark.parametrize("version", [0, 130001, 21], ids=["13.5", "13.0", "12.3"])
def test_every_kind_of_work_completes_where_it_was_submitted(run, version):
    script = """
        other, taken = Program(1), listen("device", ["launch", "copy", "fill", "completed"])
        other.scale(scale := other.load(two), 0, 1)
        with app.current():
            switchboard.push_external_id(7), switchboard.push_external_id(2**64 - 1)
            app.call("cuMemsetD8Async", app.address, 0, 24, None)
            assert switchboard.pop_external_id() == 2**64 - 1
            ends = other.address, other.context, app.address, app.context
            app.call("cuMemcpyPeerAsync", *ends, 16, None)
            switchboard.pop_external_id()
            app.call("cuMemcpyHtoDAsync_v2", app.address, bytes(8), 8, None)
        assert cupti["queued"] == 4 and board.collect() and not cupti["forced_flushes"]
        events = taken()
        assert [e.name for e in events[:4]] == ["launch", "fill", "copy", "copy"]
        where = [(e.correlation, e.data.device, e.data.context, e.data.external_id) for e in events]
        assert where[:4] == where[4:] and [row[1:] for row in where[:4]] == [
            (1, other.context, 0), (0, app.context, 2**64 - 1), (0, app.context, 7),
            (0, app.context, 0),
        ]
        assert [(e.data.kernel, e.data.fill, e.data.bytes) for e in events[4:]] == [
            ("scale(float*, int)", False, 0), (None, True, 24), (None, False, 16), (None, False, 8)
        ]
        kernel = events[4].data
        assert (kernel.grid, kernel.block, kernel.graph_id) == ((8, 1, 1), (32, 1, 1), 0)

        with other.capturing() as stream:
            other.scale(scale, 0, 1, stream)
            other.call("cuMemsetD8Async", other.address, 0, 4, stream)
            other.call("cuMemcpyPeerAsync", *ends, 16, stream)
        assert [e.data.captured for e in taken()] == [True] * 3
        switchboard.push_external_id(5)
        other.call("cuGraphLaunch", other.graph, None)
        assert board.collect()
        launch, *nodes = taken()
        assert [(e.correlation, e.data.external_id, e.data.graph_id) for e in nodes] == [
            (launch.correlation, 5, 2)
        ] * 3
        assert [kernel.grid_id, *(e.data.grid_id for e in nodes)] == [1, 2, 0, 0]
        assert [e.data.node_id for e in nodes] == [2 << 32 | at for at in range(3)]
    """
    run(script, version)


def test_work_that_still_runs_is_awaited_at_a_detach_and_at_the_exit_unseen(run):
    done = run("""
        taken, scale = listen("device", ["completed", "sync"]), app.load(two)
        driver = listen("cuda.driver", "cuCtxSynchronize*")
        app.scale(scale, 0, 1)
        with board.suspended():
            assert [event.name for event in taken()] == ["completed"] and driver() == []
        board.register("device", "completed", lambda event: print(event.data.kernel))
        app.scale(scale, 0, 1)
    """)
    assert done.stdout == "scale(float*, int)\n"


@pytest.mark.slow_native
@pytest.mark.parametrize("begun", ["before", "after"])
def test_nothing_waits_for_the_device_during_a_capture(run, begun):
    """`begun` says whether the capture began before anyone listened."""
    run(f"""
        scale = app.load(two)
        {begun == "after"} and listen("device", "completed")
        with app.capturing() as stream:
            taken = listen("device", ["launch", "completed"])
            app.scale(scale, 0, 1, stream)
            assert not board.collect() and [event.data.captured for event in taken()] == [True]
        app.scale(scale, 0, 1, stream)
        assert board.collect() and [event.name for event in taken()] == ["launch", "completed"]
    """)


def test_collecting_is_bounded_and_loses_nothing(run):
    run("""
        taken = listen("device", "completed")
        app.scale(app.load(two), 0, 1)
        cupti["stalled"] = 1
        assert not board.collect(0.05) and not board.collect(0.05) and taken() == []
        cupti["stalled"] = 0
        assert board.collect() and len(taken()) == 1 and board.attach("cuda").status.dropped == 0
    """)


def test_a_handler_of_the_source_cannot_collect(run):
    run("""
        answers, taken = [], listen("device", "completed")
        collect = lambda event: answers.append(board.collect(1))
        board.register("device", ["module_loaded", "completed"], collect, queued=False)
        app.scale(app.load(two), 0, 1)
        assert board.collect() and answers == [False, False] and len(taken()) == 1
    """)


@pytest.mark.parametrize("stops", [0, 1])
def test_what_is_lost_is_counted_and_what_had_ended_is_kept(run, stops):
    run(f"""
        source, taken, scale = board.attach("cuda"), listen("device", "completed"), app.load(two)
        cupti["records_to_drop"], cupti["records_without_times"] = 2, 1
        for _ in range(4):
            app.scale(scale, 0, 1)
        assert board.collect() and (len(taken()), source.status.dropped) == (1, 3)
        app.scale(scale, 0, 1), app.call("cuCtxSynchronize"), app.scale(scale, 0, 1)
        cupti["stalled"], cupti["stops_at_incomplete"] = 1, {stops}
        finalize_while_stalled(board)
        cupti["stalled"] = 0
        assert (len(taken()), source.status.dropped) == (1, 4)
        assert "at least 4 of its records" in source.take_gaps()[0] and source.take_gaps() == []
    """)


def test_a_trace_has_the_work_that_its_program_left_running_and_says_what_it_lost(cli, library):
    script = """
        from support.cuda import Program, ctypes, ptx
        ctypes.CDLL(sys.argv[1])
        app = Program()
        scale, app.counter("records_to_drop").value = app.compile(ptx(2)), 1
        for _ in range(3):
            app.scale(scale, 0, 1)
        app.call("cuMemsetD8Async", app.address, 0, 24, None)
    """
    done = cli.trace(script, arguments=[library()])
    (fill,) = cli.events(cat="device.completed", name="fill")
    assert fill["args"]["bytes"] == 24 and cli.events(ph="f", ts=fill["ts"], tid=fill["tid"])
    assert len(cli.events(cat="device.completed", name="scale(float*, int)")) == 2
    assert "Not recorded: cuda: the device's times of some operations" in done.err
    assert [event["name"] for event in cli.events(cat="cuda.resource")] == ["module_loaded"]


def test_c_labels_work_and_collects_it(stand_in, cuda, listen, libraries):
    taken, before = listen("device", "completed"), cuda.status.dropped
    stand_in["records_to_drop"] = 1
    tools = ctypes.PyDLL(str(libraries("cupti_tools.c", *includes(13))))
    assert tools.collect_from_c(stand_in.lib.launch) >= cuda.status.dropped == before + 1
    assert [event.data.external_id for event in taken()] == [7, 7]


def test_each_thread_has_its_own_external_ids(stand_in, cuda, listen):
    def labelled():
        switchboard.push_external_id(7)
        stand_in.launch()

    taken, thread = listen("device", "launch", site=Site.EXIT), threading.Thread(target=labelled)
    thread.start(), thread.join(), stand_in.launch()
    assert [event.data.external_id for event in taken()] == [7, 0]
    with pytest.raises(StateError, match="no external id"):
        switchboard.pop_external_id()
    for bad, error in [(0, ValueError), (2**64, ValueError), ("7", TypeError)]:
        with pytest.raises(error, match="an external id must be"):
            switchboard.push_external_id(bad)


def test_a_context_that_has_ended_is_named_but_not_waited_for(run):
    run(f"""
        taken = listen("device", "completed")
        other = Program(1)
        cupti.lib.instant({RESOURCE}, 2, 0, None)  # context_destroy_starting
        cupti["waits"] = 0
        assert board.collect() and cupti["waits"] == 0 and taken()[0].data.context == other.context
    """)


@pytest.mark.slow_native
@pytest.mark.parametrize(("version", "calls"), [(0, 1), (130001, 1), (21, 11)])
def test_only_calls_that_submit_work_get_records_where_cupti_can_choose(run, version, calls):
    script = f"""
        taken, scale = listen("device", "completed"), app.load(two)
        before = cupti["recorded_calls"]
        for _ in range(10):
            app.get("cuCtxGetCurrent")
        app.scale(scale, 0, 1)
        assert cupti["recorded_calls"] - before == {calls}
        assert board.collect() and taken()[0].correlation
    """
    run(script, version)


@pytest.mark.slow
def test_a_block_leaves_out_the_callback_that_comes_with_every_launch(run):
    run("""
        import json
        from switchboard.tools.trace import record
        board.attach("cuda")
        with record("run.json"):
            app.scale(app.load(two), 0, 1)
        events = json.loads(Path("run.json").read_text())["traceEvents"]
        assert [e["name"] for e in events if e.get("cat") == "cuda.resource"] == ["module_loaded"]
    """)
