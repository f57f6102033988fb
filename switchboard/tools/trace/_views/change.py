"""This module shows how the time of two runs differs."""

from collections.abc import Iterator
from typing import Any

from ...._base.stderr import printable
from .._analysis.change import Comparison
from .overview import blamed, brief, label_of, us

_MOST_PHASES = 3
_LEAST_SHOWN = 0.02  # of the first run's time


def headline(change: Comparison) -> str:
    old, new = map(change.ns_of, (change.before, change.after))
    what = "The median step" if change.is_by_step else "The run"
    return f"{what} went from {brief(old)} to {brief(new)} ({change.share:+.1%})."


def change_lines(change: Comparison) -> Iterator[str]:
    before, after = change.before, change.after
    yield headline(change)
    known = {line.place for line in blamed(before)}
    new_lines = [line for line in blamed(after) if line.place not in known]
    for phase, old, new in change.phases[:_MOST_PHASES]:
        if abs(new - old) > _LEAST_SHOWN * change.ns_of(before):
            place = next((e.place for e in new_lines if e.phase == phase and new > old), "")
            text = f"{'+' * (new > old) + brief(new - old):>10}  {label_of(phase, after):<25}  "
            yield (text + printable(place)).rstrip()
    if before.steps and after.steps:
        yield (
            f"The run went from {before.steps.count} steps in {brief(before.wall_ns)} to "
            f"{after.steps.count} in {brief(after.wall_ns)}, and its slowest step from "
            f"{brief(before.steps.slowest_ns)} to {brief(after.steps.slowest_ns)}."
        )


def change_json(change: Comparison) -> dict[str, Any]:
    return {
        "by": "step" if change.is_by_step else "run",
        "before_us": us(change.ns_of(change.before)),
        "after_us": us(change.ns_of(change.after)),
        "phases": {name: us(new - old) for name, old, new in change.phases},
    }
