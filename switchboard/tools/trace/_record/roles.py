"""A role says what a source has declared its events to be."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Any

    from switchboard import Declaration

_OF_DEVICE = {name: name for name in ("completed", "alloc", "free")}
_OF_DEVICE |= dict.fromkeys(["launch", "copy", "fill"], "launch")
_OF_DETAIL = {"shapes": "shapes", "modules": "module", "memory": "memory"}


def roles_of(declarations: Iterable[Declaration]) -> dict[str, str]:
    """Return the role of each domain."""
    return {
        selector.partition(":")[0]: role
        for each in declarations
        for role, selector in (
            *(("background", events) for events in each.events if each.passive),
            ("range", each.ranges),
            ("operator", each.operators),
            ("collective", each.collectives),
            ("thread name", each.thread_names),
            *((role, each.details.get(detail)) for detail, role in _OF_DETAIL.items()),
        )
        if selector
    }


class Roles:
    def __init__(self, notes: Iterable[dict[str, Any]]) -> None:
        self.titles = {"device": "kernel"}
        """By domain, this has the field that names an event better than its callback does."""
        self.domains: dict[str, str] = {}
        self._failures = {"device"}
        self._declared: set[str] = set()
        for note in notes:
            self.titles |= note.get("titles", {})
            self.domains |= note.get("roles", {})
            self._failures.update(note.get("failures", ()))
            self._declared.update(note.get("declared", ()))

    def of(self, domain: str, callback: str) -> str:
        if domain == "device.graph":  # The decoder takes its nodes along with the finished work.
            return "completed"
        role = _OF_DEVICE.get(callback) if domain == "device" else self.domains.get(domain)
        return role or "plain"

    def has_status(self, domain: str) -> bool:
        """Return whether its results say if a call failed, as is assumed of an unknown source."""
        return domain in self._failures or domain.partition(".")[0] not in self._declared
