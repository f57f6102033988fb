"""docs/examples/openmp_source, installed by pip, on LLVM's OpenMP runtime."""

import ast
import os
import shutil
import subprocess
import sys
import textwrap
from collections import Counter
from ctypes.util import find_library
from pathlib import Path

import pytest
from support import ROOT, SANITIZERS, TESTS, compile_library, run_python
from support.cli import cli  # noqa: F401

import switchboard

# ruff: noqa: F811

EXAMPLE = ROOT / "docs/examples/openmp_source"
PRELUDE = "import ctypes, os, sys, time\nload = lambda name: ctypes.CDLL(os.environ[name])\n"
MS = 1000  # in a trace's microseconds

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(
        not (
            find_library("omp") and any(Path("/usr/lib").glob("llvm-*/lib/clang/*/*/omp-tools.h"))
        ),
        reason="needs LLVM's OpenMP runtime and its headers: libomp-dev",
    ),
]


@pytest.fixture(scope="module")
def variables(tmp_path_factory):
    folder = tmp_path_factory.mktemp("openmp")
    project = shutil.copytree(EXAMPLE, folder / "project")
    pip = [sys.executable, "-m", "pip", "install", "--no-index", "--no-build-isolation"]
    flags = "-O1 -Wall -Werror" + f" -fsanitize={SANITIZERS}" * bool(SANITIZERS)
    subprocess.run(
        [*pip, "--no-deps", "--target", folder / "site", project],
        env={**os.environ, "CFLAGS": flags},
        check=True,
    )
    llvm = ["-Wl,--as-needed", f"-l:{find_library('omp')}"]
    builds = {"LLVM": llvm, "GCC": [], "OTHER_TOOL": [*llvm, "-DOTHER_TOOL"]}
    return {"PYTHONPATH": f"{folder / 'site'}:{TESTS}"} | {
        name: str(compile_library("openmp_program.c", folder / f"{name}.1.so", "-fopenmp", *more))
        for name, more in builds.items()
    }


@pytest.fixture
def omp(cli, variables):
    cli.environment |= variables
    return cli


@pytest.fixture
def python(variables):
    return lambda script: run_python(PRELUDE + textwrap.dedent(script), **variables).stdout


def trace(omp, script, **expectations):
    """Unlike those of `Cli.trace`, the program does not import switchboard."""
    (omp.folder / "app.py").write_text(PRELUDE + textwrap.dedent(script))
    return omp("trace", "--source", "openmp", "-o", "run.json", "app.py", **expectations)


def spans(omp, kind, function):
    found = omp.events(cat=f"openmp.{kind}", ph="X")
    return [each for each in found if each["name"].startswith(f"{function}+0x")]


def end(span):
    return span["ts"] + span["dur"]


def test_it_is_written_against_public_names():
    trees = [ast.parse(path.read_text()) for path in EXAMPLE.glob("switchboard_openmp/*.py")]
    nodes = [node for tree in trees for node in ast.walk(tree)]
    imports = [node for node in nodes if "switchboard" in (getattr(node, "module", "") or "")]
    assert {node.module for node in imports} == {"switchboard"}
    assert {each.name for node in imports for each in node.names} <= set(switchboard.__all__)
    used = {node.attr for node in nodes if isinstance(node, ast.Attribute)}
    assert not {name for name in used & set(dir(switchboard.Source)) if name.startswith("_")}


def test_list_and_doctor_find_it(omp):
    assert omp("list", "openmp.work").out.split() == ["0", "work"]
    report = omp("doctor", "openmp").out
    assert report.startswith("openmp   ok: LLVM OMP") and "/libomp" in report


def test_it_attaches_late_and_shows_each_thread(omp):
    script = """
        ours = {"attr", "numpy", "structlog", "switchboard_openmp.source"}
        print(ours & sys.modules.keys())
        program = load("LLVM")
        os.environ["OMP_NUM_THREADS"] = "5"
        print(program.count(), "numpy" in sys.modules)  # whose BLAS could wait for the runtime
    """
    done = trace(omp, script)
    assert done.out == "set()\n5 False\n"
    assert "count+0x" in done.err and "Not recorded" not in done.err
    [region], work = spans(omp, "region", "count"), spans(omp, "work", "count")
    assert region["args"]["requested_threads"] == 5
    assert len({each["tid"] for each in work}) == 5
    members = sorted((each["args"]["thread_num"], each["args"]["num_threads"]) for each in work)
    assert members == [(number, 5) for number in range(5)]


def test_work_leaves_out_waiting_and_takes_in_tasks(omp):
    """Each thread works until the other's span has ended, which it must when that one waits."""
    script = """
        import switchboard
        from support import wait_until
        program, board, ended = load("LLVM"), switchboard.default(), []
        board.attach("openmp")
        board.register("openmp.work", "work", ended.append, site=switchboard.Site.EXIT)
        def work(thread):
            wait_until(lambda: len(ended) > 2 * thread)
            print(thread, len(ended))
        program.take_turns(ctypes.CFUNCTYPE(None, ctypes.c_int)(work))
        program.run_tasks(4, 20)
    """
    assert trace(omp, script).out == "0 1\n1 3\n"
    for function in "take_turns", "run_tasks":
        [region] = spans(omp, "region", function)
        for each in spans(omp, "work", function):
            assert region["ts"] <= each["ts"] and end(each) <= end(region)
    turns = sorted(
        spans(omp, "work", "take_turns"), key=lambda s: (s["args"]["thread_num"], s["ts"])
    )
    first, _, _, second = turns
    assert end(first) <= second["ts"]
    assert sum(each["dur"] for each in spans(omp, "work", "run_tasks")) >= 4 * 20 * MS


def test_nested_regions_are_all_there_and_all_end(omp):
    trace(omp, "os.environ['OMP_NUM_THREADS'] = '2'; p = load('LLVM'); p.league(1); p.nest(200)")
    inner = spans(omp, "region", "count")
    assert list(Counter(each["tid"] for each in inner).values()) == [200] * 3
    assert len(spans(omp, "work", "count")) == 2 * 600
    assert not [each for each in omp.events(ph="X") if "unfinished" in each["args"]]


def test_names(omp):
    script = """
        ctypes.CDLL("libstdc++.so.6")
        program = load("LLVM")
        program.call_hidden(1)
        program._ZN5space5solveEi(1)
    """
    trace(omp, script)
    hidden, exported = (each["name"] for each in omp.events(cat="openmp.region"))
    assert exported.startswith("space::solve+0x")
    library, offset = hidden.split("+")
    assert library == "LLVM.so"
    lookup = subprocess.check_output(["addr2line", "-fe", omp.environment["LLVM"], offset])
    assert lookup.startswith(b"hidden")


def test_gccs_runtime_is_named_as_the_cause(omp):
    alone = trace(omp, "load('GCC').count()").err
    assert "nothing was recorded" in alone and "GCC's runtime has no OMPT" in alone
    beside = trace(omp, "load('LLVM').count(); load('GCC').count()").err
    assert "Not recorded" in beside and "libgomp" in beside
    assert len(spans(omp, "region", "count")) == 1


@pytest.mark.unsanitized
def test_the_cure_for_gccs_runtime_works(omp):
    omp.environment["LD_PRELOAD"] = find_library("omp")
    done = trace(omp, "os.environ['OMP_NUM_THREADS'] = '5'; load('GCC').count()")
    assert "Not recorded" not in done.err
    assert len(spans(omp, "work", "count")) == 5


def test_another_tool_keeps_the_runtime(omp):
    choose = "os.environ['OMP_TOOL_LIBRARIES'] = os.environ['OTHER_TOOL']; load('LLVM').count()"
    for script, cause in (choose, "takes one tool"), ("load('OTHER_TOOL').count()", "came first"):
        done = trace(omp, script)
        assert done.out == "other tool\n" and cause in done.err


@pytest.mark.parametrize("variable", ["OMP_TOOL_LIBRARIES=other.so", "OMP_TOOL=disabled"])
def test_the_command_refuses_a_variable_that_shuts_it_out(omp, variable):
    name, value = variable.split("=")
    omp.environment[name] = value
    done = trace(omp, "print('ran')", status=2)
    assert done.out == "" and name in done.err


def test_attaching_too_late_is_refused_with_a_cure_that_works(python, variables):
    script = """
        import switchboard
        load("LLVM").count()
        try:
            print(switchboard.default().attach("openmp").status.attached)
        except switchboard.SourceError as error:
            print("OMP_TOOL_LIBRARIES" in os.environ, error)
    """
    refusal = python(script)
    assert refusal.startswith("False it is too late")
    variables = variables | dict([refusal.split()[-1].split("=", 1)])
    assert run_python(PRELUDE + textwrap.dedent(script), **variables).stdout == "True\n"


def test_it_passes_the_authors_check(python):
    script = """
        from switchboard.testing import check_source
        program = load("LLVM")
        for domain in "openmp.region", "openmp.work":
            check_source("openmp", lambda: program.take_turns(None), domain)
        print("passed")
    """
    assert python(script) == "passed\n"
