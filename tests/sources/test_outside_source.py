"""A source from another package gets every tool, through public names alone."""

import ast
import os
import time

import numpy as np
import pytest
from support import TESTS, compile_library, run_python
from support.cli import cli  # noqa: F401
from support.nvidia import build_stand_in

from switchboard import Source
from switchboard.sources import device
from switchboard.testing import check_source
from switchboard.tools.kernels import load

pytestmark = pytest.mark.slow

# ruff: noqa: F811

TOY = TESTS / "support/toy_device"
PROGRAM = """
    import toy
    x = toy.Vector(0, [1, 2, 3, 4])
    x.scale(1, count=-1)
    x.scale(2)
    x.scale(3)
"""


@pytest.fixture(scope="module")
def variables(tmp_path_factory):
    library = compile_library(TOY / "toy.c", tmp_path_factory.mktemp("toy") / "toy.so")
    return {"PYTHONPATH": f"{TESTS}:{TOY}", "TOY_LIBRARY": str(library)}


@pytest.fixture
def toy(cli, variables):
    cli.environment |= variables
    return cli


def test_it_is_written_against_public_names():
    nodes = [node for path in TOY.glob("*.py") for node in ast.walk(ast.parse(path.read_text()))]
    used = {node.attr for node in nodes if isinstance(node, ast.Attribute)}
    modules = {node.module for node in nodes if isinstance(node, ast.ImportFrom)}
    assert not [name for name in used if name.startswith("_")]
    assert modules == {"switchboard", "switchboard.sources"}
    assert {name for name in used if name in vars(device)} <= set(device.__all__)


def test_list_and_doctor_find_it(toy):
    assert toy("list", "toy.api").out.split() == ["0", "toyScale"]
    assert toy("doctor", "toy").out == "toy      ok: Toy 1\n"


def test_it_is_traced_by_default(toy):
    toy.trace(PROGRAM)
    rows = {
        (row["domain"], row["clock"]): (row["count"], row["failed"])
        for row in toy.rows("run.json")
        if row["domain"] != "python.gc"
    }
    assert rows == {
        ("toy.api", "host"): (3, 1),
        ("device", "host"): (3, 1),
        ("device", "device"): (2, 0),
    }
    assert [event["args"]["index"] for event in toy.events(cat="device.completed")] == [1, 2]
    assert toy.events(cat="toy.api")[-1]["args"] == {"x": 4096, "n": 4, "factor": 3, "result": 0}


def test_the_watcher_names_its_kernel(variables):
    script = """
        import toy
        from switchboard.tools.watch import Watcher
        x, y = toy.Vector(0, [1, 2]), toy.Vector(2, [5, 6])
        with Watcher() as watcher:
            watcher.watch(y, name="y")
            watcher.watch(y.address + 4, length=4, dtype="f4", name="address")
            x.scale(2)
            x.scale(3, count=4)
        for change in watcher.changes:
            print(change.name, change.culprit, change.launch, change.old, change.new)
    """
    done = run_python(script, **variables)
    assert done.stderr == ""
    assert done.stdout.splitlines() == [
        "y scale(float*) 1 5.0 15.0",
        "address scale(float*) 1 6.0 18.0",
    ]


def test_its_launch_is_dumped_by_its_linkers_name(toy):
    done = toy(
        "dump", "--kernel", "_Z5scale*", "--nth", "3", "--arg", "0=f32[4]", toy.program(PROGRAM)
    )
    assert "without its code: the source 'toy' does not offer code" in done.err
    x = load(toy.folder / "dumps/launch-2").arguments[0]
    np.testing.assert_array_equal([x.before, x.after], [[2, 4, 6, 8], [6, 12, 18, 24]])
    assert "'toy' does not offer code" in toy("replay", "dumps/launch-2", status=2).err


def test_the_other_tools_name_the_part_that_it_lacks(toy):
    program = toy.program(PROGRAM)
    assert "'toy' does not offer code" in toy("replace", f"scale={program}", program, status=1).err
    assert "'toy' does not offer sampling" in toy("profile", program).err


OPENCL = """
import pyopencl as cl
queue = []
def exercise():
    queue[:] = queue or [cl.CommandQueue(cl.create_some_context(interactive=False))]
    queue[0].finish()
"""
OURS = {
    "toy": "import toy; exercise = lambda: toy.Vector(0, [1]).scale(2); what = 'device', 'launch'",
    "nvtx": "import nvtx; exercise = nvtx.annotate('x')(lambda: None); what = ['nvtx']",
    "opencl": OPENCL + "what = 'device', 'sync'",
    "torch": "import torch; exercise = lambda: torch.ones(2) + 1; what = ['torch.op']",
    "cuda": "import support.nvidia as n; exercise, *what = n.StandIn(sys.argv[1]).launch, 'device'",
}


@pytest.mark.parametrize(
    "name", ["toy", "nvtx", pytest.param("opencl", marks=pytest.mark.pyopencl), "torch", "cuda"]
)
def test_each_of_ours_passes_the_authors_check(name, variables, tmp_path):
    if name == "torch":
        pytest.importorskip("torch")
    stand_in = build_stand_in(tmp_path) if name == "cuda" else ""
    lines = [
        "import sys, switchboard.testing",
        f"{name!r} == 'nvtx' and switchboard.default().attach('nvtx')",
        OURS[name],
    ]
    check = f"switchboard.testing.check_source({name!r}, exercise, *what)"
    run_python("\n".join([*lines, check]), stand_in, **variables)


class Sound(Source):
    name = "sound"

    def open(self):
        self.domain, self.hooks, self.wanted = self.add_domain("rt", ["call"], queued=False), 0, ()

    def connect(self):
        self.hooks += 1

    def update(self, wanted):
        self.wanted = wanted["rt"]

    def disconnect(self):
        self.hooks -= 1

    def exercise(self):
        for _ in range(self.hooks * len(self.wanted)):
            self.domain[0].emit()


def once(source, wanted):
    source.wanted = wanted["rt"] if not hasattr(source, "was_on") else ()
    if wanted["rt"]:
        source.was_on = True


def dies_in_a_child(source):
    source.hooks = 0
    return True


@pytest.mark.unsanitized
@pytest.mark.parametrize(
    ("step", "broken", "complaint"),
    [
        ("update", lambda source, wanted: None, "no event came"),
        ("update", once, "removed and registered again, 0 events came where 1 had"),
        ("disconnect", lambda source: None, "still emits after `disconnect`"),
        (
            "disconnect",
            lambda source: setattr(source, "hooks", -1),
            "after `finalize` and `reenable`",
        ),
        ("survives_fork", dies_in_a_child, "though `survives_fork` said yes"),
    ],
)
def test_the_check_finds_a_step_that_is_wrong(board, step, broken, complaint):
    source = type("Broken", (Sound,), {step: broken})()
    with pytest.raises(AssertionError, match=complaint):
        check_source(source, source.exercise, "rt", board=board)


@pytest.mark.unsanitized
@pytest.mark.parametrize(
    ("fault", "seconds", "complaint"),
    [
        (lambda: os._exit(3), 30, "crashed with status 3"),
        (lambda: time.sleep(60), 0.1, "hung for 0.1 s"),
    ],
)
def test_the_check_tells_a_childs_crash_from_a_hang(board, monkeypatch, fault, seconds, complaint):
    monkeypatch.setattr("switchboard._board.source_check._CHILD_SECONDS", seconds)
    source, parent = Sound(), os.getpid()
    with pytest.raises(AssertionError, match=complaint):
        check_source(
            source,
            lambda: source.exercise() if os.getpid() == parent else fault(),
            "rt",
            board=board,
        )
