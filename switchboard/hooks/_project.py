"""One manager's hooks share their domains on the board, their monitors, and their isolation."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from typing import TypeAlias
from weakref import finalize

from .._base.arguments import kind_of
from .._base.errors import ArgumentTypeError
from .._base.log import FailureLog
from .._board.board import Switchboard
from .._board.domain import Domain
from .._native.api.callback import Callback
from ._declarations import HookImpl
from ._lock import LOCK
from ._monitors import Monitor
from ._plugin_spans import SUFFIX, callback_name, plugin_label
from .payloads import PluginCall

Report: TypeAlias = Callable[[str, str | None, Exception], object]

_users: Counter[tuple[Switchboard, str]] = Counter()  # how many projects use each domain


class Project:
    """The manager and its callers hold it, and so keep its domains on the board."""

    def __init__(self, name: str, board: Switchboard, isolate: bool | Report) -> None:
        if not isinstance(name, str):
            raise ArgumentTypeError(f"a project name must be a str, not {kind_of(name)}")
        if not isinstance(board, Switchboard):
            raise ArgumentTypeError(f"board must be a Switchboard, not {kind_of(board)}")
        if not isinstance(isolate, bool) and not callable(isolate):
            raise ArgumentTypeError(f"isolate must be a bool or a function, not {kind_of(isolate)}")
        self._calls = _SharedDomain(board, f"hooks.{name}")
        self.monitors: tuple[Monitor, ...] = ()
        self.plugin_spans: Callable[[HookImpl, str], tuple[Callback, PluginCall]] | None = None
        self.report: Report | None = None
        if isolate is not False:
            self.report = _logging(self._calls.name) if isolate is True else isolate

    def callback(self, hook: str) -> Callback:
        return self._calls.callback(hook)

    def enable_plugin_spans(self) -> None:
        domain = _SharedDomain(self._calls.board, self._calls.name + SUFFIX)

        def span_of(impl: HookImpl, hook: str) -> tuple[Callback, PluginCall]:
            call = PluginCall(plugin_label(impl), hook)
            return domain.callback(callback_name(call)), call

        self.plugin_spans = span_of


class _SharedDomain:
    """This domain is removed once the last object with its board and name has been collected."""

    def __init__(self, board: Switchboard, name: str) -> None:
        self.board, self.name = board, name
        with LOCK:
            _users[board, name] += 1  # first, or a collection could remove the domain now
            try:
                self._domain()
            except BaseException:
                _count_out(board, name)
                raise
            finalize(self, _leave, board, name).atexit = False

    def callback(self, name: str) -> Callback:
        with LOCK:
            return self._domain().add(name)

    def _domain(self) -> Domain:
        """Return the domain.

        It grows, so that a subscriber may name a hook to come, and outlast a change of managers.
        """
        directory = self.board._directory
        return directory.find(self.name) or directory.add(
            self.name, (), None, queued=False, grows=True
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
        log = logs.setdefault((plugin, hook), FailureLog(f"the plugin {plugin!r}"))
        log.report(domain, hook or "(loading)", error)

    return report
