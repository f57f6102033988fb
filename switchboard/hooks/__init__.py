"""This package has pluggy's API for plugin hooks: `from switchboard import hooks as pluggy`."""

from .._native.hosts.hooks.errors import (
    HookCallError,
    PluggyTeardownRaisedWarning,
    PluggyWarning,
    PluginValidationError,
)
from .._native.hosts.hooks.wrappers import Result
from ._caller import HookCaller, HookRelay
from ._declarations import HookImpl
from ._manager import PluginManager
from ._markers import HookimplMarker, HookimplOpts, HookspecMarker, HookspecOpts

__version__ = "1.7.0"  # of pluggy's API, which is what a host that checks wants to know

__all__ = [
    "HookCallError",
    "HookCaller",
    "HookImpl",
    "HookRelay",
    "HookimplMarker",
    "HookimplOpts",
    "HookspecMarker",
    "HookspecOpts",
    "PluggyTeardownRaisedWarning",
    "PluggyWarning",
    "PluginManager",
    "PluginValidationError",
    "Result",
    "__version__",
]
