"""Where in a call an event stands."""

from enum import IntEnum


class Site(IntEnum):
    """The values are those of SB_ENTER, SB_EXIT and SB_INSTANT."""

    ENTER = 1
    EXIT = 2
    INSTANT = 4

    def __str__(self) -> str:
        return f"Site.{self.name}"

    def __format__(self, spec: str) -> str:
        return format(str(self), spec)
