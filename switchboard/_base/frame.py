"""A frame is an element of `event.stack`."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import NamedTuple

    class Frame(NamedTuple):
        filename: str
        lineno: int
        name: str

else:  # the same without `typing`, which is slow to import
    from collections import namedtuple

    Frame = namedtuple("Frame", ["filename", "lineno", "name"])
