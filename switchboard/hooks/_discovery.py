"""This module finds installed plugins, and a plugin's marked functions without running its code."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from inspect import getattr_static, unwrap
from types import FunctionType, MemberDescriptorType, MethodType
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from importlib.metadata import Distribution, EntryPoint

OWNER_NAMES = ("self", "cls")
# pluggy lets these go without `self`, since no release of pytest-timeout has it yet.
_EXEMPT = ("TimeoutHooks.pytest_timeout_set_timer", "TimeoutHooks.pytest_timeout_cancel_timer")


class Parameters(NamedTuple):
    """These can be passed by position. A hook call never fills a function's other parameters."""

    required: tuple[str, ...]
    defaults: dict[str, object]


def read_mark(namespace: object, name: str, mark: str) -> Any:
    """Return the options that a marker left on a function or a method, or None."""
    found = getattr_static(namespace, name, None)
    if isinstance(found, MemberDescriptorType):  # a slot
        found = _read_slot(found, namespace)
    if isinstance(found, classmethod | staticmethod):
        if not callable(read_attribute(namespace, name)):  # outside a class, nothing binds it
            return None
        options = getattr(found, mark, None) or getattr(found.__func__, mark, None)
    elif isinstance(found, FunctionType | MethodType) or _is_compiled_function(found):
        options = getattr(found, mark, None)
    else:
        return None
    return options if isinstance(options, dict) else None


def _read_slot(slot: MemberDescriptorType, namespace: object) -> object:
    try:
        return slot.__get__(namespace)
    except (AttributeError, TypeError):  # it is empty, or the namespace is the slot's class
        return None


def read_attribute(namespace: Any, name: str) -> Any:
    """Return an attribute, running the namespace's own lookup only if it is not stored there."""
    plain: Any = type if isinstance(namespace, type) else object
    with suppress(AttributeError, TypeError):
        return plain.__getattribute__(namespace, name)
    return getattr(namespace, name)


def _is_compiled_function(found: object) -> bool:
    return type(found).__name__ == "cython_function_or_method"


def parameters_of(function: Any) -> Parameters:
    """Read them from the code object, so that annotations are never evaluated."""
    bound = isinstance(function, MethodType)
    if isinstance(function, type):
        function, bound = function.__init__, True  # type: ignore[misc]
    is_object = not isinstance(function, FunctionType | MethodType)
    function = unwrap(function)
    if is_object and not hasattr(function, "__code__"):
        function, bound = unwrap(type(function).__call__), True
    code = getattr(function, "__code__", None)
    if code is None:
        return Parameters((), {})
    names, values = code.co_varnames[: code.co_argcount], function.__defaults__ or ()
    defaults = dict(zip(names[len(names) - len(values) :], values, strict=False))
    required = names[: len(names) - len(defaults)]
    bound = bound or isinstance(function, MethodType)
    if bound or (_is_in_class(function) and required and required[0] in OWNER_NAMES):
        required = required[1:]
    return Parameters(required, defaults)


def _is_in_class(function: Any) -> bool:
    scope = function.__qualname__.rpartition(".")[0]
    return bool(scope) and not scope.endswith("<locals>")


def lacks_self(namespace: object, name: str, required: tuple[str, ...]) -> bool:
    """Return whether this is a class's plain method whose first parameter is not its owner."""
    found = getattr_static(namespace, name, None)
    if not required or not isinstance(namespace, type) or not isinstance(found, FunctionType):
        return False
    function = unwrap(found)
    return (
        isinstance(function, FunctionType)
        and _is_in_class(function)
        and function.__code__.co_varnames[0] not in OWNER_NAMES
        and function.__qualname__.rpartition("<locals>.")[2] not in _EXEMPT
    )


def entry_points(group: str, name: str | None) -> Iterator[tuple[EntryPoint, Distribution]]:
    from importlib import metadata  # slow to import

    for distribution in list(metadata.distributions()):
        for entry in distribution.entry_points:
            if entry.group == group and name in (None, entry.name):
                yield entry, distribution


class DistInfo:
    """This wraps a distribution, to add the `project_name` that pkg_resources had."""

    def __init__(self, distribution: Distribution) -> None:
        self._distribution = distribution

    @property
    def project_name(self) -> str:
        return self._distribution.metadata["name"]

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "_distribution"), name)

    def __dir__(self) -> list[str]:
        return [*dir(self._distribution), "project_name"]
