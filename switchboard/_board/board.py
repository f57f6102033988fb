"""A board is the table on which emitters and tools meet."""

from __future__ import annotations

import os
from _thread import RLock

from .._base.arguments import TIMEOUT, as_seconds
from .._base.errors import ArgumentValueError
from .._base.log import BOARD_NAME
from .._native.api import handles
from . import first_use
from .domain import Directory, Domain
from .gaps import GapReaders
from .subscriber import Listener, Subscriber

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from contextlib import AbstractContextManager
    from typing import Any, Literal

    from .._base.arguments import Callbacks
    from .attachments import Attachments
    from .domain import Layouts
    from .source import Source
    from .stats import Stats
    from .subscriber import DomainKey


class Switchboard(Listener):
    """A board is a table of domains, their callbacks and the handlers on each.

    A process's tools share `default()`. For short scripts, a board is also a subscriber.

    >>> board = Switchboard()
    >>> db = board.add_domain("db", ["connect", "query"])
    >>> with board.register("db", "query", lambda event: print(event.name, event.data)):
    ...     db["query"].emit("select 1")
    query select 1

    Args:
        errors: A handler's exception is always counted and logged. With "raise", a Python emitter
            also gets the first one, once all the handlers have run.
    """

    def __init__(self, *, errors: Literal["log", "raise"] = "log") -> None:
        if errors not in ("log", "raise"):
            raise ArgumentValueError(f'errors must be "log" or "raise", not {errors!r}')
        table = handles.Table(errors == "raise")
        super().__init__(table, Directory(table), GapReaders(), BOARD_NAME)

    def add_domain(
        self,
        name: str,
        callbacks: Callbacks = (),
        *,
        layouts: Layouts | None = None,
        queued: bool = False,
    ) -> Domain:
        """Add a domain, which is a named group of callbacks. An identical repeat returns it.

        Args:
            name: Its name, which is unique on the board.
            callbacks: A list of names, whose ids count from 0, a dict of names to ids, or an
                `IntEnum`.
            layouts: The ctypes structure of the native payload, for each callback that has one.
            queued: Whether its Python handlers run later, on a thread of ours, by default.
        """
        return self._directory.add(name, callbacks, layouts, queued=queued)

    def remove_domain(self, domain: DomainKey, timeout: float | None = TIMEOUT) -> bool:
        """Remove a domain and its handlers, and wait `timeout` as `Registration.remove` does.

        Its old handles, in Python or C, stay safe to use and do nothing.
        """
        return self._directory.remove(domain, as_seconds(timeout))

    def domain(self, name: DomainKey) -> Domain:
        """Return the domain of that name or id, or raise `UnknownNameError`."""
        return self._directory.get(name)

    @property
    def domains(self) -> tuple[Domain, ...]:
        """This tuple has all its domains, in the order of their ids."""
        return self._directory.all()

    def subscriber(self, name: str) -> Subscriber:
        """Return a new subscriber for one tool. The name is for messages, and may be shared."""
        return Subscriber(self, name)

    def attach(self, source: str | Source, **options: Any) -> Source:
        """Feed a runtime's callbacks into this board. Attaching again returns the same source.

        `source` is a `Source`, or the name of an installed one, which then gets the `options`. If
        the runtime cannot be hooked, this raises `SourceError` with the cause and the fix.
        """
        from .attachments import Attachments

        attachments: Attachments = vars(self).setdefault(
            "_attachments", Attachments(self._table, self._directory, self._gap_readers)
        )
        return attachments.attach(source, options)

    def flush(self, timeout: float | None = TIMEOUT) -> bool:
        """Wait until this board's earlier events are delivered, and return whether they were.

        `timeout` is in seconds, and None waits without limit.
        """
        return self._table.flush(as_seconds(timeout))

    def collect(self, timeout: float | None = TIMEOUT, *, final: bool = False) -> bool:
        """Wait for the devices, fetch their `completed` events and `flush`, within `timeout`.

        `final=True` is for a tool that is about to stop. It waits for the devices for 2 s at most,
        and then also fetches the events that unfinished work holds back. That work may lose its own
        times, which is a gap.
        """
        if "_attachments" not in vars(self):
            return self.flush(timeout)
        attachments: Attachments = vars(self)["_attachments"]
        return attachments.collect(as_seconds(timeout), final)

    def stats(self) -> Stats:
        """Return the counts of all its subscribers together, closed ones included."""
        from .stats import Stats

        return Stats(*self._table.stats())

    def finalize(self, timeout: float | None = TIMEOUT) -> bool:
        """Deliver what is queued, stop all delivery and detach the sources.

        Registrations are kept. This silences every subscriber, so it is for whoever owns the
        process: a tool finalizes its own subscriber instead. It returns whether it finished within
        `timeout` seconds.
        """
        return self._table.finalize(False, as_seconds(timeout))

    @property
    def is_finalized(self) -> bool:
        """This is true while the board delivers nothing, after `finalize` or in `suspended`."""
        return self._table.is_silent()

    def reenable(self) -> None:
        """Undo `finalize`: whatever is registered and unmuted now is delivered again."""
        self._table.reenable(False)

    def suspended(self, timeout: float | None = TIMEOUT) -> AbstractContextManager[None]:
        """Return a context manager that keeps the board finalized for the length of its block.

        It nests, and never undoes `finalize()`. It waits `timeout` as that does.
        """
        from contextlib import contextmanager

        return contextmanager(self._suspend)(as_seconds(timeout))

    def _drain_sources(self) -> None:
        """Fetch what is due, for a tool that is about to stop listening to `device.completed`."""
        if "_attachments" in vars(self):
            vars(self)["_attachments"].drain()

    def _dropped_by_sources(self) -> int:
        return vars(self)["_attachments"].dropped() if "_attachments" in vars(self) else 0

    def _suspend(self, timeout: float) -> Iterator[None]:
        try:
            self._table.finalize(True, timeout)
            yield
        finally:
            self._table.reenable(True)


_default: Switchboard | None = None
_making = RLock()
_is_announcing = False


def default() -> Switchboard:
    """Return the board that a process's tools share."""
    global _default, _is_announcing
    if _default is None:
        with _making:
            board = first_use.made = first_use.made or Switchboard()
            if _is_announcing:  # a listener asks; other threads wait until all have finished
                return board
            _is_announcing = True
            try:
                while first_use.listeners:
                    first_use.listeners.pop()(board)
            finally:
                _is_announcing = False
            _default = board
    return _default


def _after_fork_in_child() -> None:
    global _making, _is_announcing
    _making, _is_announcing = RLock(), False


os.register_at_fork(after_in_child=_after_fork_in_child)
