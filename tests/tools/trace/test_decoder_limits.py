"""What passes one of the journal decoder's limits is said in the trace."""

import json

import pytest
from made_traces import report, save, span

# A source of the program's own stands in for a runtime that is so far behind.
SOURCE = """
import ctypes as c
from support import Native
from switchboard._base.device_domain import LAYOUTS
class Op(c.Structure):
    _fields_ = [("node", c.c_uint64), ("backward", c.c_bool)]
class Module(c.Structure):
    _fields_ = [("path", c.c_char_p)]
class Busy(switchboard.Source):
    name = "busy"
    def open(self):
        self.add_device_domain()
        self.add_domain("libtorch.op", ["op"], layouts={"op": Op})
        self.add_domain("libtorch.module", ["forward"], layouts={"forward": Module})
board, native = switchboard.default(), Native(sys.argv[1])
board.attach(Busy())
launch, completed = (native.find(board, "device", name) for name in ("launch", "completed"))
op = native.find(board, "libtorch.op", "op")
forward = native.find(board, "libtorch.module", "forward")
def call(callback, payload):
    native.exit(native.enter(callback, payload))
"""


def gaps_of(cli, native, source):
    events = "device,libtorch.op,libtorch.module"
    program = cli.program(SOURCE + source)
    return cli("trace", "--events", events, program, native.path).err


@pytest.mark.slow_native
@pytest.mark.parametrize(("launches", "is_said"), [(2**19, False), (2**19 + 1, True)])
def test_launches_that_await_completion(cli, native, launches, is_said):
    source = f"""
never_completed = board.domain("device")["launch"].span()
for _ in range({launches}):
    with never_completed:
        pass
native.emit(completed, LAYOUTS["completed"](b"busy", b"kernel", 1, 2))
"""
    assert ("the launches of 1 kernels" in gaps_of(cli, native, source)) == is_said


@pytest.mark.unsanitized
def test_forward_operators_that_await_their_backward_ones(cli, native):
    source = """
model = native.enter(forward, path := Module(b"model"))
for node in range(1, 2**18 + 2):
    call(op, Op(node))
native.exit(model)
for node in 2**17, 2**17 + 1, 2**20:
    call(op, Op(node, True))
"""
    assert "modules of 1 backward operators" in gaps_of(cli, native, source)


@pytest.mark.parametrize(("depth", "is_said"), [(1024, False), (1025, True)])
def test_contexts_around_a_launch(cli, native, depth, is_said):
    source = f"""
spans = [native.enter(op) for _ in range({depth})]
call(launch, None)
"""
    assert ("lay around 1 events" in gaps_of(cli, native, source)) == is_said


@pytest.mark.parametrize(("count", "unlisted"), [(1000, None), (1003, 3)])
def test_the_list_of_open_calls(cli, count, unlisted):
    source = f"spans = [query.span().__enter__() for _ in range({count})]\nos._exit(0)"
    cli.trace(source, "--events", "db", "--ring", "64M")
    found = json.loads(cli("report", "--format=json", "run.json").out)
    said = [int(gap.split()[0]) for gap in found["gaps"] if "list of open calls" in gap]
    assert said == ([unlisted] if unlisted else []) and found["rows"][0]["unfinished"] == count


@pytest.mark.parametrize(("count", "is_said"), [(65, False), (66, True)])
def test_spans_that_overlap_without_nesting(tmp_path, count, is_said):
    path = save(tmp_path / "run.json", [span("call", at, at + 100) for at in range(count)])
    assert [("overlap without nesting" in gap) for gap in report(path)["gaps"]] == [True] * is_said
