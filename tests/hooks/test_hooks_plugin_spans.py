"""Each implementation can have a span, and a plugin written for pluggy can catch our errors."""

import asyncio
import gc
import pickle

import pluggy
import pytest

from switchboard import Site, hooks

hookimpl = hooks.HookimplMarker("p")


class Plain:
    @hookimpl
    def work(self, x):
        return 1 // x


class Wrapper:
    @hookimpl(wrapper=True)
    def work(self):
        return [*(yield), "wrapped"]


def listen(board):
    events = []

    def note(event):
        outcome = type(event.error).__name__ if event.error else event.result
        events.append((event.name, outcome) if event.site is Site.EXIT else event.name)

    board.register("hooks.p.plugins", "*", note, pending=True)
    return events


def manager(board, **options):
    pm = hooks.PluginManager("p", board=board, **options)
    pm.register(Plain(), "plain")
    pm.register(Wrapper(), "wrapper")
    return pm


@pytest.fixture(params=["called", "awaited"])
def call(request):
    if request.param == "called":
        return lambda pm, x: pm.hook.work(x=x)
    return lambda pm, x: asyncio.run(pm.ahook.work(x=x))


def test_a_wrapper_has_a_span_on_each_side_of_what_it_wraps(board, call):
    events, pm = listen(board), manager(board)
    assert call(pm, 1) == [1, "wrapped"] and events == []
    pm.enable_plugin_spans()
    assert call(pm, 1) == [1, "wrapped"]
    assert events == [
        *["wrapper.work", ("wrapper.work", None)],
        *["plain.work", ("plain.work", 1)],
        *["wrapper.work", ("wrapper.work", [1, "wrapped"])],
    ]


def test_an_isolated_failure_is_in_the_plugins_span(board, call):
    events, pm = listen(board), manager(board, isolate=lambda *_: None)
    pm.enable_plugin_spans()
    assert call(pm, 0) == ["wrapped"]
    assert ("plain.work", "ZeroDivisionError") in events


def test_a_listener_may_come_late_and_choose_one_plugin(board):
    pm, heard = manager(board), []
    pm.enable_plugin_spans()
    pm.hook.work(x=1)
    board.register("hooks.p.plugins", "plain.*", lambda event: heard.append(event.data))
    with pytest.raises(ZeroDivisionError):
        pm.hook.work(x=0)
    assert heard == [("plain", "work")] * 2


@pytest.mark.parametrize(
    ("name", "shown"),
    [
        (None, f"{__name__}.Plain.work"),
        ("a\nb[*]", "a_b[*].work"),
        ("é" * 300 + "/conftest.py", "é" * 119 + "/conftest.py.work"),
    ],
    ids=["none", "unprintable", "long"],
)
def test_any_plugin_name_gives_a_span(board, name, shown):
    events, pm = listen(board), hooks.PluginManager("p", board=board)
    pm.enable_plugin_spans()
    pm.register(Plain(), name)
    assert pm.hook.work(x=1) == [1] and events == [shown, (shown, 1)]


def test_the_domain_goes_with_its_manager(board):
    pm = manager(board)
    pm.enable_plugin_spans()
    pm.enable_plugin_spans()
    pm.hook.work(x=1)
    assert "hooks.p.plugins" in [domain.name for domain in board.domains]
    del pm
    gc.collect()
    assert not [domain for domain in board.domains if domain.name.startswith("hooks.")]


def test_a_plugin_catches_our_errors_by_pluggys_classes(board):
    pm = manager(board)
    with pytest.raises(pluggy.HookCallError, match="must provide argument 'x'") as called:
        pm.hook.work()
    with pytest.raises(pluggy.PluginValidationError, match="unknown hook") as validated:
        pm.check_pending()
    assert isinstance(validated.value, hooks.PluginValidationError)
    assert isinstance(validated.value.plugin, Plain)
    copy = pickle.loads(pickle.dumps(called.value))
    assert isinstance(copy, hooks.HookCallError) and type(copy) is type(called.value)
    assert copy.args == called.value.args
