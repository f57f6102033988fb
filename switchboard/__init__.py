"""switchboard is one callback table that many profiler tools and plugins can share.

Start with `default()`, the board of this process. `ALL` chooses every callback of a domain.
The public API is what `__all__` lists, here and in the subpackages. Everything else is private.
"""

import os
import sys

try:
    __import__(f"{__name__}._native.platform.main_interpreter")
except ModuleNotFoundError as error:
    raise ImportError(
        f"{os.path.dirname(__file__)} is switchboard's source folder, and it has not been built. "
        "Run `make build` in the checkout, or start Python elsewhere to use an installed copy."
    ) from error

from ._base import imports as _imports  # noqa: F401
from ._base import shutdown as _shutdown  # noqa: F401
from ._base.errors import (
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
    from ._base.arguments import ALL
    from ._base.site import Site
    from ._board.board import Switchboard, default
    from ._board.chandler import CHandler
    from ._board.declaration import Declaration
    from ._board.discovery import declarations
    from ._board.domain import Domain
    from ._board.external_ids import pop_external_id, push_external_id
    from ._board.layouts import Number
    from ._board.source import Source
    from ._board.stats import Stats
    from ._board.status import SourceStatus
    from ._board.subscriber import Registration, Subscriber
    from ._native.api.callback import Callback, Span
    from ._native.core.event import Event
    from ._run.api import Process, Run, Tool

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
    "Process",
    "Registration",
    "Run",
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
    "Tool",
    "UnknownNameError",
    "declarations",
    "default",
    "get_include",
    "pop_external_id",
    "push_external_id",
]

# Each is imported when it is first used. The commands put this package into every Python that a
# program starts, and most of those never need the table.
_LAZY = {
    "ALL": "_base.arguments",
    "CHandler": "_board.chandler",
    "Callback": "_native.api.callback",
    "Declaration": "_board.declaration",
    "Domain": "_board.domain",
    "Event": "_native.core.event",
    "Number": "_board.layouts",
    "Process": "_run.api",
    "Run": "_run.api",
    "Tool": "_run.api",
    "declarations": "_board.discovery",
    "Registration": "_board.subscriber",
    "Site": "_base.site",
    "Source": "_board.source",
    "SourceStatus": "_board.status",
    "Span": "_native.api.callback",
    "Stats": "_board.stats",
    "Subscriber": "_board.subscriber",
    "Switchboard": "_board.board",
    "default": "_board.board",
    "pop_external_id": "_board.external_ids",
    "push_external_id": "_board.external_ids",
}


def get_include() -> str:
    """Return the folder that holds the C headers and `switchboard_api.pxd`."""
    return os.path.join(os.path.dirname(__file__), "include")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})


if not TYPE_CHECKING:

    def __getattr__(name):
        if name == "_C_API":
            raise ImportError("this library was built for switchboard 0.1: rebuild it")
        if name not in _LAZY:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        __import__(module := f"{__name__}.{_LAZY[name]}")
        value = globals()[name] = getattr(sys.modules[module], name)
        return value
