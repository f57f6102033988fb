"""An attachment keeps one source in step with its board's table.

What a source should do is derived from the table each time, never remembered. So attaching,
enabling, finalizing and re-enabling are all the one function `Attachment.reconcile`.

One thing is remembered: that a source's last listener has finalized, so that closing that tool does
not take the runtime again.
"""

from __future__ import annotations

import os
import time
from _thread import RLock
from collections.abc import Collection, Iterator
from contextlib import contextmanager

from .._base.errors import SourceError
from .._native.core.interpreter import is_interrupt
from .domain import SOURCE_DOMAIN
from .source import Source

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .._base.arguments import Callbacks
    from .._native.api import handles
    from .domain import Directory, Domain, Layouts
    from .gaps import GapReaders

NO_LIMIT = 1e9  # seconds
_DRAIN_SECONDS = 2.0

_flags = RLock()  # for a moment only, so that a handler may take it


class Attachment:
    """An attachment is one source on one board."""

    def __init__(
        self, source: Source, table: handles.Table, directory: Directory, readers: GapReaders
    ) -> None:
        self.readers = readers
        self.source = source
        self.table = table
        self.directory = directory
        self.domains: dict[str, Domain] = {}
        self.created: list[Domain] = []
        self.delivering: dict[str, frozenset[int]] | None = None
        self.heard: frozenset[str] = frozenset()  # the domains that anyone listens to
        self.connected = False
        self.announced = False  # the latest announcement was `attached`
        self.finalized = False
        self.suspensions = 0
        self.abandoned = False  # its last tool has finalized
        self.inert = False
        self.busy = False  # a step is running, and may have come back to us through a finalizer

    @property
    def is_wanted(self) -> bool:
        return not self.abandoned and self.is_allowed

    @property
    def is_allowed(self) -> bool:
        return not (self.finalized or self.suspensions or self.inert or self.table.is_silent())

    def review_listeners(self) -> None:
        """Work out whether the source is abandoned.

        It stays so when its finalized tools close, until one at work listens.
        """
        with _flags:
            if self.abandoned or self.table.has_finalized_subscribers():
                counts = [each._handle.count_listeners() for each in self.domains.values()]
                has_finalized = self.abandoned or any(finalized for _, finalized in counts)
                self.abandoned = has_finalized and not any(working for working, _ in counts)

    def widen(self, domain: str, ids: frozenset[int]) -> None:
        """Deliver these ids too, since they are about to get their first listener."""
        if self.is_allowed and (self.connected or self.abandoned) and not self.busy:
            was_abandoned, self.abandoned = self.abandoned, False
            try:
                self.reconcile(domain, ids)
            except BaseException:
                self.abandoned = was_abandoned
                raise

    def add_domain(
        self,
        name: str,
        callbacks: Callbacks,
        layouts: Layouts | None,
        *,
        queued: bool,
        always: Collection[str],
        pending: bool,
    ) -> Domain:
        is_new = self.directory.find(name) is None
        domain = self.directory.add(
            name, callbacks, layouts, queued=queued, sourced=True, always=always, grows=pending
        )
        self.domains[name] = domain
        if is_new:
            self.created.append(domain)
        return domain

    def finalize(self, timeout: float) -> bool:
        self.finalized = True
        return self._detach(timeout)

    def reenable(self) -> None:
        was_finalized, self.finalized = self.finalized, False
        self.abandoned = False
        try:
            self.table.reconcile(True, NO_LIMIT)
        except SourceError:
            self.finalized = was_finalized
            raise

    @contextmanager
    def suspended(self, timeout: float) -> Iterator[None]:
        with _flags:
            self.suspensions += 1
        try:
            self._detach(timeout)
            yield
        finally:
            with _flags:
                self.suspensions -= 1
            self.table.reconcile(True, NO_LIMIT)

    def _detach(self, timeout: float) -> bool:
        began = time.monotonic()
        self.readers.note_detached_sources()
        detached = self.table.reconcile(False, min(timeout, NO_LIMIT))
        return self.table.flush(max(0, timeout - (time.monotonic() - began))) and detached

    def announce(self, attached: bool, timeout: float = NO_LIMIT) -> None:
        with _flags:
            if self.announced == attached:
                return
            self.announced = attached
        if not attached:
            self.drain(timeout)
        callback = self.directory.get(SOURCE_DOMAIN)["attached" if attached else "detaching"]
        try:
            callback.emit(self.source)
        except Exception as error:  # a handler's, under errors="raise"; it has been logged
            if is_interrupt(error):
                raise

    @contextmanager
    def step(self) -> Iterator[None]:
        """Surround a step, so that whatever goes wrong in the source is a `SourceError`."""
        self.busy = True
        try:
            yield
        except SourceError:
            raise
        except Exception as error:
            if is_interrupt(error):
                raise
            raise SourceError(f"the source {self.source.name!r} failed: {error!r}") from error
        finally:
            self.busy = False

    def reconcile(self, domain: str = "", more: frozenset[int] = frozenset()) -> None:
        """Bring the source in line with the table, as if `more` ids of `domain` had listeners."""
        with self.step():
            if not self.is_wanted:
                self._disconnect()
            elif self.connected:
                self._update(domain, more)
            else:
                self.source.connect()
                self.connected = True
                try:
                    self._update(domain, more)
                except BaseException:
                    self._disconnect()
                    raise

    def may_block(self) -> bool:
        """Return whether `reconcile` would take a step of the source's own, which may block."""
        if not self.is_wanted:
            step = "disconnect" if self.connected else None
        elif not self.connected:
            step = "connect"
        else:
            step = "update" if self._wanted() != (self.delivering, self.heard) else None
        return (
            step is not None
            and not self.source.inline_steps
            and getattr(getattr(self.source, step), "__func__", None) is not getattr(Source, step)
        )

    def drain(self, timeout: float = NO_LIMIT) -> bool:
        """Fetch all the completed work, leaving half of the time for delivering it."""
        collected = self.collect(min(timeout / 2, _DRAIN_SECONDS))
        if self.connected:
            self.source.force_completed()
        return collected

    def collect(self, seconds: float) -> bool:
        return not self.connected or self.source.collect_completed(seconds) is not False

    def take_gaps(self) -> list[str]:
        try:
            return list(self.source.take_gaps())
        except Exception as error:
            if is_interrupt(error):
                raise
            return [f"perhaps some events: the source failed to say what it missed: {error!r}"]

    def drop_if_lost(self) -> None:
        with self.step():
            if self.connected and not self.source.is_still_connected():
                self.announced = False  # tools will hear `attached`, and can restore their state
                self.readers.tell_listeners(self, "what happened while it had lost its runtime")
                self._disconnect()

    def _wanted(
        self, domain: str = "", more: frozenset[int] = frozenset()
    ) -> tuple[dict[str, frozenset[int]], frozenset[str]]:
        """Return the ids of each domain, and the domains that anyone listens to."""
        wanted = {name: each._handle.wanted() for name, each in self.domains.items()}
        if more:
            wanted[domain] |= more
        heard = (
            name for name, each in self.domains.items() if wanted[name] or each._handle.is_awaited()
        )
        return wanted, frozenset(heard)

    def _update(self, domain: str, more: frozenset[int]) -> None:
        heard_before = self.heard
        wanted, self.heard = self._wanted(domain, more)
        if wanted != self.delivering or heard_before != self.heard:
            self.source.update(dict(wanted))
            self.delivering = wanted

    def _disconnect(self) -> None:
        if self.connected:
            self.connected, self.heard = False, frozenset()
            self.delivering = None
            self.source.disconnect()


def _after_fork_in_child() -> None:
    global _flags
    _flags = RLock()


os.register_at_fork(after_in_child=_after_fork_in_child)
