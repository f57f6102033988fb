"""This module reads the Python stacks of another process, from outside and while it runs.

pystack copies each region of memory that it touches, which is slow for a large heap. py-spy reads
only what it needs, but knows fewer versions of Python. Each runs in a child of this process.
"""

import json
import os
import socket
import subprocess
import sys
import sysconfig
import threading
from contextlib import suppress
from typing import NamedTuple

from ..._base.errors import SwitchboardError

_SECONDS, _SECONDS_GIVING_WAY = 10.0, 0.3  # after which a read is given up
_SERVER_SECONDS = 60.0  # Its first answer waits for imports, which a shared disk makes slow.


class StacksError(SwitchboardError, OSError):
    """A process's stacks cannot be read. The message is the cause."""


class StacksUnavailableError(StacksError):
    """Another try would fail too: the system forbids it, or pystack is not installed."""


class StacksTimeoutError(StacksError):
    """The read took too long, as it does when it gets no core."""


class Frame(NamedTuple):
    file: str
    line: int
    function: str


class ThreadStack(NamedTuple):
    tid: int
    frames: tuple[Frame, ...]
    """The innermost comes first."""
    holds_gil: bool


class StackReader:
    """This reads stacks through pystack, in a process that the first read starts.

    pystack follows frames by recursion, without a bound. It crashes on a very deep stack, and on
    one that looks like a circle because it changed during the read. In the command's own process,
    that would end the program too.
    """

    def __init__(self) -> None:
        self._server: subprocess.Popen[bytes] | None = None

    @property
    def pid(self) -> int | None:
        return self._server.pid if self._server else None

    def read(self, pid: int) -> list[ThreadStack]:
        """Return the stack of each of the process's Python threads. That takes 10 ms or more.

        The process is never paused, so a read can fail while a thread calls or returns: try again
        after a plain `StacksError`.
        """
        try:
            kind, answer = json.loads(self._ask(pid))
        except (OSError, ValueError) as error:
            self.close()
            if isinstance(error, TimeoutError):
                raise StacksTimeoutError("pystack gave no answer") from None
            raise StacksError("pystack failed, as it does on a stack that is very deep") from None
        if kind != "stacks":
            raise (StacksUnavailableError if kind == "refused" else StacksError)(answer)
        return [
            ThreadStack(tid, tuple(map(Frame._make, frames)), holds_gil)
            for tid, frames, holds_gil in answer
        ]

    def _ask(self, pid: int) -> bytes:
        if self._server is None:
            self._socket, theirs = socket.socketpair()
            self._socket.settimeout(_SERVER_SECONDS)
            with theirs:
                self._server = subprocess.Popen(
                    [sys.executable, "-P", "-m", f"{__package__}._stack_server"],
                    stdin=theirs.fileno(),
                    stdout=subprocess.DEVNULL,
                    stderr=subprocess.DEVNULL,
                    env={**os.environ, "SWITCHBOARD_RUNS": ""},
                    start_new_session=True,  # out of Ctrl-C's reach
                )
        # The command would pass a SIGPIPE on to the program.
        self._socket.sendall(b"%d\n" % pid, socket.MSG_NOSIGNAL)
        with self._socket.makefile("rb") as answers:
            return answers.readline()

    def close(self) -> None:
        if self._server is not None:
            self._socket.close()
            self._server.kill()
            self._server.wait()
            self._server = None


def _name(frame: dict[str, str]) -> str:
    """Return the function's name without its class, as pystack and tracebacks give it."""
    return frame["name"].rpartition(".")[2]


def _output_of(reader: "subprocess.Popen[bytes]", gives_way: bool) -> bytes:
    """Return what the reader prints.

    Only the reader gives way. A thread of ours that did could be starved while it holds the GIL,
    which the command needs to pass on signals. A starved reader is slow even to die, so another
    thread waits for that.
    """
    assert reader.stdout is not None
    if gives_way:
        with suppress(OSError):  # A sandbox may refuse it.
            os.sched_setscheduler(reader.pid, os.SCHED_IDLE, os.sched_param(0))
    try:
        output, _ = reader.communicate(timeout=_SECONDS_GIVING_WAY if gives_way else _SECONDS)
    except subprocess.TimeoutExpired as error:
        reader.kill()
        reader.stdout.close()
        threading.Thread(target=reader.wait, daemon=True).start()
        raise StacksTimeoutError(str(error)) from None
    if reader.returncode:
        raise StacksError(f"py-spy ended with status {reader.returncode}")
    return output


def read_stacks_quickly(pid: int, gives_way: bool) -> list[ThreadStack]:
    """Read through py-spy, which takes about 20 ms however large the process is.

    A read that `gives_way` runs only on an idle core, and is soon given up if it gets none.
    """
    schemes = sysconfig.get_default_scheme(), sysconfig.get_preferred_scheme("user")
    folders = os.pathsep.join(sysconfig.get_path("scripts", scheme) for scheme in schemes)
    try:
        reader = subprocess.Popen(
            ["py-spy", "dump", "--nonblocking", "--json", "--pid", str(pid)],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env={**os.environ, "PATH": folders},
        )
        threads = json.loads(_output_of(reader, gives_way))
    except StacksError:
        raise
    except (OSError, ValueError) as error:
        raise StacksError(str(error)) from None
    return [
        ThreadStack(
            thread["os_thread_id"] or 0,
            tuple(Frame(each["filename"], each["line"], _name(each)) for each in thread["frames"]),
            thread["owns_gil"],
        )
        for thread in threads
    ]
