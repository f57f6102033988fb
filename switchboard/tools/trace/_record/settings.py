"""What to record. The same settings reach every process of a traced program."""

from __future__ import annotations

from ...._base.errors import ArgumentValueError
from ...._board.arguments import as_strings, encode_name

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

VARIABLE = "SWITCHBOARD_TRACE"
_MIN_RING, _MAX_RING = 1 << 20, 64 << 30


def split_selector(selector: str) -> tuple[str, str]:
    """`domain` or `domain:glob`."""
    domain, colon, pattern = selector.partition(":")
    sizes = len(encode_name(domain, "domain")), len(encode_name(pattern, "callback"))
    if not domain or (colon and not pattern) or max(sizes) > 255:
        raise ArgumentValueError(f"events are chosen as DOMAIN or DOMAIN:GLOB, not {selector!r}")
    return domain, pattern or "*"


def check_packages(names: Iterable[str]) -> tuple[str, ...]:
    for name in (names := as_strings(names)):
        if not all(part.isidentifier() for part in name.split(".")):
            raise ArgumentValueError(f"a package is named as it is imported, not as {name!r}")
    return names


class Settings:
    """It is made before the program's first line, where attrs must not be imported."""

    def __init__(
        self,
        *,
        sources: Iterable[str] = (),
        events: Iterable[str] = (),
        stacks: bool = False,
        shapes: bool = False,
        modules: bool = False,
        memory: bool = False,
        own: Iterable[str] = (),
        live: bool = False,
        range: str | None = None,
        skip: int = 0,
        count: int | None = None,
        ring: int | None = None,
        standby: bool = False,
        stuck_ns: int | None = None,
    ) -> None:
        self.sources, self.events = as_strings(sources), as_strings(events)
        self.stacks, self.own, self.live = stacks, check_packages(own), live
        self.shapes, self.modules, self.memory = shapes, modules, memory
        self.range, self.skip, self.count = range, skip, count
        self.ring, self.standby, self.stuck_ns = ring, standby, stuck_ns
        for selector in self.events:
            split_selector(selector)
        if range is None and (skip or count is not None):
            raise ArgumentValueError("skip and count need a range to count")
        if not 0 <= skip < 2**62 or not (count is None or 0 < count < 2**62):
            raise ArgumentValueError("skip must be 0 or more, and count 1 or more")
        if self.own and not stacks:
            raise ArgumentValueError("own chooses among the frames of a stack, so it needs stacks")
        if ring is not None and not _MIN_RING <= ring <= _MAX_RING:
            raise ArgumentValueError(f"a ring has from 1M to 64G, not {ring} bytes")
        if standby and (skip or count is not None):
            raise ArgumentValueError("on standby, it is `snapshot --next` that counts the ranges")
        if standby and (live or stuck_ns is not None):
            raise ArgumentValueError("on standby no call is recorded, to print or to find stuck")

    @property
    def details(self) -> list[str]:
        return [name for name in ("shapes", "modules", "memory") if getattr(self, name)]

    @property
    def ranges(self) -> int:
        """How many the window has."""
        return self.count or 2**62

    @property
    def is_flight_recording(self) -> bool:
        return self.ring is not None or self.standby or self.stuck_ns is not None
