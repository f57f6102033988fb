"""The trace's header keeps how each device spent its time, and why it was idle."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from typing import Any

import attrs
from attrs.validators import in_, instance_of, optional

from .._errors import TraceError
from .overview import NUMBER, TEXT

CAUSES = "data", "python", "host", "sync", "launch", "compile", "collective", "queued", "unknown"


@attrs.frozen
class Cause:
    """A cause is what the host was doing for a part of a device's idle time."""

    name: str = attrs.field(validator=in_(CAUSES))
    ns: int = attrs.field(validator=NUMBER)
    operator: str | None = attrs.field(validator=optional(TEXT))
    """This one has most of that time. For Python, it is the one whose work came next."""
    line: str | None = attrs.field(validator=optional(TEXT))
    named_ns: int = attrs.field(validator=NUMBER)
    """This is the part that the operator has, or for Python the line if there is one."""


@attrs.frozen
class Usage:
    """This is one process's use of one device, from its first work's start to its last's end."""

    pid: int = attrs.field(validator=NUMBER)
    rank: int | None = attrs.field(validator=optional(instance_of(int)))
    device: str = attrs.field(validator=TEXT)
    busy_ns: int = attrs.field(validator=NUMBER)
    communication_ns: int = attrs.field(validator=NUMBER)
    exposed_ns: int = attrs.field(validator=NUMBER)
    """This is the part of the communication during which nothing was computed."""
    stalled_ns: int = attrs.field(validator=NUMBER)
    """This is the idle time in syncs during which the next work had been launched already."""
    causes: list[Cause]
    """The largest comes first."""

    @property
    def idle_ns(self) -> int:
        return sum(each.ns for each in self.causes)


def _most(times: Iterable[tuple[str, int]]) -> tuple[str, int]:
    totals: Counter[str] = Counter()
    for name, ns in times:
        totals[name] += ns if name else 0
    return max(totals.items(), key=lambda each: (each[1], each[0]))


def cause_of(name: str, blames: list[tuple[str, str, int]]) -> Cause:
    """Sum up the times of a cause's operators and lines. Python goes by its line, if it has one."""
    total = sum(ns for *_, ns in blames)
    if name == "python" and any(line for _, line, _ in blames):
        line, named = _most((line, ns) for _, line, ns in blames)
        operator, _ = _most((operator, ns) for operator, own, ns in blames if own == line)
    else:
        operator, named = _most((operator, ns) for operator, _, ns in blames)
        line, _ = _most((line, ns) for own, line, ns in blames if own == operator)
    return Cause(name, total, operator or None, line or None, named)


def read_usages(stored: Any) -> list[Usage]:
    try:
        return [
            Usage(**each | {"causes": [Cause(**cause) for cause in each["causes"]]})
            for each in stored
        ]
    except (LookupError, TypeError, ValueError):
        raise TraceError("its summary of devices is damaged") from None
