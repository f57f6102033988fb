"""The errors and warnings of plugin hooks. Each is caught by what catches pluggy's."""

from functools import cache
from sys import modules

from ...._base.errors import SwitchboardError, UnknownNameError


class PluginValidationError(SwitchboardError):
    """A plugin does not fit the hooks' specs, or the other plugins. `plugin` is the culprit."""

    def __init__(self, plugin: object, message: str) -> None:
        super().__init__(message)
        self.plugin = plugin


class HookCallError(SwitchboardError):
    """A hook was called in a way that one of its implementations cannot serve."""


class WrapperError(SwitchboardError, RuntimeError):
    """A wrapper did not yield exactly once."""


class MisuseError(SwitchboardError, AssertionError):
    """A mistake of the host's, for which pluggy has an assertion."""


class UnknownHookError(UnknownNameError, AttributeError):
    """No spec and no plugin has declared that hook."""


class PluggyWarning(UserWarning):
    """The base of the hooks' own warnings."""


class PluggyTeardownRaisedWarning(PluggyWarning):
    """An old-style wrapper raised after its yield, where it should call `force_exception`."""


def teardown_warning(message: str) -> PluggyTeardownRaisedWarning:
    """Once pluggy is loaded it is of pluggy's class too, which a plugin's filter may name."""
    ours = PluggyTeardownRaisedWarning
    theirs = getattr(modules.get("pluggy"), ours.__name__, ours)
    return (ours if theirs is ours else _joined_with(theirs))(message)


@cache
def _joined_with(theirs: type) -> type[PluggyTeardownRaisedWarning]:
    ours = PluggyTeardownRaisedWarning
    return type(ours.__name__, (ours, theirs), {"__reduce__": lambda self: (ours, self.args)})
