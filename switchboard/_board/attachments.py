"""This module attaches a board's sources, and takes their steps one at a time."""

from __future__ import annotations

import os
import time
import weakref
from _thread import RLock

from .._base import log, shutdown
from .._base.arguments import encode_name, kind_of
from .._base.errors import ArgumentTypeError, ArgumentValueError, SourceError
from .._native.api import handles
from .attachment import NO_LIMIT, Attachment
from .discovery import make_source
from .source import Source

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from .domain import Directory
    from .gaps import GapReaders


# Runtimes belong to the process, so all boards take their sources' steps under one lock. It is
# never held while `attached` or `detaching` handlers run.
_lock = RLock()
_named: dict[str, Source] = {}
_all: weakref.WeakSet[Attachment] = weakref.WeakSet()


class Attachments:
    """This holds a board's sources.

    The core calls `widen`, `announce_detaching` and `reconcile`.
    """

    def __init__(self, table: handles.Table, directory: Directory, readers: GapReaders) -> None:
        self._readers = readers
        self._table = table
        self._directory = directory
        self._by_name: dict[str, Attachment] = {}

    def attach(self, source: str | Source, options: dict[str, Any]) -> Source:
        if not isinstance(source, str | Source):
            raise ArgumentTypeError(f"a source is a name or a Source, not {kind_of(source)}")
        if options and isinstance(source, Source):
            raise ArgumentValueError("options go with a source's name, not with a Source object")
        name = source if isinstance(source, str) else source.name
        if not encode_name(name, "source"):
            raise ArgumentValueError("a source needs a name")
        with _lock:
            attachment = self._by_name.get(name)
            if attachment is not None and options:
                attachment.source.configure(**options)
            elif attachment is None and isinstance(source, Source):
                attachment = self._open(name, source)
            elif attachment is None:
                attachment = self._open(name, _named.get(name) or make_source(name, options))
                _named[name] = attachment.source
        if attachment.inert:
            raise SourceError(
                f"{name} was initialized before this process was forked, so it is inert here: "
                "start the process with the 'spawn' method instead"
            )
        self._table.reconcile(attachment.is_wanted and not attachment.connected, NO_LIMIT)
        return attachment.source

    def _open(self, name: str, source: Source) -> Attachment:
        if source._attachment is not None:
            if source._attachment.table is self._table:
                return source._attachment
            raise SourceError(
                f"{name} is attached to another board, and a runtime has one for each process: "
                "tools share switchboard.default()"
            )
        attachment = Attachment(source, self._table, self._directory, self._readers)
        source._attachment = attachment
        try:
            with attachment.step():
                source.open()
            attachment.reconcile()
        except BaseException:
            source._attachment = None
            for domain in attachment.created:
                self._directory.remove(domain, 0, even_sourced=True)
            raise
        _all.add(attachment)
        self._by_name = {**self._by_name, name: attachment}
        self._readers.attachments += (attachment,)
        self._table.set_sources(self)
        return attachment

    def drain(self) -> None:
        for attachment in self._by_name.values():
            attachment.drain()

    def fetch_completed(self, timeout: float, force: bool) -> bool:
        deadline = time.monotonic() + min(timeout, NO_LIMIT)
        fetch = Attachment.drain if force else Attachment.collect
        fetched = [fetch(each, _left_until(deadline)) for each in self._by_name.values()]
        return all(fetched)

    def collect(self, timeout: float, final: bool) -> bool:
        deadline = time.monotonic() + min(timeout, NO_LIMIT)
        collected = self.fetch_completed(timeout, final)
        return self._table.flush(_left_until(deadline)) and collected

    def dropped(self) -> int:
        return sum(each.source.status.dropped or 0 for each in self._by_name.values())

    def widen(self, domain: str, ids: frozenset[int]) -> None:
        with _lock:
            for attachment in self._by_name.values():
                if domain in attachment.domains:
                    attachment.widen(domain, ids)

    def announce_detaching(self, timeout: float) -> None:
        deadline = time.monotonic() + timeout
        for attachment in self._by_name.values():
            attachment.announce(False, _left_until(deadline))

    def reconcile(self, strict: bool, timeout: float) -> bool:
        """Bring each source in line, and return False if that has to be done again later.

        A refusal is raised if `strict`, and otherwise logged.

        A step cannot be broken off. So under a timeout the service thread takes it, and we wait.
        """
        deadline, is_bounded = time.monotonic() + timeout, timeout < NO_LIMIT / 2
        attachments, handed_over = self._by_name.values(), False
        for attachment in attachments:
            attachment.review_listeners()
            if not attachment.is_wanted:
                attachment.announce(False, _left_until(deadline))
        lock = _lock
        if not lock.acquire(timeout=_left_until(deadline)):
            return False
        try:
            if any(attachment.busy for attachment in attachments):
                return False
            for attachment in attachments:
                if is_bounded and attachment.may_block():
                    handed_over = True
                else:
                    _reconcile(attachment, strict)
        finally:
            lock.release()
        for attachment in attachments:
            if attachment.connected and attachment.is_wanted:
                attachment.announce(True)
        return not handed_over or self._table.reconcile_on_service_thread(_left_until(deadline))


def _reconcile(attachment: Attachment, strict: bool) -> None:
    try:
        if strict:
            attachment.drop_if_lost()
        attachment.reconcile()
    except SourceError as error:
        if strict and attachment.is_wanted:
            raise
        log.source_failed(attachment.source.name, error)


def _left_until(deadline: float) -> float:
    return max(0.0, deadline - time.monotonic())


def _drain_at_exit() -> None:
    for attachment in list(_all):
        device = attachment.domains.get("device")
        if device is not None and "completed" in device and device["completed"].active:
            attachment.drain()


def _after_fork_in_child() -> None:
    global _lock
    _lock = RLock()
    for attachment in _all:
        attachment.busy = False
        if not attachment.source.survives_fork():
            attachment.inert = True
            attachment.connected = attachment.announced = False


shutdown.functions.insert(0, _drain_at_exit)
os.register_at_fork(after_in_child=_after_fork_in_child)
