"""What to record. The same settings reach every process of a traced program."""

from __future__ import annotations

from ..._arguments import as_strings, encode_name
from ..._core.errors import ArgumentValueError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

VARIABLE = "SWITCHBOARD_TRACE"


def split_selector(selector: str) -> tuple[str, str]:
    """`domain` or `domain:glob`."""
    domain, colon, pattern = selector.partition(":")
    sizes = len(encode_name(domain, "domain")), len(encode_name(pattern, "callback"))
    if not domain or (colon and not pattern) or max(sizes) > 255:
        raise ArgumentValueError(f"events are chosen as DOMAIN or DOMAIN:GLOB, not {selector!r}")
    return domain, pattern or "*"


class Settings:
    """It is made before the program's first line, where attrs must not be imported."""

    def __init__(
        self,
        *,
        sources: Iterable[str] = (),
        events: Iterable[str] = (),
        stacks: bool = False,
        live: bool = False,
        range: str | None = None,
        skip: int = 0,
        count: int | None = None,
    ) -> None:
        self.sources, self.events = as_strings(sources), as_strings(events)
        self.stacks, self.live = stacks, live
        self.range, self.skip, self.count = range, skip, count
        for selector in self.events:
            split_selector(selector)
        if range is None and (skip or count is not None):
            raise ArgumentValueError("skip and count need a range to count")
        if not 0 <= skip < 2**62 or not (count is None or 0 < count < 2**62):
            raise ArgumentValueError("skip must be 0 or more, and count 1 or more")

    @property
    def last(self) -> int:
        """The number of the window's last range."""
        return self.skip + (self.count or 2**62) - 1
