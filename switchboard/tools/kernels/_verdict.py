"""The notes of a tool's processes tell whether it did its job.

| Key | Note |
|---|---|
| `source` | It attached, or has a `problem` |
| `seen` | The kernels that were launched |
| `matched` | Which of the tool's choices a launch matched |
| `done` | What was done to a launch |
| `measured`, `held` | A launch's samples, or why the profiler stood down |
| `warning`, `error` | What was not; an error fails the run |
"""

from __future__ import annotations

from collections.abc import Sequence

from ..._base.stderr import printable
from .._notes import Note, values
from .._text import NO_PROCESS
from ._errors import KernelToolError, NoMatchError

_LISTED = 50


def no_match(notes: Sequence[Note], what: str = "", states: Sequence[str] = ()) -> NoMatchError:
    seen = sorted((row for rows in values(notes, "seen") for row in rows), key=lambda row: row[2])
    lines = [
        f"{printable(name)}: "
        + (f"{count} launches, from index {first} to {last}" if count > 1 else f"index {first}")
        for name, count, first, last in seen[:_LISTED]
    ]
    if len(seen) > _LISTED:
        lines.append(f"and {len(seen) - _LISTED} more")
    if seen:
        return NoMatchError("\n  ".join([f"no launch matched{what}. The kernels seen:", *lines]))
    if values(notes, "source") and not values(notes, "seen"):
        return NoMatchError(f"no launch matched{what} before the program was cut off")
    own = [f"{n['source']}: {n['problem'] or 'attached'}" for n in notes if "source" in n]
    reasons = states or own or [NO_PROCESS]
    return NoMatchError("\n  ".join([f"no launch matched{what}, and none was seen:", *reasons]))


def failure(
    notes: Sequence[Note], choices: Sequence[str], states: Sequence[str] = ()
) -> KernelToolError | None:
    """Return the error if the tool has not done its job, or None.

    Each of the `choices` must have matched. `states` say what became of each source.
    """
    if errors := values(notes, "error"):
        return KernelToolError("\n".join(dict.fromkeys(errors)))
    matched = set(values(notes, "matched"))
    if missing := [repr(name) for at, name in enumerate(choices) if at not in matched]:
        return no_match(notes, f" {' or '.join(missing)}", states)
    if not matched:
        return no_match(notes, states=states)
    if not values(notes, "done"):
        return KernelToolError("\n".join(values(notes, "warning")) or "no matching launch ended")
    return None
