"""libswitchboard.so calls these in the private Python, which it starts for a native program."""

from __future__ import annotations

import atexit
import os
import sys
import threading

from .._board.board import default
from .._native.api import process_board
from .._native.core.interpreter import close_in_forks
from .._native.platform.libraries import loaded_libraries
from .._native.platform.runtime_starts import has_programs_python
from . import agent
from .plan import ZONES

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from .._board.declaration import Declaration

_waiting: dict[str, list[Callable[[], object]]] = {}


def _note_gap(gap: str) -> None:
    agent.note_gap(f"{os.path.basename(sys.orig_argv[0])}: {gap}")


def _has_own_switchboard() -> bool:
    """Return whether the program has its own, which comes first: a runtime takes only one hook."""
    if found := any("/switchboard/_native/api/" in path for path in loaded_libraries()):
        _note_gap(
            "what it did once its own Python had loaded switchboard: run that Python without -S"
        )
    return found


def _wait(
    name: str,
    declaration: Declaration,
    attach: Callable[[str], object],
    on_problem: Callable[[str, str], object],
) -> None:
    """Attach when the runtime starts. Unlike `LateAttach`, this has no imports to watch."""

    def now() -> None:
        try:
            attach(name)
        except Exception as error:
            on_problem(name, str(error))

    _waiting.setdefault(name, []).append(now)


def _describe_program() -> None:
    with open("/proc/self/cmdline", "rb") as command, open("/proc/thread-self/comm", "rb") as name:
        sys.orig_argv = os.fsdecode(command.read()).removesuffix("\0").split("\0")
        threading.current_thread().name = os.fsdecode(name.read().rstrip())


def start() -> None:
    close_in_forks()
    process_board.set_guest(True)
    _waiting[ZONES] = [default]
    _describe_program()
    agent.start(_wait)


def claim_board() -> None:
    """Make this Python's board the process's, since the program itself has asked for it."""
    process_board.set_guest(False)


def runtime_starts(source: bytes) -> None:
    waiting = _waiting.pop(source.decode(), [])
    if waiting and not _has_own_switchboard():
        for attach in waiting:
            attach()


def stop() -> None:
    atexit._run_exitfuncs()
    if not _has_own_switchboard() and has_programs_python():
        _note_gap(
            "the lines and operators of its own Python, which did not start the tool: install "
            "switchboard there, and run it without -S"
        )
