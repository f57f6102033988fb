"""Where in a call an event stands."""

from enum import IntEnum


class Site(IntEnum):
    """Which part of a call an event is, with the values of C's SB_ENTER, SB_EXIT and SB_INSTANT.

    `ENTER` and `EXIT` are the two ends of a span, and an `INSTANT` stands alone.
    """

    ENTER = 1
    EXIT = 2
    INSTANT = 4

    def __str__(self) -> str:
        return f"Site.{self.name}"

    def __format__(self, spec: str) -> str:
        return format(str(self), spec)
