"""Another process's Python stacks can be read from outside."""

import subprocess
import sys

import pytest

from switchboard.tools.trace._stacks import Frame, StacksError, read_stacks

_WAITS = """
import sys
def inner():
    print(flush=True), sys.stdin.read()
inner()
"""


def test_frames_come_innermost_first_and_an_ended_process_is_named():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", _WAITS], **pipes) as child:
        child.stdout.readline()
        (thread,) = read_stacks(child.pid)
    assert thread.tid == child.pid
    assert thread.frames == (Frame("<string>", 4, "inner"), Frame("<string>", 5, "<module>"))
    with pytest.raises(StacksError, match="has ended"):
        read_stacks(child.pid)
