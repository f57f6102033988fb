"""A trace describes the callbacks that it has events of, so that they can be emitted again."""

import json
from collections.abc import Sequence
from typing import Any, NamedTuple

COUNTERS = "counters"
"""In this domain each callback is a counter."""

OWN_ARGUMENTS = {
    *("result", "error", "failed", "unfinished", "stack", "line", "range", "module", "shapes"),
    *("operator", "allocated", "callback", "task id", "at enter", "emitted at", "emitted by"),
    *("inputs", "inputs after"),
}
"""These arguments are the tracer's own."""

_MAX_TEXT = 4 << 20  # characters, which keeps the list within what a JSON reader takes


def argument_names(fields: Sequence[str]) -> list[str]:
    """Return the names that a payload's fields have among an event's arguments.

    One that is the tracer's own gets as many underscores after it as make it free.
    """
    names, taken = [], OWN_ARGUMENTS.union(fields)
    for name in fields:
        if name in OWN_ARGUMENTS:
            while name in taken:
                name += "_"
            taken.add(name)
        names.append(name)
    return names


class StoredCallback(NamedTuple):
    domain: str
    name: str
    id: int
    layout: str
    """This is JSON, which is `null` if it has none."""
    role: str
    queued: bool
    objects: bool
    """It was emitted from Python."""
    abridged: bool
    """Some payload or result was not kept as it was."""


class Catalogue:
    """This holds a trace's callbacks, each with the processes that have it under that id."""

    def __init__(self) -> None:
        self.callbacks: dict[StoredCallback, list[int]] = {}
        self.recorded: list[str] = []
        """These selectors, as for `--events`, were listened to."""
        self.partial = False
        """Only a stretch of the run was recorded."""

    def as_json(self) -> dict[str, Any]:
        layouts: dict[str, int] = {}
        listed, size = [], 0
        for callback, pids in self.callbacks.items():
            size += 0 if callback.layout in layouts else len(callback.layout)
            entry = callback._asdict() | {"pids": pids}
            entry["layout"] = layouts.get(callback.layout, len(layouts))
            size += len(json.dumps(entry))
            if size > _MAX_TEXT:
                break
            layouts.setdefault(callback.layout, len(layouts))
            listed.append({key: value for key, value in entry.items() if value is not False})
        described = {"layouts": list(map(json.loads, layouts)), "callbacks": listed}
        return {"recorded": self.recorded, "partial": self.partial, **described}

    @classmethod
    def from_json(cls, given: Any) -> "Catalogue":
        """Read what `as_json` gave. Anything else raises LookupError, TypeError or ValueError."""
        catalogue = cls()
        catalogue.recorded = list(map(str, given["recorded"]))
        catalogue.partial = given["partial"] is True
        layouts = list(map(json.dumps, given["layouts"]))
        for each in given["callbacks"]:
            names = str(each["domain"]), str(each["name"])
            flags = ("queued" in each, "objects" in each, "abridged" in each)
            layout, role = layouts[each["layout"]], str(each["role"])
            callback = StoredCallback(*names, int(each["id"]), layout, role, *flags)
            catalogue.callbacks[callback] = list(map(int, each["pids"]))
        return catalogue
