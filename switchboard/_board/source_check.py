"""This module puts a source through its life, for its author's tests."""

from __future__ import annotations

import os
import signal
import time
import traceback
import warnings
from collections import Counter
from collections.abc import Callable

from .._base.arguments import ALL
from .._base.site import Site
from .board import Switchboard, default
from .discovery import declarations
from .source import Source

_CHILD_SECONDS = 30


def check_source(
    source: str | Source,
    exercise: Callable[[], object],
    domain: str,
    callback: str | int = ALL,
    *,
    board: Switchboard | None = None,
) -> None:
    """Take a source through what tools will do to it, and raise `AssertionError` if it fails.

    The error names the first of these that does not hold:

    1. Attaching gives the catalogue's domains, with the catalogue's ids.
    2. A handler gets some events, and an exit for each enter.
    3. It gets as many again after it is removed and registered, and disabled and enabled.
    4. It gets none once the source is finalized.
    5. It gets as many again after a re-enable, and after the board was suspended.
    6. A forked child neither crashes nor hangs, and gets as many unless `survives_fork` said no.

    >>> import gc
    >>> check_source("python", gc.collect, "python.gc", 2)

    Args:
        source: A source's name, or an instance. It stays attached.
        exercise: A function that makes the runtime raise the same events each time.
        domain: The domain of those events.
        callback: Their callback.
        board: The board to attach to, which is by default the process's.
    """
    board = board or default()
    attached = board.attach(source)
    _require(attached.status.attached, "it is not attached after `attach`")
    _check_catalogue(attached, board)
    check = _Check(board, attached, exercise, domain, callback)
    exercise()  # with nobody listening, and so that what happens only once is over
    with check.tool:
        check.updates()
        check.finalizing()
        check.forking()


def _require(holds: object, otherwise: str) -> None:
    if not holds:
        raise AssertionError(f"the source failed its check: {otherwise}")


def _check_catalogue(source: Source, board: Switchboard) -> None:
    declaration = declarations().get(source.name)
    for name, listed in (declaration.catalogue() if declaration else {}).items():
        found = [domain for domain in board.domains if domain.name == name]
        _require(found, f"its catalogue has the domain {name!r}, which `open` did not add")
        if not isinstance(listed, str):
            shared = [(id, each) for id, each in listed.items() if each in found[0]]
            wrong = [each for id, each in shared if found[0][each].id != id]
            _require(shared and not wrong, f"its catalogue of {name!r} has other ids: {wrong}")


class _Check:
    def __init__(
        self,
        board: Switchboard,
        source: Source,
        exercise: Callable[[], object],
        domain: str,
        callback: str | int,
    ) -> None:
        self._board, self._source, self._exercise = board, source, exercise
        self._selector = domain, callback
        self._events: list[tuple[str, Site, int]] = []
        self._usual: Counter[tuple[str, Site]] = Counter()
        self.tool = board.subscriber("check_source")

    def _heard(self) -> Counter[tuple[str, Site]]:
        self._board.flush()
        self._events.clear()
        self._exercise()
        self._source.collect_completed(1.0)
        _require(self._board.flush(), "its events were not delivered in time")
        events = list(self._events)
        begun, ended = (
            Counter((name, number) for name, site, number in events if site is wanted)
            for wanted in (Site.ENTER, Site.EXIT)
        )
        _require(begun == ended, f"spans began but did not end: {[*(begun - ended)]}")
        return Counter((name, site) for name, site, _ in events)

    def _expect_the_usual(self, when: str) -> None:
        heard, usual = self._heard().total(), self._usual.total()
        _require(heard == usual, f"{when}, {heard} events came where {usual} had at first")

    def _listen(self) -> Callable[[], object]:
        return self.tool.register(
            *self._selector, lambda e: self._events.append((e.name, e.site, e.correlation))
        ).remove

    def updates(self) -> None:
        remove = self._listen()
        self._usual = self._heard()
        _require(self._usual, "no event came once a handler was registered: see `update`")
        remove()
        self._exercise()
        self._listen()
        self._expect_the_usual("after its handler was removed and registered again")
        self.tool.disable(*self._selector)
        self._exercise()
        self.tool.enable(*self._selector)
        self._expect_the_usual("after its handler was disabled and enabled")

    def finalizing(self) -> None:
        _require(self._source.finalize(), "`finalize` did not finish in time")
        try:
            _require(not self._heard(), "it still emits after `disconnect`")
        finally:
            self._source.reenable()
        self._expect_the_usual("after `finalize` and `reenable`")
        with self._board.suspended():
            self._exercise()
        self._expect_the_usual("after the board was suspended")

    def forking(self) -> None:
        reading, writing = os.pipe()
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):  # of threads
            child = os.fork()
        if child == 0:
            try:
                self._in_child()
            except BaseException:
                os.write(writing, traceback.format_exc()[-4000:].encode(errors="replace"))
            finally:
                os._exit(0)
        os.close(writing)
        with open(reading, errors="replace") as complaints:
            status, complaint = _wait_for(child), complaints.read()
        advice = "If the runtime cannot go on there, `survives_fork` must say so"
        _require(status is not None, f"a forked child hung for {_CHILD_SECONDS} s. {advice}")
        _require(status == 0, f"a forked child crashed with status {status}. {advice}")
        _require(not complaint, f"in a forked child: {complaint}")
        self._expect_the_usual("after a fork")

    def _in_child(self) -> None:
        if self._source.status.attached:
            self._expect_the_usual("though `survives_fork` said yes")
        with self._board.suspended():
            pass


def _wait_for(child: int) -> int | None:
    """Return the child's status as `subprocess` gives it, or None if it had to be killed."""
    deadline = time.monotonic() + _CHILD_SECONDS
    while not (ended := os.waitpid(child, os.WNOHANG))[0]:
        if time.monotonic() > deadline:
            os.kill(child, signal.SIGKILL)
            os.waitpid(child, 0)
            return None
        time.sleep(0.01)
    return os.waitstatus_to_exitcode(ended[1])
