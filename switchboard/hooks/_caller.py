"""A host calls its hooks through these objects."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, final

from .._native.api.handles import new_number
from .._native.hosts.hooks.errors import MisuseError
from .._native.hosts.hooks.plan import Caller, Plan, call_directly
from . import _async_call
from ._declarations import HookImpl, HookSpec
from ._hook import Hook, PastCall
from ._lock import LOCK
from ._markers import HookspecOpts
from ._order import with_newcomers


@final
@call_directly
class HookCaller(Caller):
    """A caller runs a hook's implementations: `pm.hook.name(argument=value)`, by keywords only.

    Callers come from a manager. One from `subset_hook_caller` skips the plugins `left_out`.
    """

    __slots__ = ("__weakref__", "_hook", "_left_out")

    def __init__(self, hook: Hook, left_out: Iterable[object] = ()) -> None:
        self._hook = hook
        self._left_out = {id(plugin): plugin for plugin in left_out}

    @property
    def name(self) -> str:
        """This is the hook's name."""
        return self._hook.name

    @property
    def spec(self) -> HookSpec | None:
        """This is the hook's spec, or None if only plugins have declared it."""
        return self._hook.spec

    def has_spec(self) -> bool:
        """Return whether the host has declared the hook."""
        return self._hook.spec is not None

    def set_specification(self, specmodule_or_class: object, spec_opts: HookspecOpts) -> None:
        """Take the hook's namesake in `specmodule_or_class` as its spec, with `spec_opts`."""
        spec = HookSpec(specmodule_or_class, self.name, spec_opts)
        with LOCK:
            self._hook.specify(spec)

    def is_historic(self) -> bool:
        """Return whether its calls are replayed to plugins that register later."""
        return self._hook.is_historic()

    def get_hookimpls(self) -> list[HookImpl]:
        """Return the implementations, from the last to be called to the first."""
        return list(self._chosen(self._hook.impls))

    def call_historic(
        self,
        result_callback: Callable[[Any], object] | None = None,
        kwargs: Mapping[str, object] | None = None,
    ) -> None:
        """Call the plugins there are, and each later one as it registers.

        `kwargs` are the hook's arguments, and `result_callback` gets every result that is not None.
        """
        if not self.is_historic():
            raise MisuseError(f"hook {self.name!r} is not historic: call it directly")
        completed = self._hook.plan(()).complete(kwargs or {}, 2)
        with LOCK:  # a plugin is in this plan or finds the call in the history, never both
            plan = self._hook.plan(self._chosen(self._hook.impls))
            call = PastCall(new_number(), completed, result_callback)
            self._hook.history.append(call)
        call.make(plan)

    def call_extra(
        self, methods: Sequence[Callable[..., object]], kwargs: Mapping[str, object]
    ) -> Any:
        """Call the hook with `kwargs`, as if `methods` had just been registered."""
        extras = [HookImpl(None, "<temp>", method, {}) for method in methods]  # type: ignore[typeddict-item]
        with LOCK:
            self._refuse_historic()
            plan = self._hook.plan(with_newcomers(self._chosen(self._hook.impls), extras))
        return plan.call(plan.complete(kwargs, 2))

    async def acall(self, /, **kwargs: object) -> Any:
        """Call the hook, awaiting async implementations and wrappers. It is `pm.ahook.name`.

        Only a coroutine is awaited, and any other awaitable is an ordinary result. Wrappers see a
        `StopIteration` as it was raised, but Python turns one that leaves an `await` into a
        `RuntimeError`.

        A plain or historic call gives an async implementation's coroutine as its result, as pluggy
        does. A plain call of a hook with an async wrapper is a `HookCallError`.
        """
        plan = self._kept() or self._prepare()
        return await _async_call.call(plan, plan.complete(kwargs, 2))

    def __repr__(self) -> str:
        return f"<{'subset ' if self._left_out else ''}HookCaller {self.name!r}>"

    @property
    def _call_history(self) -> list[PastCall]:
        """This is private in pluggy too, but pytest empties it."""
        return self._hook.history

    @_call_history.setter
    def _call_history(self, calls: list[PastCall]) -> None:
        with LOCK:
            self._hook.history = calls

    def _chosen(self, impls: tuple[HookImpl, ...]) -> tuple[HookImpl, ...]:
        return tuple(impl for impl in impls if id(impl.plugin) not in self._left_out)

    def _prepare(self) -> Plan:
        with LOCK:
            self._refuse_historic()
            plan = self._hook.plan(self._chosen(self._hook.impls))
            self._hook.planners.add(self)
            self._keep(plan)
        return plan

    def _refuse_historic(self) -> None:
        if self.is_historic():
            raise MisuseError(f"hook {self.name!r} is historic: use call_historic")


@final
class HookRelay:
    """`pm.hook` has an attribute for each hook that a spec or a plugin has declared."""

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> HookCaller: ...


@final
class AsyncHookRelay:
    """`pm.ahook` has the same hooks as `pm.hook`, to be awaited."""

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Callable[..., Any]: ...
