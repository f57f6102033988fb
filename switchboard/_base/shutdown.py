"""At the end of the process, tools finish, the queue is delivered, and Python is closed to C."""

from __future__ import annotations

import atexit
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

_CORE = "switchboard._native.api.handles"  # not loaded unless there is a board
_FLUSH_SECONDS = 5.0
_HANDLER_SECONDS = 1.0

functions: list[Callable[[], object]] = []
"""These run once, last first, at `atexit` or at the end of a multiprocessing worker."""

_follows_workers = False


def _wind_down(is_last: bool = False) -> None:
    while functions:
        functions.pop()()
    if handles := sys.modules.get(_CORE):
        handles.finish_queues(_FLUSH_SECONDS, is_last)


def _keep_interrupt() -> None:
    """Have Python still end by SIGINT if a KeyboardInterrupt has ended its program.

    CPython notes that in a flag, which any `exec` of text clears, as many imports do. One that
    raises KeyboardInterrupt sets it again.
    """
    top = getattr(sys, "last_traceback", None)
    is_uncaught = top is not None and top.tb_frame.f_back is None and not hasattr(sys, "ps1")
    if is_uncaught and getattr(sys, "last_type", None) is KeyboardInterrupt:
        try:
            exec("raise KeyboardInterrupt")
        except KeyboardInterrupt:
            return


@atexit.register
def _at_exit() -> None:
    try:
        _wind_down(is_last=True)
    finally:
        _keep_interrupt()
        if handles := sys.modules.get(_CORE):
            handles.close_python(_HANDLER_SECONDS)


def _follow_worker() -> None:
    """Hook the joining of threads, the last thing that a forked worker does before `os._exit`."""
    global _follows_workers
    process, threading = sys.modules["multiprocessing.process"], sys.modules["threading"]
    join_threads = threading._shutdown

    def shutdown() -> None:
        join_threads()
        if process.parent_process() is not None:
            _wind_down()

    _follows_workers = True
    vars(threading)["_shutdown"] = shutdown


def _after_fork_in_child() -> None:
    if "multiprocessing.process" in sys.modules and not _follows_workers:
        _follow_worker()


def _is_worker() -> bool:
    """Return whether this is a multiprocessing worker, or one that is still starting."""
    process = sys.modules.get("multiprocessing.process")
    return process is not None and bool(
        process.parent_process() or getattr(process.current_process(), "_inheriting", False)
    )


os.register_at_fork(after_in_child=_after_fork_in_child)
if _is_worker():
    _follow_worker()
