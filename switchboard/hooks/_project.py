"""What one manager's hooks share: a domain on the board, monitors, and isolation."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from typing import TypeAlias
from weakref import finalize

from .._base.errors import ArgumentTypeError
from .._base.log import FailureLog
from .._board import hook_domains
from .._board.arguments import kind_of
from .._board.board import Switchboard
from .._board.domain import Domain
from .._native.api.callback import Callback
from ._lock import LOCK
from ._monitoring import Monitor

Report: TypeAlias = Callable[[str, str | None, Exception], object]

_users: Counter[tuple[Switchboard, str]] = Counter()  # how many projects use each domain


class Project:
    """The manager and its callers hold it, and the domain goes with the last of its name."""

    def __init__(self, name: str, board: Switchboard, isolate: bool | Report) -> None:
        if not isinstance(name, str):
            raise ArgumentTypeError(f"a project name must be a str, not {kind_of(name)}")
        if not isinstance(board, Switchboard):
            raise ArgumentTypeError(f"board must be a Switchboard, not {kind_of(board)}")
        if not isinstance(isolate, bool) and not callable(isolate):
            raise ArgumentTypeError(f"isolate must be a bool or a function, not {kind_of(isolate)}")
        self._board = board
        self._name = hook_domains.PREFIX + name
        self.monitors: tuple[Monitor, ...] = ()
        self.report: Report | None = None
        if isolate is not False:
            self.report = _logging(self._name) if isolate is True else isolate
        with LOCK:
            _users[board, self._name] += 1  # first, or a collection could remove the domain now
            try:
                self._domain()
            except BaseException:
                _count_out(board, self._name)
                raise
            finalize(self, _leave, board, self._name).atexit = False
        hook_domains.announce(self._name)

    def callback(self, hook: str) -> Callback:
        with LOCK:
            return self._domain().add(hook)

    def _domain(self) -> Domain:
        """It grows: a subscriber may name a hook to come, and outlasts a change of managers."""
        directory = self._board._directory
        return directory.find(self._name) or directory.add(
            self._name, (), None, queued=False, grows=True
        )


def _count_out(board: Switchboard, name: str) -> bool:
    _users[board, name] -= 1
    if _users[board, name]:
        return False
    del _users[board, name]
    return True


def _leave(board: Switchboard, name: str) -> None:
    with LOCK:
        if _count_out(board, name) and board._directory.find(name):
            board.remove_domain(name, timeout=0)  # the collector must not wait for handlers


def _logging(domain: str) -> Report:
    logs: dict[tuple[str, str | None], FailureLog] = {}

    def report(plugin: str, hook: str | None, error: Exception) -> None:
        log = logs.setdefault((plugin, hook), FailureLog(f"plugin {plugin}"))
        log.report(domain, hook or "(loading)", error)

    return report
