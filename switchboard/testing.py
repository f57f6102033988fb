"""For testing code that embeds switchboard: the fixture `board`, `Recorder`, `Replay` and more.

It needs pytest. Put `pytest_plugins = ["switchboard.testing"]` into your top conftest.py.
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
    """Keeps a copy of each chosen event until it is closed. The options are those of `register`.

    >>> with Recorder(board, "db", "query") as recorder:  # doctest: +SKIP
    ...     run("select 1")
    >>> assert [event.data for event in recorder.events] == ["select 1"]  # doctest: +SKIP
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
        """All events so far, in order. It waits for those that are still queued."""
        if not self._board.flush():
            raise StateError(
                "queued events are outstanding, so the record may be incomplete: it is being read "
                f"inside a handler, or a queued handler has not returned for {TIMEOUT:g} s"
            )
        return list(self._events.copy())

    def take(self) -> list[Event]:
        """`events`, which it then forgets."""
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
    """Keeps the traceback of the first handler that fails, as the board logs it."""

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
    """A fresh board. The test fails if a handler raises, or if one is left on it."""
    board = Switchboard()
    with _failing_with_handlers(board, request):
        yield board
        # First, so that a leaked handler cannot run during a later test.
        finished = board.finalize()
    if leaks := _leaks(board):
        pytest.fail(f"handlers were left on the board: {'; '.join(leaks)}", pytrace=False)
    if not finished:
        pytest.fail(f"a handler was still running {TIMEOUT:g} s after the test", pytrace=False)
