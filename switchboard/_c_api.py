"""switchboard.h imports its table from here. Built libraries hold this module's name."""

from ._board.board import default
from ._native.api.capi import table_for


def __getattr__(name: str) -> object:
    """Make the board only when C asks, since a tool that starts with it may ask in turn."""
    if name != "table":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return table_for(default())
