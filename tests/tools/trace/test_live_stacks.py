"""Another process's Python stacks can be read from outside."""

import os
import signal
import subprocess
import sys
from contextlib import closing, contextmanager

import pytest

from switchboard.tools.trace._stacks import Frame, StackReader, StacksError

_WAITS = """
import sys
def inner(depth):
    inner(depth - 1) if depth else (print(flush=True), sys.stdin.read())
sys.setrecursionlimit(10**6), inner(int(sys.argv[1]))
"""


@pytest.fixture
def reader():
    with closing(StackReader()) as reader:
        yield reader


@contextmanager
def waiting(depth=0):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", _WAITS, str(depth)], **pipes) as child:
        child.stdout.readline()
        yield child.pid


def test_frames_come_innermost_first_and_an_ended_process_is_named(reader):
    with waiting() as pid:
        (thread,) = reader.read(pid)
    assert thread.tid == pid
    assert thread.frames == (Frame("<string>", 4, "inner"), Frame("<string>", 5, "<module>"))
    with pytest.raises(StacksError, match="has ended"):
        reader.read(pid)


def test_a_crash_of_pystack_costs_one_read_and_leaves_no_file(reader, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with waiting() as pid:
        before = reader.read(pid)
        os.kill(reader.pid, signal.SIGABRT)
        os.waitid(os.P_PID, reader.pid, os.WEXITED | os.WNOWAIT)
        with pytest.raises(StacksError, match="pystack failed"):
            reader.read(pid)
        assert reader.read(pid) == before and os.listdir() == []


def test_a_stack_too_deep_for_pystack_is_an_error_that_says_so(reader):
    with waiting(300_000) as pid, pytest.raises(StacksError, match="very deep"):
        reader.read(pid)


def test_a_stack_at_the_stated_limit_is_read(reader):
    with waiting(10_000) as pid:
        assert len(reader.read(pid)[0].frames) == 10_002


@pytest.mark.unsanitized
def test_a_python_and_its_fork_let_the_commands_children_read_them(cli, libraries):
    cli.environment["LD_PRELOAD"] = str(libraries("ptracer_log.c"))
    program = "import os; c = os.fork(); c and print(os.getppid(), os.getpid(), os.wait()[0])"
    done = cli("trace", "--", sys.executable, "-c", program)
    command, *pids = done.out.split()
    found = [line for line in done.err.splitlines() if " allows " in line]
    assert found == [f"{pid} allows {command}" for pid in pids]
