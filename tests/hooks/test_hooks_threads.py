import sys
import threading
from functools import partial

import pytest
from hook_support import answering, hookimpl, manager, passing, plugin
from support import PATIENCE, TESTS, in_threads, run_python


@pytest.fixture(autouse=True)
def frequent_switches():
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    yield
    sys.setswitchinterval(interval)


def test_calls_see_a_plugin_whole_or_not_at_all_while_others_register():
    pm, finished = manager(answering("base"), passing()), []
    subset = pm.subset_hook_caller("work", [pm.get_plugin("p1")])

    def churn(name):
        twice = answering(name)
        twice.again = answering(name, specname="work").work
        try:
            for _ in range(300):
                pm.register(twice, name)
                assert pm.hook.work(value=1).count(name) == 2
                pm.unregister(twice)
                assert name not in subset(value=1)
        finally:
            finished.append(name)

    def call(caller):
        while len(finished) < 2:
            results = caller(value=1)
            assert results[-1] == "base"
            assert {results.count("a"), results.count("b")} <= {0, 2}

    callers = partial(call, pm.hook.work), partial(call, subset)
    in_threads(*callers, partial(churn, "a"), partial(churn, "b"))
    assert pm.hook.work(value=1) == ["base"]


def test_each_plugin_gets_each_historic_call_once():
    pm, seen = manager(), [[] for _ in range(60)]

    def register(lists):
        for each in lists:
            pm.register(plugin(lambda value, each=each: each.append(value), "ready"))

    def call():
        for value in range(300):
            pm.hook.ready.call_historic(kwargs={"value": value})

    in_threads(call, partial(register, seen[:30]), partial(register, seen[30:]))
    assert seen == [list(range(300))] * 60


def test_one_of_the_threads_that_race_for_a_name_wins():
    pm, barrier, winners = manager(), threading.Barrier(3, timeout=PATIENCE), []

    def race():
        for number in range(100):
            barrier.wait()
            try:
                winners.append(pm.register(answering(number), f"n{number}"))
            except ValueError:
                continue

    in_threads(race, race, race)
    assert len(winners) == 100
    assert pm.hook.work(value=1) == list(reversed(range(100)))


def test_a_plugin_may_wait_for_a_thread_that_registers():
    def ready():
        thread = threading.Thread(target=pm.register, args=[answering("other")], daemon=True)
        thread.start()
        thread.join(PATIENCE)
        return thread.is_alive()

    pm, stuck = manager(), []
    pm.hook.ready.call_historic(stuck.append, {"value": 1})
    pm.register(plugin(ready, "ready"))
    assert (stuck, pm.hook.work(value=1)) == ([False], ["other"])


def test_a_plugin_unregistered_during_its_history_stays_out():
    pm, leaving = manager(), answering(1)
    leaving.ready = hookimpl(lambda: pm.unregister(leaving))
    pm.hook.ready.call_historic(kwargs={"value": 1})
    pm.register(leaving)
    assert (pm.get_plugins(), pm.hook.work(value=1)) == (set(), [])


def test_managers_of_one_name_come_and_go_on_many_threads(board):
    seen = []
    board.register("hooks.app", "work", lambda event: seen.append(1), pending=True)

    def churn():
        for _ in range(100):
            assert manager(answering(1), board=board).hook.work(value=1) == [1]

    in_threads(churn, churn, churn)
    assert (len(seen), board.domains) == (600, ())


def test_a_child_forked_while_another_thread_registers_can_register():
    script = f"""
        import os, signal, sys, threading, time
        sys.path.append({str(TESTS / "hooks")!r})
        from hook_support import answering, manager

        class Slow:
            def __eq__(self, other):  # a manager compares plugins while it holds its lock
                inside.set()
                time.sleep(0.2)
                return False

        pm, inside = manager(Slow()), threading.Event()
        threading.Thread(target=pm.register, args=[object()]).start()
        inside.wait()
        if os.fork() == 0:
            signal.alarm(30)
            os._exit(manager(answering(7)).hook.work(value=1)[0])
        assert os.waitstatus_to_exitcode(os.wait()[1]) == 7
    """
    run_python(script)
