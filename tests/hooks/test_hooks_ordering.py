import itertools

import pluggy
import pytest
from hook_support import answering, manager, plugin
from hypothesis import given
from hypothesis import strategies as st

from switchboard import hooks


def registered(**plugins):
    """By default they are called in the order given."""
    pm = manager()
    for name, options in reversed(plugins.items()):
        pm.register(answering(name, **options), name)
    return pm


def order(pm):
    return "".join(pm.hook.work(value=1))


@pytest.mark.parametrize("names", list(itertools.permutations("amx")))
def test_after_one_and_before_another_whenever_they_register(names):
    options = {"m": {"after": "a", "before": ["x", "absent"]}}
    assert order(registered(**{name: options.get(name, {}) for name in names})) == "amx"


def test_it_is_the_one_who_asks_that_moves():
    assert order(registered(a={}, b={}, c={}, d={"before": "b"})) == "adbc"
    assert order(registered(a={"after": "c"}, b={}, c={}, d={})) == "bcad"
    assert order(registered(a={}, b={}, c={"before": "a"}, d={"before": "c"})) == "dcab"


def test_a_name_outranks_tryfirst_and_trylast():
    pm = registered(a={"tryfirst": True}, b={}, c={"trylast": True, "before": "a"})
    assert order(pm) == "cab"


def test_the_order_returns_when_a_plugin_goes():
    pm = registered(a={"after": "c"}, b={}, c={})
    assert order(pm) == "bca"
    pm.unregister(name="c")
    assert order(pm) == "ab"


def test_a_host_orders_a_plugin_that_has_pluggys_marker():
    class Plugin:
        work = pluggy.HookimplMarker("app")(lambda self: "z")

    pm = registered(a={}, b={})
    pm.register(Plugin(), after="a", before="b")
    assert order(pm) == "azb"
    assert "".join(pm.hook.work.call_extra([lambda: "e"], {"value": 1})) == "eazb"


def test_wrappers_are_ordered_among_themselves_and_still_surround_the_rest():
    def wrapping(name, **options):
        return plugin(lambda: [name, *(yield)], wrapper=True, **options)

    pm = manager(wrapping("a", before="p1"), wrapping("b"), answering("c", before="p0"))
    assert order(pm) == "abc"


def test_a_cycle_is_listed_and_changes_nothing():
    pm = registered(a={"before": "b"}, b={"before": "c"})
    closing = answering("c", before="a")
    closing.another = answering(1).work
    with pytest.raises(hooks.PluginValidationError, match="'work' has a cycle") as caught:
        pm.register(closing, "c")
    for pair in ("'a' before 'b'", "'b' before 'c'", "'c' before 'a'"):
        assert pair in str(caught.value)
    assert caught.value.plugin is closing
    assert (order(pm), pm.has_plugin("c"), hasattr(pm.hook, "another")) == ("ab", False, False)


@given(
    st.permutations("abcdefg"),
    st.lists(st.tuples(*[st.sampled_from("abcdefg")] * 2, st.booleans())),
)
def test_every_wish_is_met_and_bystanders_keep_their_order(names, wishes):
    options = {name: {"before": [], "after": []} for name in names}
    wishes = [(first, second, asks) for first, second, asks in wishes if first < second]
    for first, second, first_asks in wishes:
        if first_asks:
            options[first]["before"].append(second)
        else:
            options[second]["after"].append(first)
    called = order(registered(**options))
    assert sorted(called) == sorted(names)
    assert all(called.index(first) < called.index(second) for first, second, _ in wishes)
    bystanders = [name for name in names if not any(name in wish for wish in wishes)]
    assert [name for name in called if name in bystanders] == bystanders
