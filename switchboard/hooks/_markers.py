"""These decorators leave the same marks as pluggy's, so either library reads the other's."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import Any, NotRequired, TypeAlias, TypedDict, TypeVar, final, overload

from .._base.errors import ArgumentTypeError, ArgumentValueError

F = TypeVar("F", bound=Callable[..., object])
Names: TypeAlias = str | Iterable[str]


class HookspecOpts(TypedDict):
    """These are the options of a spec.

    `HookspecMarker` explains `firstresult`, `historic`, `warn_on_impl` and `warn_on_impl_args`.
    """

    firstresult: bool
    historic: bool
    warn_on_impl: Warning | None
    warn_on_impl_args: Mapping[str, Warning] | None


class HookimplOpts(TypedDict):
    """These are the options of an implementation.

    `HookimplMarker` explains `wrapper`, `hookwrapper`, `optionalhook`, `tryfirst`, `trylast`,
    `specname`, `before` and `after`.
    """

    wrapper: bool
    hookwrapper: bool
    optionalhook: bool
    tryfirst: bool
    trylast: bool
    specname: str | None
    before: NotRequired[tuple[str, ...]]
    after: NotRequired[tuple[str, ...]]


def plugin_names(option: str, names: Names) -> tuple[str, ...]:
    found = tuple(names) if isinstance(names, Iterable) and not isinstance(names, str) else (names,)
    if not all(isinstance(name, str) for name in found):
        raise ArgumentTypeError(f"{option}= takes a plugin's name or a list of them, not {names!r}")
    return found


@final
class HookspecMarker:
    """This decorator marks specs for the managers with the same `project_name`."""

    __slots__ = ("project_name",)

    def __init__(self, project_name: str) -> None:
        self.project_name = project_name

    @overload
    def __call__(
        self,
        function: F,
        firstresult: bool = ...,
        historic: bool = ...,
        warn_on_impl: Warning | None = ...,
        warn_on_impl_args: Mapping[str, Warning] | None = ...,
    ) -> F: ...

    @overload
    def __call__(
        self,
        function: None = ...,
        firstresult: bool = ...,
        historic: bool = ...,
        warn_on_impl: Warning | None = ...,
        warn_on_impl_args: Mapping[str, Warning] | None = ...,
    ) -> Callable[[F], F]: ...

    def __call__(
        self,
        function: Any = None,
        firstresult: bool = False,
        historic: bool = False,
        warn_on_impl: Warning | None = None,
        warn_on_impl_args: Mapping[str, Warning] | None = None,
    ) -> Any:
        """Mark a function, as `@hookspec` or `@hookspec(firstresult=True)`.

        Args:
            firstresult: A call stops at the first result that is not None, and returns it alone.
            historic: Calls are made with `call_historic`, and replayed to later plugins.
            warn_on_impl: A warning to give when a plugin implements the hook.
            warn_on_impl_args: For some parameters, a warning to give when a plugin takes them.
        """

        def mark(function: F) -> F:
            if historic and firstresult:
                raise ArgumentValueError("a hook cannot be both historic and firstresult")
            options = HookspecOpts(
                firstresult=firstresult,
                historic=historic,
                warn_on_impl=warn_on_impl,
                warn_on_impl_args=warn_on_impl_args,
            )
            setattr(function, f"{self.project_name}_spec", options)
            return function

        return mark if function is None else mark(function)


@final
class HookimplMarker:
    """This decorator marks implementations for the managers with the same `project_name`."""

    __slots__ = ("project_name",)

    def __init__(self, project_name: str) -> None:
        self.project_name = project_name

    @overload
    def __call__(
        self,
        function: F,
        hookwrapper: bool = ...,
        optionalhook: bool = ...,
        tryfirst: bool = ...,
        trylast: bool = ...,
        specname: str | None = ...,
        wrapper: bool = ...,
        *,
        before: Names = ...,
        after: Names = ...,
    ) -> F: ...

    @overload
    def __call__(
        self,
        function: None = ...,
        hookwrapper: bool = ...,
        optionalhook: bool = ...,
        tryfirst: bool = ...,
        trylast: bool = ...,
        specname: str | None = ...,
        wrapper: bool = ...,
        *,
        before: Names = ...,
        after: Names = ...,
    ) -> Callable[[F], F]: ...

    def __call__(
        self,
        function: Any = None,
        hookwrapper: bool = False,
        optionalhook: bool = False,
        tryfirst: bool = False,
        trylast: bool = False,
        specname: str | None = None,
        wrapper: bool = False,
        *,
        before: Names = (),
        after: Names = (),
    ) -> Any:
        """Mark a function, as `@hookimpl` or `@hookimpl(wrapper=True, after="auth")`.

        Args:
            wrapper: It is a generator around the other implementations. Its `yield` gives their
                result or raises their exception, and what it returns is the new result.
            hookwrapper: It is an old-style wrapper, whose `yield` gives a `Result`.
            optionalhook: `check_pending` accepts it even if the hook has no spec.
            tryfirst, trylast: It runs as early, or as late, as it can.
            specname: The hook's name, if that is not the function's.
            before, after: The names of plugins that it must run before, or after.
        """
        options = HookimplOpts(
            wrapper=wrapper,
            hookwrapper=hookwrapper,
            optionalhook=optionalhook,
            tryfirst=tryfirst,
            trylast=trylast,
            specname=specname,
        )
        if before := plugin_names("before", before):
            options["before"] = before
        if after := plugin_names("after", after):
            options["after"] = after

        def mark(function: F) -> F:
            setattr(function, f"{self.project_name}_impl", options.copy())
            return function

        return mark if function is None else mark(function)
