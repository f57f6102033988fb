"""This process reads other processes' Python stacks with pystack, for `_stacks.StackReader`.

Its input is a socket. Each line there is a process's id, and it answers each with a line of JSON.
"""

import json
import resource
import sys
import threading

from ._stacks import Frame, StacksError, StacksUnavailableError, ThreadStack

_STACK_BYTES = 32 << 20  # This holds over 10,000 frames, and ends a circle whatever `ulimit -s` is.


def _read(pid: int) -> list[ThreadStack]:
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


def _serve() -> None:
    with open(0, "w", closefd=False) as answers:
        for line in sys.stdin:
            answer: tuple[str, object]
            try:
                answer = "stacks", _read(int(line))
            except StacksUnavailableError as error:
                answer = "refused", str(error)
            except StacksError as error:
                answer = "failed", str(error)
            print(json.dumps(answer), file=answers, flush=True)


if __name__ == "__main__":
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # A crash must leave no file behind.
    threading.stack_size(_STACK_BYTES)
    threading.Thread(target=_serve).start()
