"""Plugin hooks, beside pluggy with the same specs and plugins."""

import pluggy
import pytest
from test_python_emit import timer

from switchboard import hooks

hookspec, hookimpl = pluggy.HookspecMarker("bench"), pluggy.HookimplMarker("bench")


class Spec:
    @hookspec
    def call(self, value): ...


class Silent:
    @hookimpl
    def call(self, value):
        pass


class Answering:
    @hookimpl
    def call(self, value):
        return value


class Wrapper:
    @hookimpl(wrapper=True)
    def call(self, value):
        return (yield)


def manager(library, plugins):
    pm = library.PluginManager("bench")
    pm.add_hookspecs(Spec)
    for plugin in plugins:
        pm.register(plugin())
    return pm


@pytest.mark.parametrize("kind", [Silent, Answering])
@pytest.mark.parametrize(
    ("count", "wrappers"), [(1, 0), (10, 0), (1, 1)], ids=["1", "10", "wrapped"]
)
def test_call(race, kind, count, wrappers):
    plugins = [kind] * count + [Wrapper] * wrappers
    ours, theirs = manager(hooks, plugins), manager(pluggy, plugins)
    assert ours.hook.call(value=1) == theirs.hook.call(value=1)
    race(
        f"Hook call, {count} implementation{'s' * (count > 1)}"
        f"{' and a wrapper' * wrappers}, {'no ' * (kind is Silent)}results",
        timer("pm.hook.call(value=1)", pm=ours),
        ("pluggy", timer("pm.hook.call(value=1)", 500, pm=theirs)),
    )


def test_register_and_unregister(race):
    ours, theirs = (manager(library, [Silent] * 100) for library in (hooks, pluggy))
    statement = "pm.register(plugin); pm.hook.call(value=1); pm.unregister(plugin)"
    race(
        "Register, call and unregister among 100 plugins",
        timer(statement, 10, pm=ours, plugin=Silent()),
        ("pluggy", timer(statement, 10, pm=theirs, plugin=Silent())),
        rounds=50,
    )
