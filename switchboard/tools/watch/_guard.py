"""The guard surrounds all of a watcher's work with its lock, and then reacts to what was found."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import attrs

from . import _targets
from ._changes import Change
from ._checks import Checks


class _Thread(threading.local):
    is_ours = False
    """This is set while a watcher itself is calling the runtimes."""


thread = _Thread()


class Guard:
    """The guard calls `tidy` under the lock, and `react` after it."""

    def __init__(
        self, checks: Checks, tidy: Callable[[], None], react: Callable[[Change], None]
    ) -> None:
        self.stop: BaseException | None = None
        """This is raised at the next safe point."""
        self._checks, self._tidy, self._react = checks, tidy, react
        self._lock = threading.RLock()

    @contextmanager
    def own_call(self, reported: list[Change] | None = None) -> Iterator[None]:
        """Hold the lock for the watcher's own work, in which no call counts as an operation."""
        was_ours, thread.is_ours = thread.is_ours, True
        try:
            with self._lock:
                try:
                    yield
                finally:
                    found, self._checks.found = self._checks.found, []
                    self._tidy()
            for when, unranked in found:
                change = attrs.evolve(unranked, rank=_targets.rank())
                if self._report(when, change) and reported is not None:
                    reported.append(change)
        finally:
            thread.is_ours = was_ours

    def _report(self, when: object, change: Change) -> bool:
        """React if `when` accepts the change, and return whether it did.

        What the user's functions raise stops the program as "raise" does.
        """
        try:
            if callable(when) and change.kind in ("changed", "replaced") and not when(change):
                return False
            self._react(change)
        except BaseException as error:
            self.stop = self.stop or error
        return True

    def take_stop(self) -> BaseException | None:
        error, self.stop = self.stop, None
        return error

    def stop_here(self) -> None:
        if (error := self.take_stop()) is not None:
            raise error
