"""These helpers test code that embeds switchboard.

They need pytest. Put `pytest_plugins = ["switchboard.testing"]` into your top conftest.py.
"""

from __future__ import annotations

import gc
import logging
from collections import deque
from contextlib import contextmanager
from typing import TYPE_CHECKING, Self, Unpack

import pytest

from ._base.arguments import ALL, TIMEOUT
from ._base.errors import StateError
from ._board.board import Switchboard
from ._board.source_check import check_source
from ._board.subscriber import Registration
from ._replay.api import Replay

if TYPE_CHECKING:
    from collections.abc import Iterator

    from ._board.subscriber import DomainKey, Options, Selector
    from ._native.core.event import Event

__all__ = ["Recorder", "Replay", "board", "check_source"]


class Recorder:
    """A recorder keeps a copy of each chosen event, until it is closed or its block ends.

    `domain`, `callback` and the `options` are those of `register`.

    >>> from switchboard import Switchboard
    >>> board = Switchboard()
    >>> query = board.add_domain("db", ["query"], queued=True)["query"]
    >>> with Recorder(board, "db", "query") as recorder:
    ...     query.emit("select 1")
    >>> [event.data for event in recorder.events]
    ['select 1']
    """

    def __init__(
        self,
        board: Switchboard,
        domain: DomainKey,
        callback: Selector = ALL,
        **options: Unpack[Options],
    ) -> None:
        self._board = board
        self._events: deque[Event] = deque()
        self._subscriber = board.subscriber("a Recorder")
        try:
            self._subscriber.register(domain, callback, self._keep, **options)
        except BaseException:
            self._subscriber.close()
            raise

    @property
    def events(self) -> list[Event]:
        """This lists all the events so far, in order.

        Reading it waits for those that are still queued, and raises `StateError` if it cannot.
        """
        if not self._board.flush():
            raise StateError(
                "queued events are outstanding, so the record may be incomplete: it is being read "
                f"inside a handler, or a queued handler has not returned for {TIMEOUT:g} s"
            )
        return list(self._events.copy())

    def take(self) -> list[Event]:
        """Return `events`, and forget them."""
        return [self._events.popleft() for _ in self.events]

    def close(self) -> None:
        """Stop recording. The events stay."""
        self._subscriber.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _keep(self, event: Event) -> None:
        self._events.append(event.copy())


def _leaks(board: Switchboard) -> list[str]:
    if board.stats().registrations:
        gc.collect()  # a weak handler's owner may be garbage already
    count = board.stats().registrations
    if not count:
        return []
    named = sorted(
        each._description
        for each in gc.get_objects()
        if type(each) is Registration and each._table is board._table and each.active
    )
    return named + ["a handler registered from C"] * (count - len(named))


class _FirstFailure(logging.Handler):
    """This keeps the traceback of the first handler that fails, as the board logs it."""

    text = "Its traceback was not logged."

    def emit(self, record: logging.LogRecord) -> None:
        if "text" not in vars(self) and hasattr(record, "failures"):
            self.text = self.format(record)


@contextmanager
def _failing_with_handlers(board: Switchboard, request: pytest.FixtureRequest) -> Iterator[None]:
    logger, first = logging.getLogger("switchboard"), _FirstFailure()
    logger.addHandler(first)
    try:
        yield
    finally:
        logger.removeHandler(first)
    if (count := board.stats().errors) and not request.node.get_closest_marker("handler_errors"):
        pytest.fail(
            f"handlers raised {count} time(s). If that is meant, mark the test with "
            f"@pytest.mark.handler_errors.\n{first.text}",
            pytrace=False,
        )


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "handler_errors: handlers on the `board` fixture may raise")


@pytest.fixture
def board(request: pytest.FixtureRequest) -> Iterator[Switchboard]:
    """Give the test a new board, and finalize it afterwards.

    The test fails with the names of the handlers that are left on it, muted and pending ones too.
    Those registered from C are only counted. It also fails, with the traceback, if a handler has
    raised, as a failed `assert` in one does. Mark a test that means that with
    `@pytest.mark.handler_errors`.
    """
    board = Switchboard()
    with _failing_with_handlers(board, request):
        yield board
        # First, so that a leaked handler cannot run during a later test.
        finished = board.finalize()
    if leaks := _leaks(board):
        pytest.fail(f"handlers were left on the board: {'; '.join(leaks)}", pytrace=False)
    if not finished:
        pytest.fail(f"a handler was still running {TIMEOUT:g} s after the test", pytrace=False)
