"""These tests cover pluggy's API. One that takes `lib` runs against both libraries."""

import enum
import functools
import inspect
import re
import sys
import traceback
from pathlib import PurePosixPath
from types import SimpleNamespace

import pluggy
import pytest
from hook_support import Spec, answering, hookimpl, hookspec, install, manager, plugin, raising
from support import run_python

import switchboard
from switchboard import hooks


@pytest.fixture(params=[pluggy, hooks], ids=["pluggy", "switchboard"])
def lib(request):
    return request.param


@pytest.fixture
def pm(lib):
    pm = lib.PluginManager("app")
    pm.add_hookspecs(Spec)
    return pm


def test_the_exports_are_pluggys():
    assert sorted(hooks.__all__) == sorted(pluggy.__all__)
    assert hooks.__version__.split(".")[:2] == pluggy.__version__.split(".")[:2]


@pytest.mark.parametrize("name", [name for name in pluggy.__all__ if name != "__version__"])
def test_every_public_member_is_there_with_the_same_parameters(name):
    theirs, ours = getattr(pluggy, name), getattr(hooks, name)
    for member in vars(theirs):
        if member.startswith("_") and not (member == "__call__" and "Marker" in name):
            continue
        found = getattr(ours, member)
        if inspect.isfunction(found):
            expected = list(inspect.signature(getattr(theirs, member)).parameters)
            assert list(inspect.signature(found).parameters)[: len(expected)] == expected
    builtins = [base for base in theirs.__mro__ if base.__module__ == "builtins"]
    assert all(issubclass(ours, base) for base in builtins)


def test_importing_switchboard_leaves_hooks_out_and_hooks_leaves_pluggy_out():
    run_python("""
        import sys, switchboard
        assert not [name for name in sys.modules if ".hooks" in name]
        from switchboard import hooks
        assert "pluggy" not in sys.modules
    """)


def test_markers_leave_the_same_marks():
    def marks(lib):
        def function(): ...

        lib.HookspecMarker("app")(firstresult=True)(function)
        lib.HookimplMarker("app")(function, trylast=True, specname="other")
        return vars(function)

    assert marks(hooks) == marks(pluggy)


def test_a_spec_cannot_be_historic_and_firstresult(lib):
    with pytest.raises(ValueError, match="historic"):
        lib.HookspecMarker("app")(lambda: None, firstresult=True, historic=True)


def test_discovery_runs_no_descriptors_and_finds_every_kind_of_method(lib):
    class Base:
        __slots__ = ("empty", "slot")

    class Plugin(Base):
        @hookimpl
        @staticmethod
        def static_outside(value):
            return value

        @staticmethod
        @hookimpl
        def static_inside(value):
            return value

        @hookimpl
        @classmethod
        def class_outside(cls, value):
            return value

        @hookimpl
        def method(this, value):
            return value

        @property
        def trap(self):
            raise SystemExit

        partial = hookimpl(functools.partial(int))

    instance = Plugin()
    instance.slot, instance.own = hookimpl(lambda value: value), hookimpl(lambda value: value)
    pm = lib.PluginManager("app")
    pm.register(instance)
    names = "static_outside", "static_inside", "class_outside", "method", "slot", "own"
    assert {name: hook(value=1) for name, hook in vars(pm.hook).items()} == {n: [1] for n in names}


def test_a_decorated_implementation_gets_its_defaults_by_keyword(pm):
    def inner(value, absent=1, given=2): ...

    pm.register(plugin(functools.wraps(inner)(lambda *args, **kwargs: (args, kwargs))))
    assert pm.hook.work(given=5, value=4, other=3) == [((4,), {"given": 5})]


def test_keywords_that_are_built_at_run_time_match(pm):
    pm.register(plugin(lambda value: value))
    assert pm.hook.work(**{"valuE": 1, "VALUE".lower(): 2}) == [2]
    assert pm.hook.work.__call__(value=3) == [3]


def test_extras_may_be_any_callable(pm):
    class Doubler:
        def __call__(self, value):
            return 2 * value

    class Box:
        def __init__(self, value):
            self.value = value

    box, *rest = pm.hook.work.call_extra(
        [functools.partial(int, "7"), Doubler(), Box], {"value": 4}
    )
    assert (box.value, rest) == (4, [8, 7])


def test_extras_are_placed_among_what_a_subset_has_left(pm):
    left_out = answering("left out")
    pm.register(left_out)
    pm.register(answering("both", tryfirst=True, trylast=True))
    subset = pm.subset_hook_caller("work", [left_out])
    assert subset.call_extra([lambda: "extra"], {"value": 1}) == ["both", "extra"]


def test_a_call_takes_keywords_only(pm):
    with pytest.raises(TypeError):
        pm.hook.work(1)


def test_a_missing_argument_warns_at_the_caller(lib, pm):
    with pytest.warns(UserWarning, match=r"^Argument\(s\) 'value' which are declared") as caught:
        pm.hook.work()
        pm.hook.work.call_extra([], {})
        pm.hook.ready.call_historic()
    assert [each.filename for each in caught if each.category is UserWarning] == [__file__] * 3
    pm.register(plugin(lambda value: value))
    with pytest.warns(UserWarning), pytest.raises(lib.HookCallError, match="argument 'value'"):
        pm.hook.work()


def test_a_specs_warning_points_at_the_implementation(lib):
    old = hookspec(warn_on_impl=DeprecationWarning("old"))(lambda: None)
    pm, late = lib.PluginManager("app"), answering(1, "old")
    pm.add_hookspecs(SimpleNamespace(old=old))
    with pytest.warns(DeprecationWarning, match="old") as caught:
        pm.register(late)
    code = late.old.__code__
    assert (caught[0].filename, caught[0].lineno) == (code.co_filename, code.co_firstlineno)


def test_a_spec_method_without_self_is_deprecated(lib):
    class Careless:
        @hookspec
        def work(value): ...

    pm = lib.PluginManager("app")
    with pytest.warns(DeprecationWarning, match="is not 'self'"):
        pm.add_hookspecs(Careless)
    assert pm.hook.work.spec.argnames == ("value",)


@pytest.mark.parametrize(
    ("invalid", "message"),
    [
        (plugin(lambda other: None), "can not be found in the hookspec"),
        (answering(1, wrapper=True), "not a generator function"),
        (plugin(lambda: (yield), wrapper=True, hookwrapper=True), "mutually exclusive"),
        (plugin(lambda: (yield), "ready", wrapper=True), "historic"),
    ],
)
def test_an_invalid_plugin_is_named(lib, pm, invalid, message):
    with pytest.raises(lib.PluginValidationError, match=message) as caught:
        pm.register(invalid, "culprit")
    assert caught.value.plugin is invalid
    assert "'culprit'" in str(caught.value)


def test_looking_plugins_up(pm):
    class Empty(list):
        __hash__ = object.__hash__
        work = hookimpl(lambda self: 1)

    first = Empty()
    name = pm.register(first)
    assert name == pm.get_canonical_name(first) == pm.get_name(first) == str(id(first))
    assert pm.register(sys) == "sys"
    assert pm.register(None) is None
    assert pm.get_plugins() == {first, sys}
    assert pm.get_hookcallers(first) == [pm.hook.work]
    with pytest.raises(ValueError, match="do not agree"):
        pm.unregister(first, "sys")
    assert pm.unregister(name=name) is first
    assert (pm.has_plugin(name), pm.is_registered(first)) == (False, False)
    assert pm.get_hookcallers(first) is None
    assert not hasattr(pm.hook, "absent")
    with pytest.raises(AttributeError):
        pm.subset_hook_caller("absent", [])


def test_a_subclass_chooses_its_own_hooks_and_attribute_names(lib):
    class ByPrefix(lib.PluginManager):
        def __init__(self):
            super().__init__("app")
            self._plugins = self._registry = self._hooks = self._lock = None

        def parse_hookimpl_opts(self, plugin, name):
            return {} if name.startswith("app_") else None

        def parse_hookspec_opts(self, namespace, name):
            return {"firstresult": True} if name.startswith("app_") else None

    pm = ByPrefix()
    pm.add_hookspecs(SimpleNamespace(app_go=lambda value: None))
    pm.register(SimpleNamespace(app_go=lambda value: value, other=lambda: 0))
    assert (pm.hook.app_go(value=3), list(vars(pm.hook))) == (3, ["app_go"])


def test_entry_points(pm, tmp_path, monkeypatch):
    install(tmp_path, one="json", two="csv", blocked="abc")
    monkeypatch.syspath_prepend(tmp_path)
    pm.set_blocked("blocked")
    assert pm.load_setuptools_entrypoints("app", "two") == 1
    assert [pm.load_setuptools_entrypoints("app") for _ in range(2)] == [1, 0]
    found = [(each.__name__, d.project_name, d.version) for each, d in pm.list_plugin_distinfo()]
    assert found == [("csv", "extras", "1.5"), ("json", "extras", "1.5")]
    assert [source.name for _, source in pm.list_plugin_distributions()] == ["extras"] * 2


def test_a_plugin_that_registers_another_from_its_history_still_runs_first(pm):
    outer = answering("outer")
    outer.ready = hookimpl(lambda: pm.register(answering("inner")))
    pm.hook.ready.call_historic(kwargs={"value": 1})
    pm.register(outer)
    assert pm.hook.work(value=1) == ["outer", "inner"]


def test_history_made_during_a_replay_comes_in_order(pm):
    def ready(value):
        if value == 1:
            pm.hook.ready.call_historic(seen.append, {"value": 3})
        return value

    seen = []
    for value in (1, 2):
        pm.hook.ready.call_historic(seen.append, {"value": value})
    pm.register(plugin(ready, "ready"))
    assert seen == [1, 2, 3]


def test_a_monitor_can_change_arguments_implementations_and_outcome(pm):
    def before(name, impls, kwargs):
        kwargs["value"] = 5
        impls.pop()

    pm.register(plugin(lambda value: value))
    pm.register(answering("dropped"))
    pm.add_hookcall_monitoring(
        before, lambda result, *_: result.force_result(result.get_result()[0])
    )
    assert pm.hook.work(value=1) == 5


def test_an_implementations_function_can_be_replaced(pm):
    pm.register(answering(1))
    assert pm.hook.work(value=0) == [1]
    pm.hook.work.get_hookimpls()[0].function = lambda: 2
    assert pm.hook.work(value=0) == [2]


def test_a_results_traceback_does_not_grow(lib):
    result, depths = lib.Result[int].from_call(lambda: 1 / 0), set()
    for _ in range(3):
        with pytest.raises(ZeroDivisionError) as caught:
            result.get_result()
        depths.add(len(traceback.extract_tb(caught.tb)))
    assert len(depths) == 1
    assert result.excinfo[:2] == (ZeroDivisionError, result.exception)
    result.force_result(3)
    assert (result.get_result(), result.excinfo) == (3, None)


def test_tracing_writes_the_same_text():
    class Broken:
        def __str__(self):
            raise RuntimeError("no")

    colour = enum.IntEnum("Colour", "RED").RED
    values = ["", "a b", "a\tb", "a\n", "a\n\nb", "\ud800", colour, PurePosixPath("/"), Broken()]

    def written(lib):
        pm, lines = lib.PluginManager("app"), []
        pm.register(plugin(lambda: pm.hook.inner()))
        pm.register(answering(colour, "inner"))
        pm.trace.root.setwriter(lines.append)
        pm.trace.root.setprocessor("pluginmanage:own", lambda *both: lines.append(both))
        pm.enable_tracing()
        pm.hook.work(**{f"v{number}": value for number, value in enumerate(values)})
        pm.trace.get("own")(*values, {"key": 1})
        return lines

    assert len(written(hooks)) == 6
    assert written(hooks) == written(pluggy)


def test_endless_recursion_is_a_recursion_error(pm):
    pm.register(plugin(lambda value: pm.hook.work(value=value)))
    with pytest.raises(RecursionError):
        pm.hook.work(value=1)


def test_a_plugin_that_fails_in_its_history_is_taken_out_again():
    pm, late = manager(), raising(KeyError("ready"), "ready")
    late.pick = hookimpl(lambda: 1)
    pm.hook.ready.call_historic(kwargs={"value": 1})
    with pytest.raises(KeyError):
        pm.register(late)
    assert (pm.get_plugins(), pm.hook.pick(value=1)) == (set(), None)


def test_specs_that_a_plugin_does_not_fit_are_not_added():
    pm = hooks.PluginManager("app")
    pm.register(plugin(lambda other: other))
    with pytest.raises(hooks.PluginValidationError):
        pm.add_hookspecs(Spec)
    assert (list(vars(pm.hook)), pm.hook.work.has_spec()) == (["work"], False)


def test_outer_wrappers_get_the_error_of_a_second_yield():
    def twice():
        try:
            yield
            yield
        finally:
            seen.append("closed")

    def outer():
        seen.append(str((yield).exception))

    seen = []
    pm = manager(plugin(twice, wrapper=True), plugin(outer, hookwrapper=True))
    with pytest.raises(RuntimeError):
        pm.hook.work(value=1)
    assert seen == ["closed", "the wrapper of 'work' in plugin 'p0' has second yield"]


def test_monitors_are_undone_in_any_order():
    pm, seen = manager(), []
    undo = pm.add_hookcall_monitoring(lambda *_: seen.append(1), lambda *_: None)
    pm.add_hookcall_monitoring(lambda *_: seen.append(2), lambda *_: None)
    undo()
    undo()
    pm.hook.work(value=1)
    assert seen == [2]


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: hooks.PluginManager(3), "project name must be a str, not int"),
        (lambda: hooks.PluginManager("x" * 300), "255"),
        (lambda: hooks.PluginManager("app", board="default"), "must be a Switchboard"),
        (lambda: hooks.PluginManager("app", isolate="log"), "isolate must be"),
        (lambda: hookimpl(before=[sys]), "before= takes a plugin's name"),
        (lambda: manager().register(sys, after=3), "after= takes a plugin's name"),
        (lambda: manager(answering(1, specname="x" * 300)), "255"),
        (lambda: manager().hook.work(1), "keyword arguments only"),
        (lambda: manager().hook.ready(value=1), "use call_historic"),
        (lambda: manager().hook.work.call_historic(), "not historic"),
        (lambda: manager().add_hookcall_monitoring(print, None), "two functions"),
        (lambda: manager().add_hookspecs(sys), "did not find any 'app' hooks"),
        (lambda: manager(answering(1, "wrok")).check_pending(), "did you mean 'work'"),
        (
            lambda: manager(plugin(eval(f"lambda {','.join(f'a{n}' for n in range(1001))}: 0"))),
            "the limit is 1000",
        ),
    ],
)
def test_a_mistake_is_named(mistake, message):
    with pytest.raises(switchboard.SwitchboardError, match=re.escape(message)):
        mistake()
