"""Hook calls are spans on a board."""

import gc
import json
import subprocess
import sys
import weakref

import pytest
from hook_support import answering, manager, plugin, raising
from support import PATIENCE, assert_flat, collect_until, delivery_held

import switchboard
from switchboard import Site, Switchboard, hooks


def test_a_call_is_a_span_with_its_arguments_and_outcome(board):
    error, seen = KeyError(), []
    pm = manager(plugin(lambda: seen.append("ran") or 5), raising(error, "pick"), board=board)
    board.register(
        "hooks.app", "*", lambda e: seen.append((e.name, e.site, e.data, e.result, e.error))
    )
    pm.hook.work(value=1)
    with pytest.raises(KeyError):
        pm.hook.pick(value=2)
    assert seen == [
        ("work", Site.ENTER, {"value": 1}, None, None),
        "ran",
        ("work", Site.EXIT, {"value": 1}, [5], None),
        ("pick", Site.ENTER, {"value": 2}, None, None),
        ("pick", Site.EXIT, {"value": 2}, None, error),
    ]


def test_every_kind_of_call_is_seen(board):
    pm, seen = manager(answering(1), board=board), []
    board.register("hooks.app", "*", lambda event: seen.append(event.data["value"]), site=Site.EXIT)
    pm.hook.work.call_extra([], {"value": "extra"})
    pm.subset_hook_caller("work", pm.get_plugins())(value="subset")
    pm.hook.ready.call_historic(kwargs={"value": "historic"})
    pm.register(answering(1, "ready"))
    pm.register(answering(1, "new"))
    pm.hook.new(value="new")
    pm.enable_tracing()
    pm.hook.work(value="monitored")
    assert seen == ["extra", "subset", "historic", "historic", "new", "monitored"]


def test_a_c_handler_sees_calls(board, native, counter):
    pm = manager(board=board)
    board.register("hooks.app", "work", native.counting(counter), site=Site.ENTER)
    pm.hook.work(value=1)
    assert counter.value == 1


def test_a_handler_cannot_change_or_break_the_call(board):
    pm = manager(plugin(lambda value: value), board=board)
    board.register("hooks.app", "work", lambda event: event.data.clear() or 1 / 0)
    assert (pm.hook.work(value=1), board.stats().errors) == ([1], 2)


@pytest.mark.parametrize(
    "silence",
    [
        lambda board: board.finalize(),
        lambda board: board.disable("hooks.app"),
        lambda board: board.remove_domain("hooks.app"),
    ],
    ids=["finalize", "disable", "remove_domain"],
)
def test_silencing_the_board_stops_no_implementation(board, silence):
    pm, seen = manager(answering(1), board=board), []
    board.register("hooks.app", "work", seen.append)
    silence(board)
    pm.register(answering(2))
    pm.register(answering(3, "new"))
    assert (pm.hook.work(value=1), pm.hook.new(), seen) == ([2, 1], [3], [])


def test_the_default_board_is_the_processs():
    pm = hooks.PluginManager("lonely")
    assert "hooks.lonely" in [domain.name for domain in switchboard.default().domains]
    del pm
    assert "hooks.lonely" not in [domain.name for domain in switchboard.default().domains]


def test_managers_share_a_name_but_no_plugins(board):
    first, second = (manager(answering(n), board=board) for n in (1, 2))
    seen = []
    board.register("hooks.app", "work", lambda event: seen.append(event.result), site=Site.EXIT)
    first.hook.work(value=0)
    caller = second.hook.work
    del first, second
    caller(value=0)
    assert seen == [[1], [2]]
    del caller
    assert board.domains == ()
    manager(answering(3), board=board).hook.work(value=0)
    assert seen == [[1], [2], [3]]


def test_queued_events_outlive_their_manager(board):
    pm, seen = manager(answering(1), board=board), []
    board.register("hooks.app", "work", lambda event: seen.append(event.result), queued=True)
    with delivery_held(board):
        pm.hook.work(value=0)
        del pm
    assert board.flush()
    assert seen == [None, [1]]


def test_dropped_managers_leave_nothing(board):
    def blocks_after(rounds):
        for number in range(rounds):
            pm = hooks.PluginManager(f"app{number}", board=board)
            pm.register(pm)  # a cycle, as in pytest
            manager(answering(1), board=board).hook.work(value=1)
        del pm
        gc.collect()
        gc.collect()  # free-threaded, some of what the first one released needs another
        (getattr(sys, "_clear_internal_caches", None) or sys._clear_type_cache)()
        return sys.getallocatedblocks()

    assert_flat(blocks_after, 20, 400, limit=300)
    assert (board.domains, board.stats().registrations) == ((), 0)


def test_a_board_goes_with_its_managers():
    board = Switchboard()
    manager(board=board)
    with pytest.raises(switchboard.LimitError):
        hooks.PluginManager("x" * 300, board=board)
    reference = weakref.ref(board)
    del board
    collect_until(lambda: reference() is None)


def test_switchboard_trace_records_every_call(tmp_path):
    (tmp_path / "app.py").write_text(
        "from switchboard import hooks\n"
        "class Plugin:\n"
        "    work = hooks.HookimplMarker('app')(lambda self, value: 6 // value)\n"
        "for value in (2, 3, 0):\n"
        "    pm = hooks.PluginManager('app')\n"
        "    pm.register(Plugin())\n"
        "    hooks.Result.from_call(lambda: pm.hook.work(value=value))\n"
        "    del pm\n"
    )
    command = ["-m", "switchboard", "trace", "-o", "run.json", "app.py"]
    subprocess.run([sys.executable, *command], cwd=tmp_path, check=True, timeout=PATIENCE)
    events = json.loads((tmp_path / "run.json").read_text())["traceEvents"]
    spans = [event for event in events if event["ph"] == "X" and "hooks" in event["cat"]]
    assert {(span["cat"], span["name"]) for span in spans} == {("hooks.app", "work")}
    assert [span["args"] for span in spans] == [
        {"data": {"value": 2}, "result": [3]},
        {"data": {"value": 3}, "result": [2]},
        {"data": {"value": 0}, "error": "ZeroDivisionError", "failed": True},
    ]
