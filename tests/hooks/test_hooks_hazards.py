"""pluggy's users have reported these failures. Ordering and async have files of their own."""

import gc
import sys
import weakref

import pytest
from hook_support import answering, hookimpl, manager, passing, plugin, raising
from support import assert_flat

from switchboard import hooks


@pytest.mark.parametrize("style", ["wrapper", "hookwrapper"])
def test_stop_iteration_under_wrappers_reaches_the_caller(style):
    stop = StopIteration("mine")
    pm = manager(raising(stop), passing(), plugin(lambda: (yield), **{style: True}), passing())
    with pytest.raises(StopIteration) as caught:
        pm.hook.work(value=1)
    assert caught.value is stop


def test_temporary_subset_callers_are_freed():
    pm = manager(answering(0), answering(1))

    def blocks_after(rounds):
        for _ in range(rounds):
            subset = pm.subset_hook_caller("work", [pm.get_plugin("p0")])
            assert subset(value=1) == [1]
        reference = weakref.ref(subset)
        del subset
        assert reference() is None
        gc.collect()
        return sys.getallocatedblocks()

    assert_flat(blocks_after, 100, 5000, limit=500)


def test_a_plugin_that_fails_on_its_third_hook_leaves_nothing(board):
    class Plugin:
        another = hookimpl(lambda self: 1)
        ready = hookimpl(lambda self: seen.append("ready"))
        work = hookimpl(lambda self, unknown: 1)

    pm, seen = manager(board=board), []
    pm.hook.ready.call_historic(kwargs={"value": 1})
    with pytest.raises(hooks.PluginValidationError, match="unknown"):
        pm.register(Plugin(), "name")
    assert (pm.list_name_plugin(), pm.hook.ready.get_hookimpls(), seen) == ([], [], [])
    assert not hasattr(pm.hook, "another")
    assert "another" not in board.domain("hooks.app")


def test_an_unregistered_plugin_is_freed():
    class Plugin:
        work = hookimpl(lambda self: 1)

    pm = manager(answering(0), Plugin())
    subset = pm.subset_hook_caller("work", [pm.get_plugin("p0")])
    assert (pm.hook.work(value=1), subset(value=1)) == ([1, 0], [1])
    reference = weakref.ref(pm.unregister(name="p1"))
    assert reference() is None


@pytest.mark.parametrize("isolate", [False, lambda *_: None], ids=["plain", "isolated"])
@pytest.mark.parametrize("heard", [False, True])
def test_calls_leak_no_references(board, isolate, heard):
    def work(value, absent=None, fail=False):
        if fail:
            raise KeyError(value)
        return value

    def twice(value, again=False):
        result = yield value
        if again:
            yield value
        return result

    old_style = plugin(lambda value: (yield value), hookwrapper=True)
    pm = manager(plugin(work), old_style, plugin(twice, wrapper=True), board=board, isolate=isolate)
    if heard:
        board.register("hooks.app", "work", lambda event: None)

    class Value:
        pass

    for options in ({}, {"fail": False}, {"fail": True}, {"again": True}):
        value = Value()
        reference = weakref.ref(value)
        hooks.Result.from_call(lambda: pm.hook.work(value=value, **options))  # noqa: B023
        value = None
        gc.collect()
        assert reference() is None
