"""This module reads the Python stacks of another process, from outside and while it runs.

pystack reads in this process, which Yama's usual setting permits to the program's ancestor. But it
copies each region of memory that it touches, which is slow for a large heap. py-spy reads only what
it needs, but is a process of its own, and knows fewer versions of Python.
"""

import json
import logging
import os
import subprocess
import sysconfig
import threading
from contextlib import suppress
from typing import NamedTuple

from ..._base.errors import SwitchboardError

_SECONDS, _SECONDS_GIVING_WAY = 10.0, 0.3  # after which a read is given up

# Without a handler, `logging` would print what pystack says of each read that fails.
logging.getLogger("pystack").addHandler(logging.NullHandler())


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


def read_stacks(pid: int) -> list[ThreadStack]:
    """Return the stack of each of the process's Python threads. That takes 10 ms or more.

    The process is never paused, so a read can fail while a thread calls or returns: try again
    after a plain `StacksError`.
    """
    try:
        from pystack.engine import get_process_threads
        from pystack.errors import PystackError
    except ImportError as error:
        raise StacksUnavailableError(f"pystack cannot be imported ({error})") from None
    try:
        open(f"/proc/{pid}/mem", "rb").close()  # The kernel checks the same permission here.
        threads = get_process_threads(pid, stop_process=False)
    except PermissionError:
        raise StacksUnavailableError(
            "the system does not permit reading the process's memory: see ptrace_scope in ptrace(2)"
        ) from None
    except (FileNotFoundError, ProcessLookupError):
        raise StacksError("the process has ended") from None
    except (PystackError, OSError, ValueError, IndexError, MemoryError, RuntimeError) as error:
        raise StacksError(str(error).removeprefix("Engine error: ")) from None
    stacks = []
    for thread in threads:
        codes = reversed([frame.code for frame in thread.frames])
        frames = tuple(Frame(code.filename, code.location.lineno, code.scope) for code in codes)
        stacks.append(ThreadStack(thread.tid, frames, thread.holds_the_gil > 0))
    return stacks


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
    """Do as `read_stacks`, through py-spy. That takes about 20 ms, however large the process is.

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
