"""A tool is started with this subscriber."""

from __future__ import annotations

from .._base.errors import UnknownNameError
from .._board.board import default
from .._board.subscriber import Registration, Subscriber

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Container
    from typing import Any


class ToolSubscriber(Subscriber):
    """This subscriber waits for domains that are still to come.

    A tool starts before its program has added its own, and before a second source has attached.
    """

    def __init__(self, name: str, attached: Container[str]) -> None:
        super().__init__(default(), name)
        self._attached = attached

    def register(self, domain: Any, callback: Any, handler: Any, **options: Any) -> Registration:
        # A domain that an attached source does not have is a mistake, and is refused as usual.
        if isinstance(domain, str) and domain.partition(".")[0] not in self._attached:
            try:
                self.board.domain(domain)
            except UnknownNameError:
                if options.get("pending") is None:
                    options["pending"] = True
        return super().register(domain, callback, handler, **options)

    def drain(self) -> bool:
        """Fetch what the devices still owe, and return whether its handlers have taken everything.

        `collect` would also wait for the other tools' handlers.
        """
        for attachment in self._gap_readers.attachments:
            attachment.drain()
        return self.flush()

    def has_had_errors(self) -> bool:
        """Return whether a handler has raised. `stats` would import attrs into the program."""
        _, errors, _ = self._handle.stats()
        return errors > 0
