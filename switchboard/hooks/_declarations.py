"""A spec declares a hook, and each implementation must fit it."""

from __future__ import annotations

import warnings
from collections.abc import Callable
from inspect import isasyncgenfunction, isgeneratorfunction
from typing import Any, final

from .._base.errors import LimitError
from .._native.api.handles import new_number
from .._native.hosts.hooks.errors import PluginValidationError
from .._native.hosts.hooks.plan import MAX_NAMES
from ._discovery import Parameters, parameters_of
from ._markers import HookimplOpts, HookspecOpts, plugin_names

_IMPL_DEFAULTS = HookimplOpts(
    wrapper=False,
    hookwrapper=False,
    optionalhook=False,
    tryfirst=False,
    trylast=False,
    specname=None,
)


def _parameters(function: object) -> Parameters:
    parameters = parameters_of(function)
    count = len(parameters.required) + len(parameters.defaults)
    if count > MAX_NAMES:
        raise LimitError(f"{function!r} has {count} parameters; the limit is {MAX_NAMES}")
    return parameters


@final
class HookImpl:
    """This is one plugin's implementation of a hook, from `HookCaller.get_hookimpls`.

    Attributes:
        plugin, plugin_name: The plugin that it belongs to, and the name that it has.
        argnames, kwargnames: The names of its parameters without a default, and with one.
        opts: The options that it was marked with.
        wrapper, hookwrapper, optionalhook, tryfirst, trylast: Those options, as `HookimplMarker`
            explains them.
    """

    __slots__ = (
        "_after",
        "_before",
        "_changed",
        "_function",
        "_is_async_wrapper",
        "_serial",
        "argnames",
        "hookwrapper",
        "kwargnames",
        "optionalhook",
        "opts",
        "plugin",
        "plugin_name",
        "tryfirst",
        "trylast",
        "wrapper",
    )

    def __init__(
        self,
        plugin: object,
        plugin_name: str,
        function: Callable[..., object],
        hook_impl_opts: HookimplOpts,
    ) -> None:
        self.plugin: Any = plugin
        self.plugin_name = plugin_name
        self.opts = opts = _IMPL_DEFAULTS | hook_impl_opts
        self.argnames, defaults = _parameters(function)
        self.kwargnames = tuple(defaults)
        self.wrapper = opts["wrapper"]
        self.hookwrapper = opts["hookwrapper"]
        self.optionalhook = opts["optionalhook"]
        self.tryfirst = opts["tryfirst"]
        self.trylast = opts["trylast"]
        self._serial = new_number()
        self._function = function
        self._before = plugin_names("before", opts.get("before", ()))
        self._after = plugin_names("after", opts.get("after", ()))
        self._is_async_wrapper = self._wraps and isasyncgenfunction(function)
        self._changed: Callable[[], Callable[[], None] | None] = lambda: None  # a weak method

    @property
    def function(self) -> Callable[..., object]:
        """The hook calls this. Instrumentation may replace it by one with the same parameters."""
        return self._function

    @function.setter
    def function(self, function: Callable[..., object]) -> None:
        self._function = function
        if changed := self._changed():
            changed()

    @property
    def _wraps(self) -> bool:
        return bool(self.wrapper or self.hookwrapper)

    def __repr__(self) -> str:
        return f"<HookImpl plugin_name={self.plugin_name!r}, plugin={self.plugin!r}>"


@final
class HookSpec:
    """A spec is the host's declaration of a hook, as `HookCaller.spec` holds it."""

    __slots__ = (
        "argnames",
        "function",
        "kwargdefaults",
        "kwargnames",
        "name",
        "namespace",
        "opts",
        "warn_on_impl",
        "warn_on_impl_args",
    )

    def __init__(self, namespace: object, name: str, opts: HookspecOpts) -> None:
        self.namespace = namespace
        self.name = name
        self.opts = opts
        self.function: Callable[..., object] = getattr(namespace, name)
        self.argnames, self.kwargdefaults = _parameters(self.function)
        self.kwargnames = tuple(self.kwargdefaults)
        self.warn_on_impl = opts.get("warn_on_impl")
        self.warn_on_impl_args = opts.get("warn_on_impl_args")


def validate(spec: HookSpec, impl: HookImpl) -> None:
    """Raise if the implementation does not fit, and give the warnings that the spec asks for."""

    def invalid(problem: str) -> PluginValidationError:
        signature = f"{spec.name}({', '.join(impl.argnames + impl.kwargnames)})"
        message = f"Plugin {impl.plugin_name!r} for hook {spec.name!r}, as {signature}: {problem}"
        return PluginValidationError(impl.plugin, message)

    if impl._wraps and spec.opts.get("historic"):
        raise invalid("a historic hook cannot have wrappers")
    if spec.warn_on_impl:
        _warn_at(impl.function, spec.warn_on_impl)
    known = spec.argnames + spec.kwargnames
    if unknown := [name for name in impl.argnames if name not in known]:
        raise invalid(
            f"{', '.join(map(repr, unknown))} can not be found in the hookspec, "
            f"which is {spec.name}({', '.join(known)})"
        )
    for name in impl.argnames + impl.kwargnames:
        if warning := (spec.warn_on_impl_args or {}).get(name):
            _warn_at(impl.function, warning)
    if impl._wraps and not (impl._is_async_wrapper or isgeneratorfunction(impl.function)):
        raise invalid("it is marked as a wrapper, but is not a generator function")
    if impl.wrapper and impl.hookwrapper:
        raise invalid("wrapper=True and hookwrapper=True are mutually exclusive")


def _warn_at(function: object, warning: Warning) -> None:
    code = getattr(function, "__code__", None)
    place = (code.co_filename, code.co_firstlineno) if code else (repr(function), 0)
    warnings.warn_explicit(warning, type(warning), *place)
