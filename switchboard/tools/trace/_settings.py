"""What to record. The same settings reach every process of a traced program."""

import json

import attrs

from ..._arguments import encode_name
from ..._core.errors import ArgumentValueError

VARIABLE = "SWITCHBOARD_TRACE"
DEFAULT_SOURCES = ("cuda", "nvtx", "opencl")


def split_selector(selector: str) -> tuple[str, str]:
    """`domain` or `domain:glob`."""
    domain, colon, pattern = selector.partition(":")
    sizes = len(encode_name(domain, "domain")), len(encode_name(pattern, "callback"))
    if not domain or (colon and not pattern) or max(sizes) > 255:
        raise ArgumentValueError(f"events are chosen as DOMAIN or DOMAIN:GLOB, not {selector!r}")
    return domain, pattern or "*"


def _strings(values: object) -> tuple[str, ...]:
    return (values,) if isinstance(values, str) else tuple(values)  # type: ignore[arg-type]


@attrs.frozen(kw_only=True)
class Settings:
    folder: str = ""
    sources: tuple[str, ...] = attrs.field(default=(), converter=_strings)
    events: tuple[str, ...] = attrs.field(default=(), converter=_strings)
    stacks: bool = False
    live: bool = False
    range: str | None = None
    skip: int = 0
    count: int | None = None

    def __attrs_post_init__(self) -> None:
        for selector in self.events:
            split_selector(selector)
        if self.range is None and (self.skip or self.count is not None):
            raise ArgumentValueError("skip and count need a range to count")
        if not 0 <= self.skip < 2**62 or not (self.count is None or 0 < self.count < 2**62):
            raise ArgumentValueError("skip must be 0 or more, and count 1 or more")

    @property
    def last(self) -> int:
        """The number of the window's last range."""
        return self.skip + (self.count or 2**62) - 1

    def to_json(self) -> str:
        return json.dumps(attrs.asdict(self))
