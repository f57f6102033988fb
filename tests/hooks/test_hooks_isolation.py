import asyncio

import pytest
from hook_support import answering, install, manager, passing, plugin, raising

from switchboard import hooks


@pytest.fixture
def reports():
    return []


@pytest.fixture
def isolated(reports):
    def report(name, hook, error):
        reports.append((name, hook, type(error).__name__))

    return lambda *plugins: manager(*plugins, isolate=report)


@pytest.fixture(params=["plain", "awaited"])
def call(request):
    if request.param == "plain":
        return lambda pm, hook="work": getattr(pm.hook, hook)(value=1)
    return lambda pm, hook="work": asyncio.run(getattr(pm.ahook, hook)(value=1))


def test_the_others_run(isolated, reports, call):
    pm = isolated(answering(0), raising(KeyError()), answering(2), passing())
    assert (call(pm), reports) == ([2, 0], [("p1", "work", "KeyError")])
    assert call(isolated(answering(0, "pick"), raising(KeyError(), "pick")), "pick") == 0


@pytest.mark.filterwarnings("ignore::switchboard.hooks.PluggyTeardownRaisedWarning")
@pytest.mark.parametrize("style", ["wrapper", "hookwrapper"])
@pytest.mark.parametrize(
    "wrapper",
    [lambda: (1 / 0, (yield)), lambda: ((yield), 1 / 0), lambda: ((yield), (yield))],
    ids=["setup", "teardown", "twice"],
)
def test_a_failing_wrapper_leaves_the_outcome_as_it_was(isolated, reports, call, style, wrapper):
    assert call(isolated(answering(0), plugin(wrapper, **{style: True}), passing())) == [0]
    assert [name for name, *_ in reports] == ["p1"]


def test_async_failures(isolated, reports):
    async def work():
        raise KeyError

    async def wrapper():
        yield
        raise IndexError

    pm = isolated(answering(0), plugin(work), plugin(wrapper, wrapper=True))
    assert asyncio.run(pm.ahook.work(value=1)) == [0]
    assert reports == [("p1", "work", "KeyError"), ("p2", "work", "IndexError")]


def test_an_exit_and_the_hosts_own_mistake_get_through(isolated, reports, call):
    with pytest.raises(SystemExit):
        call(isolated(raising(SystemExit()), passing()))
    with pytest.raises(hooks.HookCallError):
        call(
            isolated(plugin(lambda other: 0, "unspecified"), passing("unspecified")), "unspecified"
        )
    assert reports == []


class Stop(BaseException):
    """This is no `Exception`, just as greenlet's GreenletExit is none."""


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("kind", [Stop, KeyboardInterrupt, asyncio.CancelledError])
@pytest.mark.parametrize("style", ["wrapper", "hookwrapper"])
def test_what_is_no_exception_gets_through(isolated, reports, call, kind, style):
    def stop():
        raise kind

    for wrapper in (lambda: (stop(), (yield)), lambda: ((yield), stop())):
        with pytest.raises(kind):
            call(isolated(answering(0), plugin(wrapper, **{style: True}), passing()))
    with pytest.raises(kind):
        call(isolated(plugin(stop), passing()))
    assert reports == []


def test_the_report_may_unregister_the_plugin_or_raise(call):
    def report(name, hook, error):
        if isinstance(error, IndexError):
            raise error
        pm.set_blocked(name)

    pm = manager(answering(0), raising(KeyError()), passing(), isolate=report)
    assert (call(pm), pm.is_blocked("p1")) == ([0], True)
    pm.register(raising(IndexError()))
    with pytest.raises(IndexError):
        call(pm)


def test_history(isolated, reports):
    pm = isolated()
    for value in (0, 1):
        pm.hook.ready.call_historic(reports.append, {"value": value})
    assert pm.register(plugin(lambda value: 1 / value, "ready"), "late") == "late"
    assert reports == [("late", "ready", "ZeroDivisionError"), 1]


def test_an_entry_point_that_does_not_load(isolated, reports, tmp_path, monkeypatch):
    install(tmp_path, broken="json:absent", sound="csv")
    monkeypatch.syspath_prepend(tmp_path)
    assert isolated().load_setuptools_entrypoints("app") == 1
    assert reports == [("broken", None, "AttributeError")]
    with pytest.raises(AttributeError):
        manager().load_setuptools_entrypoints("app")


def test_true_logs_with_the_traceback_at_a_limited_rate(caplog):
    pm = manager(answering(0), raising(KeyError("lost")), isolate=True)
    assert [pm.hook.work(value=1) for _ in range(20)] == [[0]] * 20
    assert [record.name for record in caplog.records] == ["switchboard"] * 5
    assert all(part in caplog.text for part in ("p1", "hooks.app", "work", "in fail", "'lost'"))
