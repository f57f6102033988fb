"""Random programs run through pluggy and through switchboard.hooks, and must leave one log."""

import warnings
from types import ModuleType

import pluggy
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from switchboard import Switchboard, hooks

pytestmark = pytest.mark.slow

HOOKS = ["alpha", "beta"]
ARGUMENTS = ["a", "b", "c"]
SEEN = "log.append((tag, {seen}))"
PLAIN = [
    "return tag, {seen}",
    "return tag",
    "return None",
    "return 0",
    "raise KeyError(tag)",
    "raise StopIteration(tag)",
    "raise KeyboardInterrupt(tag)",
    "pm.unregister(name='p0')",
    "pm.has_plugin('late') or pm.register(late, 'late')",
]
NEW_STYLE = [
    "return (yield)",
    "return tag, (yield)",
    "log.append((yield))",
    "try: return (yield)\nexcept Exception as error: return tag, describe(error)",
    "try: return (yield)\nfinally: log.append(('finally', tag))",
    "yield\nraise IndexError(tag)",
    "raise IndexError(tag)\nyield",
    "return\nyield",
]
OLD_STYLE = [
    "outcome = yield\nlog.append(describe(outcome.exception) or outcome.get_result())",
    "(yield).force_result([tag])",
    "(yield).force_exception(IndexError(tag))",
    "log.append((yield).get_result())",
    "yield\nreturn tag",
    "try: yield; yield\nfinally: log.append(('closed', tag))",
    *NEW_STYLE[-3:],
]
CATEGORIES = "PluginValidationError", "HookCallError", "AssertionError", "ValueError"


def rarely(strategy, otherwise, one_in=6):
    return st.integers(1, one_in).flatmap(lambda n: strategy if n == one_in else otherwise)


@st.composite
def signatures(draw, names):
    names = draw(names)
    required = draw(st.integers(0, len(names)))
    return names, [*names[:required], *(f"{name}='default'" for name in names[required:])]


some_arguments = st.lists(st.sampled_from(ARGUMENTS), unique=True)
mostly_all = rarely(some_arguments, st.permutations(ARGUMENTS))
styles = st.one_of(
    st.tuples(st.just({}), rarely(st.sampled_from(PLAIN), st.sampled_from(PLAIN[:4]), 3)),
    st.tuples(st.just({}), st.just(PLAIN[0])),
    st.tuples(st.just({"wrapper": True}), st.sampled_from(NEW_STYLE)),
    st.tuples(st.just({"hookwrapper": True}), st.sampled_from(OLD_STYLE)),
)
implementations = st.fixed_dictionaries(
    {
        "hook": st.sampled_from(HOOKS),
        "signature": signatures(some_arguments),
        "style": styles,
        "options": st.fixed_dictionaries(
            dict.fromkeys(["tryfirst", "trylast", "optionalhook"], st.booleans())
        ),
    }
)
plugins = st.tuples(st.booleans(), st.lists(implementations, min_size=1, max_size=3))
specs = st.tuples(
    st.just("specify"),
    st.sampled_from(HOOKS),
    signatures(mostly_all),
    st.sampled_from([{}, {"firstresult": True}, {"historic": True}]),
    st.sampled_from([{}, {"warn_on_impl_args": {"b": FutureWarning("b")}}]),
)
numbers = st.integers(0, 5)
calls = st.tuples(
    st.just("call"),
    st.sampled_from(HOOKS),
    mostly_all,
    rarely(st.lists(numbers, max_size=2), st.none(), 3),
    rarely(st.integers(1, 2), st.just(0)),
)
changes = st.one_of(
    specs,
    st.tuples(st.sampled_from(["register", "unregister", "block", "unblock"]), numbers),
    st.tuples(st.sampled_from(["monitor", "trace", "undo", "check"])),
)
programs = st.tuples(
    st.lists(plugins, min_size=2, max_size=6),
    st.lists(specs, max_size=2),
    st.lists(calls, max_size=1),
    st.lists(calls | changes, min_size=2, max_size=12),
)


def describe(error):
    """Messages are each library's own, and ours raises subclasses of pluggy's built-ins."""
    if error is None:
        return None
    names = [kind.__name__ for kind in type(error).__mro__]
    for category in (*CATEGORIES, "RuntimeError"):
        if category in names:
            return category
    return repr(error)


class Divergence(Exception):
    """The program has reached a documented difference."""


class Run:
    def __init__(self, pm, definitions, marker):
        self.pm, self.log, self.undos, self.subsets = pm, [], [], {}
        self.marker = marker
        self.names = {"log": self.log, "pm": pm, "describe": describe}
        self.names["late"] = self.build("late", False, [])
        self.names["late"].alpha = marker(lambda: "late")
        self.plugins = [self.build(f"p{n}", *each) for n, each in enumerate(definitions)]
        pm.trace.root.setwriter(self.log.append)

    def build(self, name, as_instance, definitions):
        functions = {}
        for number, definition in enumerate(definitions):
            (names, parameters), (style, body) = definition["signature"], definition["style"]
            lines = f"{SEEN}\n{body}".format(seen=f"[{', '.join(names)}]").splitlines()
            head = f"def function({', '.join(['self'] * as_instance + parameters)}):"
            scope = {**self.names, "tag": f"{name}.{number}"}
            exec("\n ".join([head, *lines]), scope)
            hook, options = definition["hook"], style | definition["options"]
            if hook in functions:
                hook, options["specname"] = f"extra{number}", hook
            functions[hook] = self.marker(**options)(scope["function"])
        if as_instance:
            return type(name, (), functions)()
        module = ModuleType(name)
        vars(module).update(functions)
        return module

    def numbered(self, number):
        return self.plugins[number % len(self.plugins)], f"p{number % len(self.plugins)}"

    def register(self, number):
        try:
            return self.pm.register(*self.numbered(number))
        except (KeyError, IndexError, StopIteration, KeyboardInterrupt) as error:
            raise Divergence from error
        except Exception as error:
            if describe(error) == "HookCallError":
                raise Divergence from error
            raise

    def unregister(self, number):
        return self.pm.unregister(self.numbered(number)[0]) is self.numbered(number)[0]

    def block(self, number):
        return self.pm.set_blocked(self.numbered(number)[1])

    def unblock(self, number):
        return self.pm.unblock(self.numbered(number)[1])

    def specify(self, hook, signature, kind, warning):
        module = ModuleType("specs")
        exec(f"def {hook}({', '.join(signature[1])}): pass", vars(module))
        pluggy.HookspecMarker("app")(getattr(module, hook), **kind, **warning)
        try:
            self.pm.add_hookspecs(module)
        except Exception as error:
            if describe(error) == "PluginValidationError":
                raise Divergence from error
            raise

    def call(self, hook, names, left_out, extras):
        if not hasattr(self.pm.hook, hook):
            return "unknown"
        caller, kwargs = getattr(self.pm.hook, hook), {name: name.upper() for name in names}
        if left_out is not None:
            made = self.pm.subset_hook_caller(hook, [self.numbered(n)[0] for n in left_out])
            caller = self.subsets.setdefault((hook, *left_out), made)
        if extras:
            return caller.call_extra([lambda: "extra", lambda a, c=0: (a, c)][:extras], kwargs)
        if caller.is_historic():
            return caller.call_historic(self.log.append, kwargs)
        return self.invoke(caller, kwargs)

    def invoke(self, caller, kwargs):
        return caller(**kwargs)

    def monitor(self):
        def before(name, impls, kwargs):
            self.log.append((name, [impl.plugin_name for impl in impls], dict(kwargs)))

        def after(outcome, name, impls, kwargs):
            self.log.append(describe(outcome.exception) or outcome.get_result())

        self.undos.append(self.pm.add_hookcall_monitoring(before, after))

    def trace(self):
        self.undos.append(self.pm.enable_tracing())

    def undo(self):
        if self.undos:
            self.undos.pop()()

    def check(self):
        self.pm.check_pending()

    def state(self):
        return [(name, plugin is None) for name, plugin in self.pm.list_name_plugin()], {
            name: [(i.plugin_name, i.argnames, i.kwargnames, i.opts) for i in hook.get_hookimpls()]
            for name, hook in vars(self.pm.hook).items()
        }

    def play(self, operations):
        for name, *arguments in operations:
            with warnings.catch_warnings(record=True) as caught:
                warnings.simplefilter("always")
                warnings.simplefilter("ignore", ResourceWarning)  # of an earlier test's garbage
                try:
                    outcome = getattr(self, name)(*arguments)
                except Divergence as stop:
                    return [*self.log, describe(stop.__cause__)]
                except BaseException as error:
                    outcome = "raised", describe(error)
            self.log += [name, outcome, [each.category.__name__ for each in caught], self.state()]
        return self.log


class AwaitedRun(Run):
    def invoke(self, caller, kwargs):
        try:
            caller.acall(**kwargs).send(None)
        except StopIteration as stop:
            return stop.value
        except RuntimeError as error:
            if str(error) == "coroutine raised StopIteration":
                raise error.__cause__ from None
            raise
        raise AssertionError("nothing here waits")


@pytest.mark.parametrize("way", ["plain", "heard", "awaited"])
@settings(max_examples=200, phases=[Phase.generate])  # shrinking these takes minutes
@given(programs)
def test_programs_behave_as_under_pluggy(way, program):
    definitions, first_specs, first_calls, rest = program
    registrations = [("register", number) for number in range(len(definitions))]
    operations = [*first_specs, *first_calls, *registrations, *rest]
    board = Switchboard()
    pm = hooks.PluginManager("app", board=board)
    if way == "heard":
        board.register("hooks.app", "*", lambda event: None)
    theirs, ours = pluggy.HookimplMarker("app"), hooks.HookimplMarker("app")

    expected = Run(pluggy.PluginManager("app"), definitions, ours if way == "heard" else theirs)
    actual = (AwaitedRun if way == "awaited" else Run)(pm, definitions, theirs)
    assert actual.play(operations) == expected.play(operations)
