"""The Python stacks of another process, read from outside while it runs."""

import logging
from typing import NamedTuple

from ..._base.errors import SwitchboardError

# Without a handler, `logging` would print what pystack says of each read that fails.
logging.getLogger("pystack").addHandler(logging.NullHandler())


class StacksError(SwitchboardError, OSError):
    """A process's stacks cannot be read. The message is the cause."""


class StacksUnavailableError(StacksError):
    """Another try would fail too: the system forbids it, or pystack is not installed."""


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
    """Return the stack of each of the process's Python threads. That takes about 10 ms.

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
