"""Each call is a span, for a subscriber and for the tracer."""

import pytest
from support.cli import cli  # noqa: F401

from switchboard import ALL, Site, SwitchboardError
from switchboard.ops import Registry


@pytest.fixture
def events(demo, board):
    seen = []
    with board.register("ops", ALL, lambda event: seen.append(event.copy())):
        yield seen
    seen.clear()


def outline(events):
    return [("+" if event.site == Site.ENTER else "-") + event.name for event in events]


def test_a_span_has_the_key_the_arguments_and_the_result(demo, events):
    demo.impl("a::f(int x, int y=2, int z=3)", lambda x, y, z: x + y + z, key="CUDA")
    assert demo["a::f"](1, z=10) == 13
    enter, exit = events
    assert (enter.domain, enter.name, enter.correlation) == ("ops", "a::f", exit.correlation)
    assert (enter.data.key, enter.data.args, enter.data.kwargs) == ("CUDA", (1,), {"z": 10})
    assert (exit.site, exit.result, exit.error) == (Site.EXIT, 13, None)


def test_calls_made_from_c_nest(demo, events):
    demo.impl("a::f", lambda: demo["demo::where"].for_key("CUDA")())
    demo["demo::call"]("demo::call_with_gil", "a::f")
    names = ["demo::call", "demo::call_with_gil", "a::f", "demo::where"]
    assert outline(events) == [f"+{name}" for name in names] + [f"-{name}" for name in names[::-1]]
    assert events[3].data.key == "CUDA"


def test_constructors_and_methods_are_spans(demo, events):
    demo.classes["demo::Counter"](1).add(2)
    demo.define_class("a::B", type("B", (), {"get": lambda self, x: x}))().get(3)
    names = ["demo::Counter", "demo::Counter.add", "a::B", "a::B.get"]
    assert outline(events) == [sign + name for name in names for sign in "+-"]
    assert [event.data.args for event in events[::2]] == [(1,), (2,), (), (3,)]


@pytest.mark.parametrize(
    ("name", "args"), [("demo::fail", (0, "x")), ("demo::fail", ()), ("a::undone", ())]
)
def test_a_failed_call_is_a_span_with_its_error(demo, events, name, args):
    demo.define("a::undone")
    with pytest.raises(SwitchboardError) as caught:
        demo[name](*args)
    assert outline(events) == [f"+{name}", f"-{name}"] and events[1].error is caught.value


def test_queued_and_c_handlers_see_calls(demo, board, native, counter):
    seen = []
    board.register("ops", "demo::w*", seen.append, queued=True)
    board.register("ops", "demo::where", native.counting(counter), site=Site.ENTER)
    demo["demo::call"]("demo::where")
    assert board.flush() and outline(seen) == ["+demo::where", "-demo::where"]
    assert counter.value == 1


def test_nothing_that_happens_to_the_board_stops_an_operator(demo, board, caplog):
    board.register("ops", ALL, lambda event: 1 / 0)
    assert demo["demo::where"]() == "CPU" and board.stats().errors == 2
    board.finalize()
    assert demo["demo::where"]() == "CPU"
    board.reenable()
    board.remove_domain("ops")
    demo.impl("a::f", lambda: demo["demo::where"]())
    assert demo["a::f"]() == "CPU" and board.stats().errors == 2


def test_a_registry_may_have_a_domain_of_its_own(board):
    seen = []
    board.register("mine", "a::f", seen.append, pending=True)
    for ops in (Registry(board=board), Registry(board=board, domain="mine")):
        ops.impl("a::f", lambda: None)
        ops["a::f"]()
    assert len(seen) == 2


PROGRAM = """
import sys
import numpy as np
from switchboard.ops import Registry

ops = Registry()
ops.load_library(sys.argv[1])

@ops.define_class("a::B")
class B:
    def get(self):
        return 1

    def __repr__(self):
        return f"B({self.get()}, {self.get()})"

ops["demo::call"]("demo::scale", np.ones((2, 3), "f4"), factor=3.0)
ops["demo::attempt"]("demo::fail", 2, "no")
B().get()
"""


def test_switchboard_trace_records_each_call(demo_library, cli):  # noqa: F811
    cli.trace(PROGRAM, arguments=[demo_library])
    assert "demo::scale" in cli("report", "run.json", "--top", 100).out
    spans = {each["name"]: each for each in cli.events(ph="X", cat="ops")}
    names = {"demo::call", "demo::scale", "demo::attempt", "demo::fail", "a::B", "a::B.get"}
    assert spans.keys() == names
    assert spans["demo::scale"]["args"] == {
        "data": {"key": "CPU", "args": ["float32[2, 3]"], "kwargs": {"factor": 3.0}},
        "result": "float32[2, 3]",
    }
    assert spans["demo::fail"]["args"]["error"] == "ArgumentValueError"
