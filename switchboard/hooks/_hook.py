"""A hook has a spec, implementations and a history. Changing them, or planning, needs the lock."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple
from weakref import WeakMethod, WeakSet

from .._base.errors import ConflictError
from .._native.hosts.hooks.plan import Caller, Plan
from ._declarations import HookImpl, HookSpec
from ._lock import LOCK
from ._monitors import Monitors
from ._order import constrained, with_newcomers
from ._project import Project


class PastCall(NamedTuple):
    serial: int  # rises through the history
    kwargs: dict[str, object]
    result_callback: Callable[[Any], object] | None

    def make(self, plan: Plan) -> None:
        results = plan.call(self.kwargs.copy())
        if self.result_callback is not None and isinstance(results, list):
            for result in results:
                self.result_callback(result)


class Hook:
    def __init__(self, name: str, project: Project) -> None:
        self.name = name
        self.spec: HookSpec | None = None
        self.history: list[PastCall] = []
        self.impls: tuple[HookImpl, ...] = ()  # in their final order
        self.planners: WeakSet[Caller] = WeakSet()  # the callers that keep a plan
        self._unconstrained: tuple[HookImpl, ...] = ()  # as if nobody had `before` or `after`
        self._project = project
        self._callback = project.callback(name)

    def is_historic(self) -> bool:
        return self.spec is not None and bool(self.spec.opts.get("historic"))

    def check_unspecified(self) -> None:
        if self.spec is not None:
            raise ConflictError(
                f"Hook {self.name!r} is already registered within namespace {self.spec.namespace}"
            )

    def specify(self, spec: HookSpec) -> None:
        self.check_unspecified()
        self.spec = spec
        self.changed()

    def check_order(self, newcomers: Iterable[HookImpl]) -> None:
        constrained(self.name, with_newcomers(self._unconstrained, newcomers))

    def add(self, newcomers: list[HookImpl]) -> None:
        self._replace(with_newcomers(self._unconstrained, newcomers))
        for impl in newcomers:
            impl._changed = WeakMethod(self.changed)

    def remove(self, plugin: object) -> None:
        if self.is_implemented_by(plugin):
            self._replace(tuple(each for each in self._unconstrained if each.plugin is not plugin))

    def is_implemented_by(self, plugin: object) -> bool:
        return any(impl.plugin is plugin for impl in self.impls)

    def _replace(self, unconstrained: tuple[HookImpl, ...]) -> None:
        self.impls = constrained(self.name, unconstrained)
        self._unconstrained = unconstrained
        self.changed()

    def changed(self) -> None:
        with LOCK:
            while self.planners:
                try:
                    self.planners.pop()._keep(None)
                except KeyError:  # the last ones have just died
                    break

    def plan(self, impls: tuple[HookImpl, ...]) -> Plan:
        spec, project = self.spec, self._project
        return Plan(
            self._callback,
            impls,
            spec.argnames if spec else (),
            spec.kwargdefaults if spec else {},
            bool(spec and spec.opts.get("firstresult")),
            Monitors(project.monitors) or None,
            project.report,
            project.plugin_spans,
        )
