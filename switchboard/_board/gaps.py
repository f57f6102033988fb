"""This module keeps what each subscriber of a board may have missed."""

from __future__ import annotations

import os
from _thread import RLock
from _weakref import ref

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .._native.api.handles import SubscriberHandle
    from .attachment import Attachment

MAX_LINES = 1000

# Held from taking a gap until all have it. A source's step never takes it, since `take_gaps` may
# wait for that step.
_lock = RLock()


class Gaps:
    """This holds one subscriber's gaps. Each line is kept once."""

    def __init__(self, subscriber: SubscriberHandle) -> None:
        self.subscriber = subscriber
        self._lines: dict[str, None] = {}
        self._is_cut_short = False

    def add(self, line: str) -> None:
        if len(self._lines) < MAX_LINES:
            self._lines[line] = None
        elif line not in self._lines:
            self._is_cut_short = True

    def lines(self) -> list[str]:
        lines = list(self._lines)
        if self._is_cut_short:
            lines.append(f"more than this: only the first {MAX_LINES} gaps are listed")
        if self.subscriber.was_silenced():
            lines.append("what happened while the board was finalized or suspended")
        if dropped := self.subscriber.stats()[0]:
            lines.append(f"{dropped} queued events, which its handlers did not take in time")
        return lines


class GapReaders:
    """This hands the gaps of a board's sources to all its open subscribers.

    A source gives each gap only once, so nothing else may call `take_gaps`.
    """

    def __init__(self) -> None:
        self.attachments: tuple[Attachment, ...] = ()
        self._readers: set[ref[Gaps]] = set()

    def join(self, subscriber: SubscriberHandle) -> Gaps:
        with _lock:
            self.update()  # the gaps so far are not the newcomer's
            gaps = Gaps(subscriber)
            self._readers.add(ref(gaps, self._readers.discard))
        return gaps

    def leave(self, gaps: Gaps) -> None:
        with _lock:
            self.update()
            self._readers.discard(ref(gaps))

    def update(self) -> None:
        with _lock:
            for attachment in self.attachments:
                for gap in attachment.take_gaps():
                    for reader in self._open_readers():
                        reader.add(f"{attachment.source.name}: {gap}")

    def note_detached_sources(self) -> None:
        for attachment in self.attachments:
            if attachment.finalized or attachment.suspensions:
                self.tell_listeners(attachment, "what happened while the program had it detached")

    def tell_listeners(self, attachment: Attachment, gap: str) -> None:
        domains = [domain._handle for domain in attachment.domains.values()]
        for reader in self._open_readers():
            if any(map(reader.subscriber.listens_to, domains)):
                reader.add(f"{attachment.source.name}: {gap}")

    def _open_readers(self) -> list[Gaps]:
        return [reader for each in self._readers.copy() if (reader := each()) is not None]


def _after_fork_in_child() -> None:
    global _lock
    _lock = RLock()


os.register_at_fork(after_in_child=_after_fork_in_child)
