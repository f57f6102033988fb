"""Keeping a board's sources in step with its table.

What a source should do is derived from the table each time, never remembered. So attaching,
enabling, finalizing and re-enabling are all the one function `Link.follow`.
"""

from __future__ import annotations

import os
import time
import weakref
from _thread import RLock
from collections.abc import Collection, Iterator
from contextlib import contextmanager

from ._arguments import encode_name, kind_of
from ._core import handles, log
from ._core.errors import ArgumentTypeError, ArgumentValueError, SourceError
from ._core.interrupts import is_interrupt
from ._discovery import make_source
from ._domain import SOURCE_DOMAIN
from ._source import Source

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from ._arguments import Callbacks
    from ._domain import Directory, Domain, Layouts

_NO_LIMIT = 1e9  # seconds
_DRAIN_SECONDS = 0.25

# Runtimes belong to the process, so all boards take their sources' steps under one lock. It is
# never held while `attached` or `detaching` handlers run.
_lock = RLock()
_flags = RLock()  # for a moment only, so that a handler may take it
_named: dict[str, Source] = {}
_links: weakref.WeakSet[Link] = weakref.WeakSet()


class Link:
    """One source on one board."""

    def __init__(self, source: Source, table: handles.Table, directory: Directory) -> None:
        self.source = source
        self.table = table
        self.directory = directory
        self.domains: dict[str, Domain] = {}
        self.created: list[Domain] = []
        self.delivering: dict[str, frozenset[int]] | None = None
        self.has_listeners = False
        self.connected = False
        self.announced = False  # the latest announcement was `attached`
        self.finalized = False
        self.suspensions = 0
        self.inert = False
        self.busy = False  # a step is running, and may have come back to us through a finalizer

    @property
    def is_wanted(self) -> bool:
        return not (self.finalized or self.suspensions or self.inert or self.table.is_silent())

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
        try:
            self.table.reconcile(True, _NO_LIMIT)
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
            self.table.reconcile(True, _NO_LIMIT)

    def _detach(self, timeout: float) -> bool:
        began = time.monotonic()
        detached = self.table.reconcile(False, min(timeout, _NO_LIMIT))
        return handles.flush(max(0, timeout - (time.monotonic() - began))) and detached

    def announce(self, attached: bool, timeout: float = _NO_LIMIT) -> None:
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
        """Whatever goes wrong in a source is a `SourceError`."""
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

    def follow(self, domain: str = "", more: frozenset[int] = frozenset()) -> None:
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
        """Whether `follow` would take a step of the source's own, that a timeout must bound."""
        if not self.is_wanted:
            step = "disconnect" if self.connected else None
        elif not self.connected:
            step = "connect"
        else:
            step = "update" if self._wanted() != (self.delivering, self.has_listeners) else None
        return (
            step is not None
            and not self.source.inline_steps
            and getattr(getattr(self.source, step), "__func__", None) is not getattr(Source, step)
        )

    def drain(self, timeout: float = _NO_LIMIT) -> None:
        if self.connected:
            self.source._drain(min(timeout, _DRAIN_SECONDS))

    def drop_if_lost(self) -> None:
        with self.step():
            if self.connected and not self.source.is_still_connected():
                self.announced = False  # tools will hear `attached`, and can restore their state
                self._disconnect()

    def _wanted(
        self, domain: str = "", more: frozenset[int] = frozenset()
    ) -> tuple[dict[str, frozenset[int]], bool]:
        """The ids of each domain, and whether anyone listens."""
        wanted = {name: each._handle.wanted() for name, each in self.domains.items()}
        if more:
            wanted[domain] |= more
        awaited = (each._handle.is_awaited() for each in self.domains.values())
        return wanted, any(wanted.values()) or any(awaited)

    def _update(self, domain: str, more: frozenset[int]) -> None:
        had_listeners = self.has_listeners
        wanted, self.has_listeners = self._wanted(domain, more)
        if wanted != self.delivering or had_listeners != self.has_listeners:
            self.source.update(dict(wanted))
            self.delivering = wanted

    def _disconnect(self) -> None:
        if self.connected:
            self.connected = self.has_listeners = False
            self.delivering = None
            self.source.disconnect()


class Attachments:
    """A board's sources. The core calls `widen`, `announce_detaching` and `reconcile`."""

    def __init__(self, table: handles.Table, directory: Directory) -> None:
        self._table = table
        self._directory = directory
        self._links: dict[str, Link] = {}

    def attach(self, source: str | Source, options: dict[str, Any]) -> Source:
        if not isinstance(source, str | Source):
            raise ArgumentTypeError(f"a source is a name or a Source, not {kind_of(source)}")
        if options and isinstance(source, Source):
            raise ArgumentValueError("options go with a source's name, not with a Source object")
        name = source if isinstance(source, str) else source.name
        if not encode_name(name, "source"):
            raise ArgumentValueError("a source needs a name")
        with _lock:
            link = self._links.get(name)
            if link is not None and options:
                link.source.configure(**options)
            elif link is None and isinstance(source, Source):
                link = self._open(name, source)
            elif link is None:
                link = self._open(name, _named.get(name) or make_source(name, options))
                _named[name] = link.source
        if link.inert:
            raise SourceError(
                f"{name} was initialized before this process was forked, so it is inert here: "
                "start the process with the 'spawn' method instead"
            )
        self._table.reconcile(link.is_wanted and not link.connected, _NO_LIMIT)
        return link.source

    def _open(self, name: str, source: Source) -> Link:
        if source._link is not None:
            if source._link.table is self._table:
                return source._link
            raise SourceError(
                f"{name} is attached to another board, and a runtime has one for each process: "
                "tools share switchboard.default()"
            )
        link = source._link = Link(source, self._table, self._directory)
        try:
            with link.step():
                source.open()
            link.follow()
        except BaseException:
            source._link = None
            for domain in link.created:
                self._directory.remove(domain, 0, even_sourced=True)
            raise
        _links.add(link)
        self._links = {**self._links, name: link}
        self._table.set_sources(self)
        return link

    def drain(self) -> None:
        for link in self._links.values():
            link.drain()

    def gaps(self) -> list[str]:
        return [
            f"{name}: {gap}" for name, link in self._links.items() for gap in link.source._gaps()
        ]

    def widen(self, domain: str, ids: frozenset[int]) -> None:
        with _lock:
            for link in self._links.values():
                if domain in link.domains and link.connected and link.is_wanted and not link.busy:
                    link.follow(domain, ids)

    def announce_detaching(self, timeout: float) -> None:
        deadline = time.monotonic() + timeout
        for link in self._links.values():
            link.announce(False, _left_until(deadline))

    def reconcile(self, strict: bool, timeout: float) -> bool:
        """False if it has to be done again later. A refusal is raised if `strict`, else logged.

        A step cannot be broken off. So under a timeout the service thread takes it, and we wait.
        """
        deadline, is_bounded = time.monotonic() + timeout, timeout < _NO_LIMIT / 2
        links, handed_over = self._links.values(), False
        for link in links:
            if not link.is_wanted:
                link.announce(False, _left_until(deadline))
        lock = _lock
        if not lock.acquire(timeout=_left_until(deadline)):
            return False
        try:
            if any(link.busy for link in links):
                return False
            for link in links:
                if is_bounded and link.may_block():
                    handed_over = True
                else:
                    _follow(link, strict)
        finally:
            lock.release()
        for link in links:
            if link.connected and link.is_wanted:
                link.announce(True)
        return not handed_over or self._table.reconcile_on_service_thread(_left_until(deadline))


def _follow(link: Link, strict: bool) -> None:
    try:
        if strict:
            link.drop_if_lost()
        link.follow()
    except SourceError as error:
        if strict and link.is_wanted:
            raise
        log.source_failed(link.source.name, error)


def _left_until(deadline: float) -> float:
    return max(0.0, deadline - time.monotonic())


def _after_fork_in_child() -> None:
    global _lock, _flags
    _lock, _flags = RLock(), RLock()
    for link in _links:
        link.busy = False
        if not link.source.survives_fork():
            link.inert = True
            link.connected = link.announced = False


os.register_at_fork(after_in_child=_after_fork_in_child)
