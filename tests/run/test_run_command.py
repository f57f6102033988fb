"""`switchboard run`: anyone's tools, together."""

import re
import shlex
import sys
from importlib.util import find_spec

import pytest
from support import ROOT, compile_library
from support.cli import install_example

pytestmark = pytest.mark.slow

MARK = "import nvtx; nvtx.mark('heard'); print('ran')"
SAXPY = ROOT / "docs/examples/saxpy.py"
SWITCHBOARD = sys.executable, "-m", "switchboard"


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    return install_example("flops", tmp_path_factory.mktemp("flops"))


def test_options_ranks_forks_and_the_status(cli, counted):
    app = cli.program("""
        import nvtx
        nvtx.mark("parent")
        if os.fork() == 0:
            os.environ["RANK"] = "3"
            nvtx.mark("child")
        else:
            os.wait()
    """)
    cli("run", "--tool", "count.py --status 7", app, status=7)
    assert counted()["processes"] == [["finished", 3, ["child"]], ["finished", None, ["parent"]]]
    cli("run", "--tool", "count.py --status 0", cli.program("sys.exit(5)"), status=5)
    assert not (cli.folder / "__pycache__").exists()


def test_a_tool_without_sources_hears_the_programs_domains_and_its_gaps_are_printed(cli, write):
    write("own.py", """
        import switchboard
        class Own(switchboard.Tool):
            def start(self, subscriber, options):
                subscriber.register("db", "query", lambda event: self.send(event.data))
            @classmethod
            def report(cls, run):
                print([(each.ending, each.messages) for each in run.processes])
    """)  # fmt: skip
    done = cli("run", "--tool", "own.py", cli.program("query.emit({'n': 1}); os._exit(0)"))
    assert done.out == "[('died', [{'n': 1}])]\n" and "not seen by own.py: the end of" in done.err


def test_a_tool_is_imported_only_where_and_when_its_source_attaches(cli, write):
    write("late.py", """
        import colorsys, os, switchboard
        os.environ["SET_BY_A_TOOL"] = "1"
        class Late(switchboard.Tool):
            sources = ["nvtx"]
    """)  # fmt: skip
    has = "print('colorsys' in sys.modules, 'SET_BY_A_TOOL' in os.environ)"
    done = cli("run", "--tool", "late.py", cli.program(f"{has}\nimport nvtx\n{has}"))
    assert done.out == "False False\nTrue True\n"


BROKEN = {
    "import": "raise OSError('planted')",
    "import again": "if 'SWITCHBOARD_RUNS' in os.environ: sys.exit('planted')",
    "prepare": "Broken.prepare = classmethod(fail)",
    "start": "Broken.start = fail",
    "finish": "Broken.finish = fail",
    "result": "Broken.finish = lambda self: type('planted', (), {'__reduce__': fail})()",
    "report": "Broken.report = classmethod(fail)",
}


@pytest.mark.parametrize("step", BROKEN)
def test_a_tool_that_fails_is_named_and_costs_nobody_anything(cli, write, counted, step):
    write("broken.py", f"""
        import os, sys, switchboard
        class Broken(switchboard.Tool):
            sources = ["nvtx"]
        def fail(*_):
            raise OSError("planted")
        {BROKEN[step]}
    """)  # fmt: skip
    done = cli("run", "--tool", "broken.py", "--tool", "count.py", cli.program(MARK))
    assert re.search(r"the tool broken.py failed to \w+: \w+: planted, at .*broken.py:\d", done.err)
    assert done.out == "ran\n" and "Traceback" not in done.err
    assert counted() == {"processes": [["finished", None, ["heard"]]], "gaps": []}


def test_a_handler_that_raises_is_a_gap_of_its_own_tool(cli, write, counted):
    write("broken.py", """
        import switchboard
        class Broken(switchboard.Tool):
            sources = ["nvtx"]
            def start(self, subscriber, options):
                subscriber.register("nvtx", "mark", lambda event: 1 / 0)
    """)  # fmt: skip
    done = cli("run", "--tool", "broken.py", "--tool", "count.py", cli.program(MARK))
    assert "not seen by broken.py: events at which" in done.err and counted()["gaps"] == []


@pytest.mark.parametrize(
    ("tools", "cause"),
    [
        ([], "give a tool"),
        (["./none.py"], "no such file"),
        (["trce"], "did you mean 'trace'"),
        (["trace 'open"], "no closing quotation"),
        (["count.py --colour"], "unrecognized arguments: --colour"),
        (["odd.py"], "unknown source 'opengl'"),
        (["dump", "replace saxpy=new.cl"], "dump cannot run beside replace: a dump would hold"),
    ],
)
def test_mistakes_are_refused_before_the_program_runs(cli, write, counted, tools, cause):
    write("odd.py", "import switchboard\nclass Odd(switchboard.Tool): sources = ['opengl']")
    write("new.cl", "kernel void saxpy() {}")
    options = [word for tool in tools for word in ("--tool", tool)]
    done = cli("run", *options, cli.program(MARK), status=2)
    assert cause in done.err and done.out == ""


def test_nested_commands_are_refused_for_the_same_reasons(cli, write):
    write("new.cl", "kernel void saxpy() {}")
    done = cli("replace", "saxpy=new.cl", "--", *SWITCHBOARD, "dump", SAXPY, status=2)
    assert "dump cannot run beside replace" in done.err and done.out == ""


@pytest.mark.parametrize("is_nested", [False, True])
@pytest.mark.pyopencl
def test_a_profile_beside_a_replacement_measures_the_replacement(cli, write, is_nested):
    write("slow.cl", """
        kernel void saxpy(float a, global const float *x, global float *y) {
            float sum = a;
            for (int i = 0; i < 200000; i++) sum = sum / 1.0001f + x[0];
            y[get_global_id(0)] = sum > 0 ? 42 : 0;
        }
    """)  # fmt: skip
    profile = "profile --nth 1 -o p.json"
    tools = "run", "--tool", "trace -o run.json", "--tool", "replace saxpy=slow.cl --nth 1"
    rest = ["--", *SWITCHBOARD, *profile.split()] if is_nested else ["--tool", profile]
    done = cli(*tools, *rest, SAXPY)
    assert "step 1: y = 42.0" in done.out and "not seen" not in done.err
    measured = float(re.search(r'"device_ns": ([\d.]+)', (cli.folder / "p.json").read_text())[1])
    replaced = min(completed(cli), key=lambda each: each["ts"])
    assert measured == pytest.approx(replaced["dur"] * 1000, rel=0.05)


def completed(cli):
    streams = {e["tid"] for e in cli.events(name="thread_name") if "stream" in e["args"]["name"]}
    return [each for each in cli.events(name="saxpy", ph="X") if each["tid"] in streams]


def test_an_outer_trace_and_an_inner_one_both_see_the_program_and_not_each_other(cli):
    inner = *SWITCHBOARD, "trace", "-o", "inner.json", cli.program(MARK)
    assert "Not recorded" not in cli("trace", "-o", "outer.json", "--", *inner).err
    for name in "inner.json", "outer.json":
        assert (
            len(cli.events(name, name="heard")) == 1 == len(cli.events(name, name="process_name"))
        )


@pytest.mark.unsanitized
@pytest.mark.parametrize("is_native", [pytest.param(False, marks=pytest.mark.pyopencl), True])
def test_a_tool_in_c(cli, is_native):
    compile_library(ROOT / "docs/examples/launches.c", cli.folder / "liblaunches.so")
    program = ["--", "clpeak", "--kernel-latency"] if is_native else [SAXPY]
    done = cli("run", "--tool", "./liblaunches.so", "--tool", "trace", *program)
    (count,) = re.findall(r"^(\d+) launches$", done.out, re.M)
    assert int(count) > 5 and re.search(rf"device +\w+ +host +{count} ", done.err)


def test_a_library_that_is_no_tool_is_named(cli, libraries):
    done = cli("run", "--tool", libraries("overrun.c"), cli.program(MARK))
    assert done.out == "ran\n" and "does not export sb_tool_start" in done.err


def test_an_installed_tool_is_listed_and_has_a_command(cli, installed):
    cli.environment["PYTHONPATH"] = installed
    for text in cli("list").out, cli("--help").out:
        assert re.search(r"flops +Count the floating-point", text) and "watch " in text
    assert "libtorch: not used by the program" in cli("flops", cli.program("")).err


@pytest.mark.skipif(not find_spec("transformers"), reason="needs torch and transformers")
@pytest.mark.unsanitized
def test_the_example_agrees_with_pytorchs_counter_under_torchrun(cli, installed):
    cli.environment["PYTHONPATH"] = installed
    app = cli.program("""
        import torch, transformers
        from torch.utils.flop_counter import FlopCounterMode
        rank = int(os.environ["RANK"])
        config = transformers.GPT2Config(n_layer=2, n_embd=32, n_head=2, vocab_size=99)
        config._attn_implementation = "eager"
        model, tokens = transformers.GPT2LMHeadModel(config), torch.ones(2, 8 << rank).long()
        model(tokens, labels=tokens).loss.backward()
        with switchboard.default().suspended(), FlopCounterMode(display=False) as theirs:
            model(tokens, labels=tokens).loss.backward()
        with open(f"{rank}.txt", "w") as file:
            file.write(f"rank {rank}: {theirs.get_total_flops():,} FLOPs\\n")
    """)
    torchrun = sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2", "--standalone"
    tools = "--tool", "flops", "--tool", "trace -o run.json"
    done = cli("run", *tools, "--", *torchrun, app, status=1)
    theirs = "".join((cli.folder / f"{rank}.txt").read_text() for rank in (0, 1))
    assert done.out.startswith(theirs) and "suspended" in done.out
    assert cli.events(name="aten::addmm")


def test_the_manuals_first_tool(cli, write):
    page = (ROOT / "docs/tasks/write-a-tool.md").read_text()
    write("marks.py", re.search(r"```py\n(.*?)```", page, re.S)[1])
    line, output = re.search(
        r"```console\n\$ switchboard (.*?); echo \$\?\n(.*?)1\n```", page, re.S
    ).groups()
    words = [sys.executable if word == "python" else word for word in shlex.split(line)]
    assert cli(*words, status=1).out == output
