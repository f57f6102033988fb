"""Telling a command's tool that the default board is being made, before anyone else gets it."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from .board import Switchboard

listeners: list[Callable[[Switchboard], None]] = []
made: Switchboard | None = None


def call(listener: Callable[[Switchboard], None]) -> None:
    """At once, if the board is there already."""
    if made is None:
        listeners.append(listener)
    else:
        listener(made)
