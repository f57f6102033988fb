"""Totals of a trace's events."""

from collections import Counter, defaultdict
from typing import NamedTuple

import attrs

from ._timeline import DEVICE_SIDE, OURS, Event

FORMAT = 1
MARKER = "switchboard_format"  # the name of a trace's first event
_MAX_ROWS = 100_000  # names such as "step 17" never end; later ones share a row
NO_LINE = "(no line)"


class Key(NamedTuple):
    line: str  # empty unless the summary is by line
    domain: str
    name: str
    clock: str  # host or device


@attrs.define
class Totals:
    count: int = 0
    total_us: float = 0
    worst_us: float = 0
    failed: int = 0
    unfinished: int = 0


def is_never_freed(event: Event) -> bool:
    """By its scope too, since a program may have a callback that is named like it."""
    return bool(event["cat"] == OURS and event["name"] == "never freed" and event.get("s") != "t")


class Summary:
    def __init__(self, by_line: bool = False) -> None:
        self.by_line = by_line
        self.rows: defaultdict[Key, Totals] = defaultdict(Totals)
        self.unfreed_count: Counter[str] = Counter()  # by line
        self.unfreed_bytes: Counter[str] = Counter()
        self.callbacks: set[tuple[str, str]] = set()  # by domain
        self.lost = 0
        self.gaps: dict[str, None] = {}

    def add(self, event: Event) -> None:
        phase, arguments = event["ph"], event.get("args", {})
        if phase == "M" and event["name"] == MARKER:
            self.lost += arguments["lost"]
            self.gaps |= dict.fromkeys(map(str, arguments.get("gaps", ())))
        if phase not in ("X", "i"):
            return
        domain, line = event["cat"], str(arguments.get("line") or NO_LINE) if self.by_line else ""
        if is_never_freed(event):
            self.unfreed_count[line] += arguments["count"]
            self.unfreed_bytes[line] += arguments["bytes"]
            return
        key = Key(line, str(domain), str(event["name"]), "host")
        callback = str(arguments.get("callback", key.name))
        if domain == DEVICE_SIDE:
            key, callback = key._replace(domain="device", clock="device"), "completed"
        if len(self.callbacks) < _MAX_ROWS:
            self.callbacks.add((key.domain, callback))
        if len(self.rows) >= _MAX_ROWS and key not in self.rows:
            key = key._replace(line="", name="(others)")
        totals, duration = self.rows[key], event.get("dur", 0)
        totals.count += 1
        totals.total_us += duration
        totals.worst_us = max(totals.worst_us, duration)
        totals.failed += arguments.get("failed") is True
        totals.unfinished += arguments.get("unfinished") is True
