"""sb_start and `switchboard config`. tests/system/install builds the examples as a user does."""

import os
import shlex
import subprocess
import sys

import pytest
from support import ROOT, compile_library, compile_program, run_python
from support.cli import TIMEOUT

pytestmark = pytest.mark.unsanitized

EXAMPLES = ROOT / "docs/examples"


@pytest.fixture
def flags(cli):
    return shlex.split(cli("config", "--cflags", "--libs").out)


def run(program, status=0, python=sys.executable):
    variables = {**os.environ, "SWITCHBOARD_PYTHON": python}
    done = subprocess.run([program], env=variables, capture_output=True, text=True, timeout=TIMEOUT)
    assert done.returncode == status, done.stderr
    return done


def test_a_c_program_uses_a_board(flags, tmp_path):
    host = compile_program(EXAMPLES / "c_host/host.c", tmp_path / "host", *flags)
    assert run(host).stdout == "query: select 1\n"
    assert "cannot find the Python /nowhere" in run(host, status=1, python="/nowhere").stderr


def test_a_cpp_profiler_finalizes_and_enables_again(flags, tmp_path, system_platform):
    source = EXAMPLES / "cpp_profiler/main.cpp"
    program = compile_program(source, tmp_path / "profiled", "-std=c++17", "-lOpenCL", *flags)
    sessions = [line.split() for line in run(program).stdout.splitlines()]
    assert [words[:2] for words in sessions] == [["count:", "3"], ["count:", "5"]]
    assert all(int(words[3]) > 0 for words in sessions)


def test_its_own_domain_is_traced(cli, flags):
    host = compile_program(EXAMPLES / "c_host/host.c", cli.folder / "host", *flags)
    cli("trace", "--events", "db", "-o", "run.json", "--", host)
    assert [each["args"]["sql"] for each in cli.events(name="query")] == ["select 1", "select 2"]


def test_in_a_python_program_it_gives_that_programs_board(flags, tmp_path):
    library = compile_library(EXAMPLES / "c_host/host.c", tmp_path / "host.so", *flags)
    script = """
        import ctypes, sys, switchboard
        assert ctypes.CDLL(sys.argv[1]).main() == 0
        assert switchboard.default().domain("db")["query"].name == "query"
    """
    assert run_python(script, library).stdout == "query: select 1\n"


def test_config_needs_a_flag(cli):
    assert "--cflags" in cli("config", status=2).err
