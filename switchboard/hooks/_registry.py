"""The registry holds a manager's plugins and hooks, and makes all the changes to them."""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Iterable

from .._base.errors import ConflictError
from ._caller import AsyncHookRelay, HookCaller, HookRelay
from ._declarations import HookImpl, HookSpec, validate
from ._hook import Hook
from ._lock import LOCK
from ._monitors import Monitor
from ._order import constrained
from ._project import Project


class Newcomer:
    """A newcomer is an implementation that is being registered."""

    __slots__ = ("hook", "impl", "replayed", "spec")

    def __init__(self, hook: str, impl: HookImpl) -> None:
        self.hook = hook
        self.impl = impl
        self.spec: HookSpec | None = None  # that it has been validated against
        self.replayed = -1  # the serial of the last historic call that it has had


def _by_hook(newcomers: Iterable[Newcomer]) -> dict[str, list[HookImpl]]:
    impls = defaultdict(list)
    for newcomer in newcomers:
        impls[newcomer.hook].append(newcomer.impl)
    return impls


class PluginRegistry:
    def __init__(self, project: Project) -> None:
        self.project = project
        self.relay = HookRelay()
        self.async_relay = AsyncHookRelay()
        # These are changed under the lock. A blocked name has the plugin None.
        self.plugins: dict[str, object] = {}
        self.callers: dict[str, HookCaller] = {}
        self._arriving: dict[str, deque[Newcomer]] = {}  # what each plugin has yet to install

    def name_of(self, plugin: object) -> str | None:
        for name, other in self.plugins.copy().items():
            if other is not None and (other is plugin or other == plugin):
                return name
        return None

    def admits(self, name: str, plugin: object) -> bool:
        """Return False if the name is blocked, and raise if it or the plugin is registered."""
        with LOCK:
            if name in self.plugins:
                if self.plugins[name] is None:
                    return False
                raise ConflictError(f"Plugin name already registered: {name}={self.plugins[name]}")
            if (other := self.name_of(plugin)) is not None:
                raise ConflictError(
                    f"Plugin already registered under a different name: {plugin} is {other!r}"
                )
        return True

    def add(self, name: str, plugin: object, newcomers: list[Newcomer]) -> bool:
        """Add all of the plugin or nothing. Return False if the name is blocked."""
        for newcomer in newcomers:
            self._validate(newcomer)
        with LOCK:
            if not self.admits(name, plugin):
                return False
            impls = _by_hook(newcomers)
            for hook, added in impls.items():  # for the error, if they make a cycle
                if hook in self.callers:
                    self.callers[hook]._hook.check_order(added)
                else:
                    constrained(hook, tuple(added))
            self._declare(impls)
            self.plugins[name] = plugin
            waiting = self._arriving[name] = deque(newcomers)
        try:
            self._install(name, waiting)
        except BaseException:
            self.remove(name, plugin)
            raise
        return True

    def remove(self, name: str, plugin: object) -> None:
        with LOCK:
            if self.plugins.get(name) is plugin:
                for caller in list(self.callers.values()):
                    caller._hook.remove(plugin)
                del self.plugins[name]
                self._arriving.pop(name, None)

    def specify(self, specs: list[HookSpec]) -> None:
        """Add all of the specs or none."""
        validated: set[HookImpl] = set()
        while True:
            with LOCK:
                known = [
                    (spec, caller._hook)
                    for spec in specs
                    if (caller := self.callers.get(spec.name))
                ]
                for _, hook in known:
                    hook.check_unspecified()
                unseen = [
                    (spec, impl)
                    for spec, hook in known
                    for impl in hook.impls
                    if impl not in validated
                ]
                if not unseen:
                    self._declare(spec.name for spec in specs)
                    for spec in specs:
                        self.callers[spec.name]._hook.specify(spec)
                    return
            for spec, impl in unseen:
                validate(spec, impl)
                validated.add(impl)

    def set_monitors(self, monitors: Iterable[Monitor]) -> None:
        self.project.monitors = tuple(monitors)
        self.drop_plans()

    def drop_plans(self) -> None:
        for caller in list(self.callers.values()):
            caller._hook.changed()

    def _declare(self, names: Iterable[str]) -> None:
        # The board may refuse a name, so all are made before any is shown.
        hooks = [Hook(name, self.project) for name in names if name not in self.callers]
        for hook in hooks:
            caller = self.callers[hook.name] = HookCaller(hook)
            setattr(self.relay, hook.name, caller)
            setattr(self.async_relay, hook.name, caller.acall)

    def _validate(self, newcomer: Newcomer) -> None:
        caller = self.callers.get(newcomer.hook)
        spec = caller.spec if caller else None
        if spec is not None and spec is not newcomer.spec:
            validate(spec, newcomer.impl)
            newcomer.spec = spec

    def _install(self, name: str, waiting: deque[Newcomer]) -> None:
        """Install the implementations in order, each once it has had its hook's history.

        That runs the plugin, which may register others, add specs and make more history, so nothing
        is assumed afterwards.
        """
        while True:
            with LOCK:
                if self._arriving.get(name) is not waiting:  # it has been unregistered
                    return
                ready = []
                while waiting and self._is_ready(waiting[0]):
                    ready.append(waiting.popleft())
                for hook, impls in _by_hook(ready).items():
                    self.callers[hook]._hook.add(impls)
                if not waiting:
                    del self._arriving[name]
                    return
            self._validate(waiting[0])
            self._replay(waiting[0])

    def _is_ready(self, newcomer: Newcomer) -> bool:
        hook = self.callers[newcomer.hook]._hook
        caught_up = not hook.history or hook.history[-1].serial <= newcomer.replayed
        return caught_up and hook.spec is newcomer.spec

    def _replay(self, newcomer: Newcomer) -> None:
        hook = self.callers[newcomer.hook]._hook
        with LOCK:
            calls = [call for call in hook.history if call.serial > newcomer.replayed]
            plan = hook.plan((newcomer.impl,))
        for call in calls:
            newcomer.replayed = call.serial
            call.make(plan)
