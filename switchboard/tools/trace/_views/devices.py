"""This module shows how the devices spent their time, as a few lines of text and as JSON."""

from collections.abc import Iterator, Sequence
from typing import Any

from ...._base.stderr import printable
from .._analysis.devices import Cause, Usage
from .overview import WIDTH, brief, us

_IN_FULL, _MOST_DEVICES = 1, 8
_LEAST_SHOWN, _LEAST_STALL = 0.01, 0.1  # of the idle time
_LABELS = {
    "data": "loading data",
    "python": "Python",
    "host": "the host's own code",
    "sync": "waiting in a sync or copy",
    "launch": "launching too slowly",
    "compile": "compiling",
    "collective": "waiting for a collective",
    "queued": "work was queued already",
    "unknown": "no launch was recorded",
}


def _headline(usage: Usage, has_owner: bool) -> str:
    total = usage.busy_ns + usage.idle_ns or 1
    owner = f"Process {usage.pid}, " if usage.rank is None else f"Rank {usage.rank}, "
    text = f"{owner if has_owner else ''}{printable(usage.device)}: "
    text += f"busy {brief(usage.busy_ns)} ({usage.busy_ns / total:.0%}), "
    text += f"idle {brief(usage.idle_ns)}"
    if usage.communication_ns:
        text += f", exposed communication {brief(usage.exposed_ns)}"
    return f"{text}."


def _row(cause: Cause, idle_ns: int) -> list[str]:
    """Return its line, and a second one for the place if that has no room in the first."""
    text = f"{cause.ns / idle_ns:>5.0%} {brief(cause.ns):>8}  {_LABELS[cause.name]:<25}  "
    line = f"at {cause.line}" if cause.line else ""
    word = "before" if cause.name in ("python", "host") else "in"
    operator = f"{word} {cause.operator}" if cause.operator else ""
    places = list(filter(None, (line, operator) if cause.name == "python" else (operator, line)))
    if places and 0 < cause.named_ns < 0.95 * cause.ns:
        places[0] = f"{cause.named_ns / cause.ns:.0%} {places[0]}"
    place = printable(", ".join(places))
    if len(text + place) <= WIDTH:
        return [(text + place).rstrip()]
    return [text.rstrip(), *(f"{'':18}{_cut(printable(each), WIDTH - 18)}" for each in places)]


def _cut(text: str, room: int) -> str:
    return text if len(text) <= room else f"{text[:15]}...{text[18 - room :]}"


def device_lines(usages: Sequence[Usage]) -> Iterator[str]:
    """Yield a line for each device, and the causes of the one that was idle for longest."""
    has_owners = len({(each.rank, each.pid) for each in usages}) > 1
    ordered = sorted(usages, key=lambda each: -each.idle_ns)
    for number, usage in enumerate(ordered[:_MOST_DEVICES]):
        yield _headline(usage, has_owners)
        if number < _IN_FULL and usage.idle_ns:
            yield "While it was idle:"
            for cause in usage.causes:
                if cause.ns >= _LEAST_SHOWN * usage.idle_ns:
                    yield from _row(cause, usage.idle_ns)
            if usage.stalled_ns >= _LEAST_STALL * usage.idle_ns:
                yield (
                    f"For {brief(usage.stalled_ns)} of the waiting, the next work was queued "
                    "already, so the host was not the cause."
                )
    if len(ordered) > _MOST_DEVICES:
        yield f"and {len(ordered) - _MOST_DEVICES} more devices: use report --format json"


def device_change_lines(before: Sequence[Usage], after: Sequence[Usage]) -> Iterator[str]:
    """Yield how the time of all devices together changed, if both runs used any."""

    def change(figure: str) -> str:
        old, new = (sum(getattr(each, figure) for each in run) for run in (before, after))
        return f"from {brief(old)} to {brief(new)}"

    if before and after:
        yield f"The devices went {change('busy_ns')} busy, and {change('idle_ns')} idle."


def devices_json(usages: Sequence[Usage]) -> list[dict[str, Any]]:
    return [
        {
            "rank": each.rank,
            "pid": each.pid,
            "device": each.device,
            "busy_us": us(each.busy_ns),
            "idle_us": us(each.idle_ns),
            "communication_us": us(each.communication_ns),
            "exposed_communication_us": us(each.exposed_ns),
            "stalled_us": us(each.stalled_ns),
            "idle_causes": [
                {"cause": c.name, "time_us": us(c.ns), "operator": c.operator, "line": c.line}
                for c in each.causes
            ],
        }
        for each in sorted(usages, key=lambda each: each.rank or 0)
    ]
