"""`switchboard run --from`: a tool reports of a trace what it reported of the program."""

import pytest
from support import ROOT, TESTS, compile_library

pytestmark = pytest.mark.slow

TOOL = """
import os, switchboard
everything = []
class Queries(switchboard.Tool):
    def start(self, subscriber, options):
        subscriber.register("db", "query", lambda event: everything.append(event.data))
    def finish(self):
        return everything
    @classmethod
    def report(cls, run):
        print([(p.pid, p.name, p.rank, p.ending, p.result) for p in run.processes], run.gaps)
"""
RANKS = """
    import subprocess
    query.emit(os.environ.get("RANK"))
    for rank in ("1", "0") if "RANK" not in os.environ else ():
        subprocess.run([sys.executable, sys.argv[0]], env=os.environ | {"RANK": rank})
"""


def live_and_replayed(cli, tool, tracer, *program, status=0):
    live = cli("run", "--tool", tool, "--tool", f"trace -o run.pftrace {tracer}", *program)
    return live, cli("run", "--tool", tool, "--from", "run.pftrace", status=status)


def test_each_process_gets_a_fresh_tool_and_keeps_its_id_and_rank(cli):
    (cli.folder / "tool.py").write_text(TOOL)
    live, replayed = live_and_replayed(cli, "./tool.py", "--events db", cli.program(RANKS))
    assert (replayed.out, replayed.err) == (live.out, "")
    assert "0, 'finished', ['0'])" in live.out and "None, 'finished', [None])] []" in live.out


@pytest.mark.pyopencl
def test_a_tool_in_c(cli):
    library = compile_library(ROOT / "docs/examples/launches.c", cli.folder / "launches.so")
    live, replayed = live_and_replayed(cli, library, "", ROOT / "docs/examples/saxpy.py")
    assert (replayed.out, replayed.err) == ("6 launches\n", "") and replayed.out in live.out


def test_the_manuals_flop_counter(cli):
    pytest.importorskip("torch")
    source = "import torch\ntorch.nn.Linear(32, 16)(torch.ones(8, 32)).sum().backward()"
    tool = ROOT / "docs/examples/flops/flops.py"
    live, replayed = live_and_replayed(cli, tool, "--shapes", cli.program(source))
    assert replayed.out == live.out and f"{2 * 2 * 8 * 32 * 16:,} FLOPs" in live.out


def test_a_tool_is_told_only_what_it_lacks_itself(cli):
    (cli.folder / "tool.py").write_text(TOOL)
    (cli.folder / "other.py").write_text(TOOL.replace('"db", "query"', '"device", "launch"'))
    cli.trace("query.emit(1)", "--events", "db")
    flops = ROOT / "docs/examples/flops/flops.py"
    tools = [word for each in ("./tool.py", "./other.py", flops) for word in ("--tool", each)]
    whole, lacking, unstarted = cli("run", *tools, "--from", "run.json", status=1).out.splitlines()
    assert whole.endswith("[1])] []") and "['device:launch, of which the trace has no" in lacking
    assert unstarted == "Not counted: everything, since run.json has no events of libtorch"


def test_a_tool_that_crashes_is_a_gap(cli):
    (cli.folder / "tool.py").write_text(TOOL.replace("everything.append(event.data)", "os.abort()"))
    cli.trace("query.emit(1)", "--events", "db")
    assert (
        "'died', None)] ['the end of"
        in cli("run", "--tool", "./tool.py", "--from", "run.json", status=2).out
    )


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--from", "missing.json"], "cannot read missing.json"),
        (["--from", TESTS / "data/trace-format-1.json", "app.py"], "not both"),
        (["--from", "missing.json", "--tool", "./live.py"], "on a saved trace: it reads memory"),
    ],
)
def test_what_cannot_be_replayed_is_refused(cli, words, cause):
    (cli.folder / "tool.py").write_text(TOOL)
    (cli.folder / "live.py").write_text(TOOL + '    conflicts = {"--from": "it reads memory"}')
    done = cli("run", "--tool", "./tool.py", *words, status=2)
    assert cause in done.err and done.out == ""
