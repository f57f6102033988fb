"""This module lets the tools finish in a multiprocessing worker that its parent terminates.

Pools, data loaders and compilers end their idle workers by SIGTERM, which runs no exit function.
A signal handler of ours would change the program, and PyTorch would replace it. So a worker waits
on a FIFO from a native thread, and `terminate` opens that FIFO before it sends the signal.
"""

from __future__ import annotations

import errno
import os
import sys
import time

from .._base.import_hook import after_import
from .._base.procfs import start_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

_PATIENCE_MS = 3000  # for a worker that holds the GIL, or whose tools are slow

_is_worker = "--multiprocessing-fork" in sys.orig_argv
_is_waiting = False
_folders: dict[str, None] = {}


def _fifo(folder: str, pid: int) -> str:
    return os.path.join(folder, f"{pid}.fifo")


def note_fork(forker: str) -> None:
    """In a child, take note of the module that has forked it."""
    global _is_worker, _is_waiting
    _is_worker, _is_waiting = forker.startswith("multiprocessing."), False


def finish_before_termination(folder: str, finish: Callable[[], object]) -> None:
    """In a worker, have `finish` called when the parent is about to terminate it."""
    global _is_waiting
    if not _is_worker or _is_waiting:
        return
    from .._native.platform.termination import call_before_termination

    _is_waiting = True
    try:
        os.mkfifo(path := _fifo(folder, os.getpid()), 0o600)
    except OSError:  # If it is terminated, it will then show as one that died.
        return
    call_before_termination(os.fsencode(path), finish)


def _open_fifo(path: str, pid: int) -> int | None:
    """Open a worker's FIFO, or return None if no tool has started there or it has ended.

    The FIFO has no reader until the worker's new thread has had its first turn.
    """
    deadline = time.monotonic() + _PATIENCE_MS / 1000
    while True:
        try:
            return os.open(path, os.O_WRONLY | os.O_NONBLOCK)
        except OSError as error:
            if error.errno != errno.ENXIO or start_of(pid) is None or time.monotonic() > deadline:
                return None
        time.sleep(0.001)


def _ask_to_finish(pid: int) -> None:
    import select
    from contextlib import suppress

    for folder in _folders:
        if (fifo := _open_fifo(path := _fifo(folder, pid), pid)) is None:
            continue
        try:
            with suppress(OSError):
                os.unlink(path)  # The thread listens once, so a second `terminate` must not wait.
            poll = select.poll()
            poll.register(fifo, 0)  # POLLERR comes unasked, when the worker closes its end.
            poll.poll(_PATIENCE_MS)
        finally:
            os.close(fifo)


def _wrap_terminate() -> None:
    popen = sys.modules["multiprocessing.popen_fork"].Popen  # the base of every start method's
    original = popen.terminate

    def terminate(self: Any) -> None:
        _ask_to_finish(self.pid)
        original(self)

    popen.terminate = terminate


def follow_terminations(folder: str) -> None:
    """In any process of that run, have `terminate` ask its worker first."""
    if not _folders:
        after_import("multiprocessing.popen_fork", _wrap_terminate)
    _folders[folder] = None
