"""Calls that go through `add_hookcall_monitoring`'s functions."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeAlias

from .._native.hosts.hooks.plan import Plan
from .._native.hosts.hooks.wrappers import Result
from ._declarations import HookImpl

Before: TypeAlias = Callable[[str, Sequence[HookImpl], Mapping[str, Any]], object]
After: TypeAlias = Callable[[Result[Any], str, Sequence[HookImpl], Mapping[str, Any]], object]


class Monitor:
    """Compared by identity, so that the same functions can be added twice."""

    __slots__ = ("after", "before")

    def __init__(self, before: Before, after: After) -> None:
        self.before = before
        self.after = after


class Monitors(tuple[Monitor, ...]):
    """A plan's `monitor`. Each surrounds those that were added before it."""

    __slots__ = ()

    def __call__(self, plan: Plan, kwargs: dict[str, object]) -> object:
        call = MonitoredCall(self, plan, kwargs)
        return call.end(Result.from_call(lambda: call.begin().run(kwargs))).get_result()


class MonitoredCall:
    def __init__(self, monitors: Monitors, plan: Plan, kwargs: dict[str, object]) -> None:
        self._monitors = monitors
        self._plan = plan
        self._shown = plan.callback.name, list(plan.impls), kwargs
        self._owed: list[After] = []

    def begin(self) -> Plan:
        """The plan to run: a monitor may have edited the list that it was shown."""
        for monitor in reversed(self._monitors):
            monitor.before(*self._shown)
            self._owed.append(monitor.after)
        impls = tuple(self._shown[1])
        return self._plan if impls == self._plan.impls else self._plan.with_impls(impls)

    def end(self, outcome: Result[Any]) -> Result[Any]:
        for after in reversed(self._owed):
            try:
                after(outcome, *self._shown)
            except BaseException as error:
                outcome = Result(None, error)
        return outcome
