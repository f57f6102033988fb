"""Plugin hooks raise these errors and warnings. Each is caught by what catches pluggy's."""

from functools import cache
from sys import modules
from typing import Any, Self, TypeVar

from ...._base.errors import SwitchboardError, UnknownNameError

_Error = TypeVar("_Error")


class _SharedWithPluggy(Exception):
    """Once pluggy is loaded, an instance is also of pluggy's class of the same name.

    A plugin that knows only pluggy names that class in its `except` clauses and warning filters.
    """

    def __new__(cls, *arguments: object, **keywords: object) -> Self:
        return super().__new__(_class_to_make(cls), *arguments)


def _class_to_make(cls: type[_Error]) -> type[_Error]:
    ours: Any = cls
    theirs: Any = getattr(modules.get("pluggy"), cls.__name__, cls)
    is_to_join = cls.__module__ == __name__ and not issubclass(cls, theirs)
    return _joined(ours, theirs) if is_to_join else cls


@cache
def _joined(ours: Any, theirs: type) -> type[Any]:
    def reduce(self: Exception) -> object:
        return ours, *ours.__reduce__(self)[1:]  # pickle cannot find the joined class by name

    return type(ours.__name__, (ours, theirs), {"__reduce__": reduce, "__doc__": ours.__doc__})


class PluginValidationError(_SharedWithPluggy, SwitchboardError):
    """A plugin does not fit the hooks' specs, or the other plugins. `plugin` is the culprit."""

    def __init__(self, plugin: object, message: str) -> None:
        Exception.__init__(self, message)  # not `super()`, which may be pluggy's class
        self.plugin = plugin


class HookCallError(_SharedWithPluggy, SwitchboardError):
    """A hook was called in a way that one of its implementations cannot serve."""


class WrapperError(SwitchboardError, RuntimeError):
    """A wrapper did not yield exactly once."""


class MisuseError(SwitchboardError, AssertionError):
    """The host has made a mistake for which pluggy has an assertion."""


class UnknownHookError(UnknownNameError, AttributeError):
    """No spec and no plugin has declared that hook."""


class PluggyWarning(_SharedWithPluggy, UserWarning):
    """The hooks' own warnings derive from this."""


class PluggyTeardownRaisedWarning(PluggyWarning):
    """An old-style wrapper raised after its yield, where it should call `force_exception`."""
