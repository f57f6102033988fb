"""`snapshot --next` asks a recording that stands by to record for a while."""

import fcntl
import os
import time
from collections.abc import Callable

from switchboard import Run

from ...._native.tools.trace.requests import SIZE, Requests
from .._errors import TraceError
from .._journal.chunks import Header, read_headers
from .standby import REQUESTS

_POLL_SECONDS = 0.02
_LEASE_NS = 5 * 10**9  # so that recording stops if we are killed
_PATIENCE_NS = 3 * 10**9  # for a process to answer
_MAX_NAME = 1000


def _wait(run: Run, is_over: Callable[[], bool]) -> None:
    while not is_over():
        if run.wait(_POLL_SECONDS):
            raise TraceError(
                "the program has ended meanwhile, and its command has what it recorded"
            )


def _answers(run: Run) -> dict[int, Header]:
    running = {each.pid for each in run.processes if each.ending == "running"}
    return {pid: header for pid, header in read_headers(run.folder) if pid in running}


def _have_had_ranges(run: Run, number: int) -> bool:
    """A launcher, or a loader of data, has none of them."""
    busy = [each for each in _answers(run).values() if each.begun == number and each.ranges]
    return bool(busy) and all(each.finished == number for each in busy)


def _ask(run: Run, requests: Requests, name: bytes, ranges: int, end_ns: int) -> list[str]:
    def is_over() -> bool:
        now = time.monotonic_ns()
        requests.extend(min(now + _LEASE_NS, end_ns))
        return now >= end_ns or (ranges > 0 and _have_had_ranges(run, number))

    def silent() -> list[int]:
        return [pid for pid, each in _answers(run).items() if each.finished != number]

    number = requests.make(name, ranges, min(time.monotonic_ns() + _LEASE_NS, end_ns))
    try:
        _wait(run, is_over)
    finally:
        requests.extend(0)
    deadline = time.monotonic_ns() + _PATIENCE_NS
    _wait(run, lambda: not silent() or time.monotonic_ns() > deadline)
    return [f"process {pid} did not answer: it is stopped, or holds the GIL" for pid in silent()]


def record_next(run: Run, range: str | None, ranges: int, duration_ns: int | None) -> list[str]:
    """Record that many ranges, or steps if none is named, or with 0 that long. Return the gaps."""
    end_ns = time.monotonic_ns() + duration_ns if duration_ns else 2**63
    if run.wait(0):
        raise TraceError("--next needs a program that is running, and this one has ended")
    if not run.options.settings.standby:
        _wait(run, lambda: time.monotonic_ns() >= end_ns)
        return []
    if len(name := os.fsencode(range or "")) > _MAX_NAME:
        raise TraceError(f"the name of a range has at most {_MAX_NAME} bytes here")
    with open(os.path.join(run.folder, REQUESTS), "r+b", buffering=0) as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise TraceError("another `snapshot --next` is recording this program") from None
        if os.fstat(file.fileno()).st_size < SIZE:
            raise TraceError(f"the recording in {run.folder} is damaged")
        return _ask(run, Requests(file.fileno()), name, ranges, end_ns)
