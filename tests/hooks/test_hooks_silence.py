"""What pluggy takes without a warning or an error, we do too. Each test runs on both."""

import functools
import pickle
import warnings
from types import SimpleNamespace

import pluggy
import pytest
from hook_support import hookimpl, hookspec, plugin
from support import run_python

from switchboard import hooks

pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture(params=[pluggy, hooks], ids=["pluggy", "switchboard"])
def lib(request):
    return request.param


@pytest.fixture
def pm(lib):
    return lib.PluginManager("app")


@hookspec
def shared(item): ...


def test_specs_that_need_no_self(pm):
    class TimeoutHooks:
        borrowed = shared

        @hookspec
        def pytest_timeout_set_timer(item, settings): ...

        @hookspec
        def pytest_timeout_cancel_timer(item): ...

        @hookspec
        def optional(item=1): ...

    pm.add_hookspecs(TimeoutHooks)
    assert {name: caller.spec.argnames for name, caller in vars(pm.hook).items()} == {
        "borrowed": ("item",),
        "optional": (),
        "pytest_timeout_cancel_timer": ("item",),
        "pytest_timeout_set_timer": ("item", "settings"),
    }


def test_a_missing_self_is_not_shown_by_default_and_can_be_filtered(lib):
    script = f"""
        import warnings, {lib.__name__} as lib
        class Careless:
            @lib.HookspecMarker("app")
            def work(value): ...
        lib.PluginManager("app").add_hookspecs(Careless)
        warnings.simplefilter("error")
        warnings.filterwarnings("ignore", ".* first parameter 'value' is not 'self'[.]")
        lib.PluginManager("app").add_hookspecs(Careless)
    """
    assert run_python(script, PYTHONWARNINGS="").stderr == ""


@pytest.mark.parametrize("category", [pluggy.PluggyTeardownRaisedWarning, pluggy.PluggyWarning])
def test_a_filter_on_pluggys_class_applies(lib, pm, category):
    pm.register(plugin(lambda: ((yield), 1 / 0), hookwrapper=True))
    with pytest.raises(lib.PluggyTeardownRaisedWarning) as caught:
        pm.hook.work()
    assert type(pickle.loads(pickle.dumps(caught.value))) is type(caught.value)
    warnings.simplefilter("ignore", category)
    with pytest.raises(ZeroDivisionError):
        pm.hook.work()


def test_registering_does_not_run_a_plugins_lookup(pm):
    class Noisy:
        __slots__ = ("empty",)

        def __getattribute__(self, name):
            if not name.startswith("__"):
                warnings.warn(f"{name} is deprecated", stacklevel=1)
            return super().__getattribute__(name)

        @hookimpl
        def work(self):
            return 1

    pm.register(Noisy())
    assert pm.hook.work() == [1]


def test_a_classmethod_outside_a_class_is_ignored(pm):
    pm.register(SimpleNamespace(work=classmethod(hookimpl(lambda cls: 1))))
    assert vars(pm.hook) == {}


def test_a_function_that_wraps_an_object_gets_no_arguments(pm):
    class Doubler:
        def __call__(self, injected):
            return 2 * injected

    doubler = Doubler()
    pm.register(plugin(functools.wraps(doubler)(lambda: doubler(2))))
    assert pm.hook.work() == [4]


def test_an_exception_can_be_forced_away(lib):
    outcome = lib.Result(None, KeyError())
    outcome.force_exception(None)
    assert (outcome.get_result(), outcome.excinfo) == (None, None)


def test_a_trace_of_unusual_values_reads_the_same():
    def having(**methods):
        return type("Odd", (), methods)()

    def refuse(_):
        raise type("Unprintable", (Exception,), {"__repr__": refuse})

    values = {
        "path": having(__fspath__=str, __str__=lambda _: "str", __repr__=lambda _: "repr"),
        "line": having(__str__=lambda _: "ended\n"),
        "broken": having(__str__=refuse),
        **dict(enumerate(["", "a b", "a\n", "a\nb", "\udc80", "word"])),
    }
    written = []
    for lib in (pluggy, hooks):
        trace = lib.PluginManager("app").trace
        trace.root.setwriter(written.append)
        trace("values", values)
    theirs, ours = written
    assert ours == theirs
