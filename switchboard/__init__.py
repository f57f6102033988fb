"""One fast, safe callback table that many profiler tools and plugins can share."""

import os
import sys

try:
    __import__(f"{__name__}._native.platform.main_interpreter")
except ModuleNotFoundError as error:
    raise ImportError(
        f"{os.path.dirname(__file__)} is switchboard's source folder, and it has not been built. "
        "Run `make build` in the checkout, or start Python elsewhere to use an installed copy."
    ) from error

from . import _exiting  # noqa: F401
from ._core import imports as _imports  # noqa: F401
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

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ._arguments import ALL
    from ._board import Switchboard, default
    from ._chandler import CHandler
    from ._core.site import Site
    from ._declaration import Declaration
    from ._domain import Domain
    from ._external_ids import pop_external_id, push_external_id
    from ._layouts import Number
    from ._native.api.callback import Callback, Span
    from ._native.core.event import Event
    from ._source import Source
    from ._stats import Stats
    from ._status import SourceStatus
    from ._subscriber import Registration, Subscriber

__all__ = [
    "ALL",
    "ArgumentTypeError",
    "ArgumentValueError",
    "CHandler",
    "Callback",
    "ConflictError",
    "Declaration",
    "Domain",
    "Event",
    "ExpiredEventError",
    "LimitError",
    "Number",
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
    "pop_external_id",
    "push_external_id",
]

# Each is imported when it is first used. The commands put this package into every Python that a
# program starts, and most of those never need the table.
_LAZY = {
    "ALL": "_arguments",
    "CHandler": "_chandler",
    "Callback": "_native.api.callback",
    "Declaration": "_declaration",
    "Domain": "_domain",
    "Event": "_native.core.event",
    "Number": "_layouts",
    "Registration": "_subscriber",
    "Site": "_core.site",
    "Source": "_source",
    "SourceStatus": "_status",
    "Span": "_native.api.callback",
    "Stats": "_stats",
    "Subscriber": "_subscriber",
    "Switchboard": "_board",
    "default": "_board",
    "pop_external_id": "_external_ids",
    "push_external_id": "_external_ids",
}


def get_include() -> str:
    """The folder that holds `switchboard.h` and `switchboard_api.pxd`."""
    return os.path.join(os.path.dirname(__file__), "include")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})


if not TYPE_CHECKING:

    def __getattr__(name):
        if name == "_C_API":
            from ._board import Switchboard, default
            from ._native.api.capi import capsule

            return capsule(default(), Switchboard)
        if name not in _LAZY:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        __import__(module := f"{__name__}.{_LAZY[name]}")
        value = globals()[name] = getattr(sys.modules[module], name)
        return value
