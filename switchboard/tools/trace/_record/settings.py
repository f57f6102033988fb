"""The settings say what to record. They reach every process of a traced program."""

from __future__ import annotations

from ...._base.arguments import as_strings, encode_name
from ...._base.errors import ArgumentValueError
from ..._quantities import as_bytes, as_ns

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

_MIN_RING, _LIGHT_RING, _MAX_RING = 1 << 20, 16 << 20, 64 << 30


def _chosen(given: Iterable[str]) -> tuple[tuple[str, ...], bool]:
    """Return the names, and whether the defaults stay: if there is none, or one begins with +."""
    names = as_strings(given)
    adds = not names or any(name.startswith("+") for name in names)
    return tuple(name.removeprefix("+") for name in names), adds


def split_selector(selector: str) -> tuple[str, str]:
    """Split `domain` or `domain:glob` into its two parts."""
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
    """These are the checked options of `trace`. The program loads them, so they use no attrs."""

    def __init__(
        self,
        *,
        source: Iterable[str] = (),
        events: Iterable[str] = (),
        stacks: bool = False,
        shapes: bool = False,
        modules: bool = False,
        memory: bool = False,
        own: Iterable[str] = (),
        arguments: bool = False,
        print: bool = False,
        range: str | None = None,
        skip: int = 0,
        count: int | None = None,
        ring: str | int | None = None,
        light: bool = False,
        standby: bool = False,
        stuck: str | None = None,
    ) -> None:
        self.sources, self.has_default_sources = _chosen(source)
        self.events, self.has_default_events = _chosen(events)
        self.arguments, live = arguments, print
        self.light = light
        ring = (_LIGHT_RING if light else None) if ring is None else as_bytes(ring)
        stuck_ns = None if stuck is None else as_ns(stuck)
        stacks = stacks or memory  # A leak goes by the line that made it.
        self.stacks, self.own, self.live = stacks, check_packages(own), live
        self.shapes, self.modules, self.memory = shapes, modules, memory
        self.range, self.skip, self.count = range, skip, count
        self.ring, self.standby, self.stuck_ns = ring, standby, stuck_ns
        for selector in self.events:
            split_selector(selector)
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
        """Return how many ranges the window has."""
        return self.count or 2**62

    @property
    def counts_steps(self) -> bool:
        return self.range is None and (self.skip > 0 or self.count is not None)

    @property
    def is_windowed(self) -> bool:
        """Return whether only some stretches of the run are recorded."""
        return self.range is not None or self.counts_steps or self.standby

    @property
    def is_flight_recording(self) -> bool:
        return self.ring is not None or self.standby or self.stuck_ns is not None
