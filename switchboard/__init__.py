"""One fast, safe callback table that many profiler tools and plugins can share."""

from __future__ import annotations

import os
from importlib import import_module

try:
    import_module("._core.main_interpreter", __name__)
    from ._core.callback import Callback, Span
except ModuleNotFoundError as error:
    raise ImportError(
        f"{os.path.dirname(__file__)} is switchboard's source folder, and it has not been built. "
        "Run `make build` in the checkout, or start Python elsewhere to use an installed copy."
    ) from error

from ._board import Switchboard, default
from ._core.errors import (
    ArgumentTypeError,
    ArgumentValueError,
    ConflictError,
    ExpiredEventError,
    LimitError,
    SourceError,
    StateError,
    SwitchboardError,
    UnknownNameError,
)
from ._core.event import Event
from ._core.handles import ALL
from ._core.site import Site
from ._domain import Domain
from ._subscriber import Registration, Subscriber

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ._chandler import CHandler
    from ._source import Source, SourceStatus
    from ._stats import Stats

__all__ = [
    "ALL",
    "ArgumentTypeError",
    "ArgumentValueError",
    "CHandler",
    "Callback",
    "ConflictError",
    "Domain",
    "Event",
    "ExpiredEventError",
    "LimitError",
    "Registration",
    "Site",
    "Source",
    "SourceError",
    "SourceStatus",
    "Span",
    "StateError",
    "Stats",
    "Subscriber",
    "Switchboard",
    "SwitchboardError",
    "UnknownNameError",
    "default",
    "get_include",
]

# These need attrs, which takes longer to import than all the rest.
_LAZY = {"CHandler": "_chandler", "Source": "_source", "SourceStatus": "_source", "Stats": "_stats"}


def get_include() -> str:
    """The folder that holds `switchboard.h` and `switchboard_api.pxd`."""
    return os.path.join(os.path.dirname(__file__), "include")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})


if not TYPE_CHECKING:

    def __getattr__(name):
        if name == "_C_API":
            return import_module("._core.capi", __name__).capsule(default(), Switchboard)
        if name in _LAZY:
            return getattr(import_module(f".{_LAZY[name]}", __name__), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
