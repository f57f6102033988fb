"""The commands hear the zones of switchboard.hpp, with no option."""

import subprocess
import sys
from collections import Counter

import pytest
from support import compile_library, compile_program

pytestmark = pytest.mark.unsanitized

TOOL = """
import switchboard

class Zones(switchboard.Tool):
    def start(self, subscriber, options):
        self.names = []
        subscriber.register("@zones", "*", self.note, site=switchboard.Site.ENTER)

    def note(self, event):
        self.names.append(event.name)

    def finish(self):
        return self.names

    @classmethod
    def report(cls, run):
        print([each.result for each in run.processes])
"""


@pytest.fixture
def zoned(programs):
    return programs("zones.cpp", "-DPROGRAM")


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    return compile_library("zones.cpp", tmp_path_factory.mktemp("zones") / "zones.so")


def spans(cli):
    return Counter(f"{each['cat']}.{each['name']}" for each in cli.events(ph="X"))


def test_a_program_alone_loads_nothing_and_evaluates_no_field(zoned):
    assert subprocess.check_output([zoned, "all"], text=True) == "evaluated 0\n"
    assert "switchboard" not in subprocess.check_output(["ldd", zoned], text=True)


def test_a_native_programs_zones_are_traced_from_before_main_until_its_kill(cli, zoned):
    cli("trace", "-o", "run.json", "--", zoned, "all", "fork", "die", status=-9)
    assert spans(cli) >= Counter(
        {"solver.solve": 5, "solver.step": 5, "life.before main": 1, "life.child": 1}
    )
    assert cli.events(name="fields")[0]["args"]["temporary"] == "xxx"
    assert [each["args"]["value"] for each in cli.events(name="depth", ph="C")] == [-1, 7, 1.5]
    assert cli.events(name="doomed")[0]["args"]["unfinished"]
    assert cli.events(name="child")[0]["pid"] != cli.events(name="doomed")[0]["pid"]


@pytest.mark.slow_native
@pytest.mark.parametrize(
    ("name", "inside"),
    [("solve", {"solver.solve": 1, "solver.step": 1}), ("file 1", {"io.file 1": 1})],
)
def test_a_zone_can_be_the_range_that_is_recorded(cli, zoned, name, inside):
    options = "--range", name, "--count", "1", "--print", "-o", "run.json"
    printed = cli("trace", *options, "--", zoned, "all").err
    assert spans(cli) == inside and printed.count(" us>\n") == len(inside)


def test_a_tool_hears_them_beside_the_tracer(cli, zoned):
    (cli.folder / "zones.py").write_text(TOOL)
    done = cli("run", "--tool", "./zones.py", "--tool", "trace --light -o run.json", "--", zoned)
    assert "[['before main', 'solve', 'step', 'lazy']]" in done.out
    assert spans(cli).total() == 4
    replayed = cli("run", "--tool", "./zones.py", "--from", "run.json")
    assert "[['before main', 'solve', 'step', 'lazy']]" in replayed.out and not replayed.err


@pytest.mark.parametrize("loading", ["by the program", "preloaded"])
def test_a_python_programs_first_zone_is_traced_under_the_gil_beside_a_thread(
    cli, library, loading
):
    script = f"""if True:
        import ctypes, threading
        threading.Thread(target=threading.Event().wait, daemon=True).start()
        ctypes.PyDLL({str(library)!r}).solve()
    """
    preload = ["env", f"LD_PRELOAD={library}"] if loading == "preloaded" else []
    done = cli("trace", "-o", "run.json", "--", *preload, sys.executable, "-c", script)
    assert spans(cli) >= Counter(["solver.solve", "solver.step"])
    assert "Not recorded" not in done.err


def test_zones_that_run_before_the_tools_can_start_are_a_gap(cli):
    (source := cli.folder / "early.cpp").write_text(
        '#include <switchboard.hpp>\nstruct Early { Early() { SB_ZONE("a", "b"); } } early;\n'
    )
    preload = f"LD_PRELOAD={compile_library(source, cli.folder / 'early.so')}"
    done = cli("trace", "--", "env", preload, sys.executable, "-c", "pass")
    assert "the first zones, which ran before the tools" in done.err


def test_a_static_program_runs_and_its_zones_are_a_gap(cli):
    program = compile_program("zones.cpp", cli.folder / "static", "-DPROGRAM", "-static")
    done = cli("trace", "--", program)
    assert done.out == "evaluated 0\n" and "linked with -static" in done.err
