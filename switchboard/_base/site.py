"""A site says where in a call an event stands."""

from enum import IntEnum


class Site(IntEnum):
    """A site says which part of a call an event is. Its values are C's `SB_ENTER` and so on.

    `ENTER` and `EXIT` are the two ends of a span, and an `INSTANT` stands alone.
    """

    ENTER = 1
    EXIT = 2
    INSTANT = 4

    def __str__(self) -> str:
        return f"Site.{self.name}"

    def __format__(self, spec: str) -> str:
        return format(str(self), spec)
