"""As the default board is made, a command's tools start, and then C can find it."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from .board import Switchboard


def _publish(board: Switchboard) -> None:
    from .._native.api import process_board

    try:
        process_board.publish(board)
    except BaseException:
        listeners.append(_publish)  # The next call of `default` must not return the board either.
        raise


listeners: list[Callable[[Switchboard], None]] = [_publish]
"""They are called last first, so that the tools listen before the first zone arrives."""
made: Switchboard | None = None


def call(listener: Callable[[Switchboard], None]) -> None:
    """Call the listener when the default board is made, or at once if it is there already."""
    if made is None:
        listeners.append(listener)
    else:
        listener(made)
