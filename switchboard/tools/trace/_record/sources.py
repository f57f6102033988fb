"""This module works out which sources and events a recording wants."""

from __future__ import annotations

from switchboard import ArgumentValueError, declarations

from ...._base.errors import UnknownSourceError
from ...._base.suggestions import with_suggestions
from .roles import roles_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from .settings import Settings


class Sources:
    def __init__(self, settings: Settings) -> None:
        self.problems: list[str] = []
        """These say why some of the installed sources cannot be used."""
        installed = declarations(lambda name, problem: self.problems.append(f"{name}: {problem}"))
        self._installed = installed
        for name in settings.sources:
            if name not in installed:
                own = [each for each in self.problems if each.startswith(f"{name}: ")]
                unknown = with_suggestions(f"unknown source {name!r}", name, list(installed))
                raise UnknownSourceError(own[0] if own else unknown)
        defaults = {name: each for name, each in installed.items() if each.default}
        self.wanted = dict(defaults) if settings.has_default_sources else {}
        self.wanted |= {name: installed[name] for name in settings.sources}
        self.required = set(settings.sources)
        if settings.range is not None and not any(
            self.wanted[name].ranges for name in self.required
        ):
            with_ranges = {name: each for name, each in defaults.items() if each.ranges}
            self.wanted |= with_ranges
            self.required |= {name for name, each in with_ranges.items() if not each.operators}
        self.passive = {
            name: self.wanted.pop(name)
            for name in list(self.wanted)
            if self.wanted[name].passive and name not in self.required
        }
        """These attach only once something else has started the recording."""
        self.details = [domain for name in settings.details for domain in self._domains_with(name)]
        self.ranges = [each.ranges for each in self.wanted.values() if each.ranges]
        # The program may attach a default source itself, so those events are always listened for.
        heard = (defaults | self.wanted).values()
        self.events = [event for each in heard for event in each.events]
        self.light_events = [e for each in heard for e in (each.ranges, each.collectives) if e]
        self.thread_names = [each.thread_names for each in heard if each.thread_names]

    def _domains_with(self, detail: str) -> list[str]:
        found = [each.details[detail] for each in self.wanted.values() if detail in each.details]
        if not found:
            able = [name for name, each in self._installed.items() if detail in each.details]
            raise ArgumentValueError(f"these sources record no {detail}: add {' or '.join(able)}")
        return found

    def roles(self) -> dict[str, Any]:
        """Return what `Roles` needs in the command, which may have other sources installed."""
        known = self._installed.values()
        return {
            "declared": list(self._installed),
            "titles": {domain: field for each in known for domain, field in each.titles.items()},
            "roles": roles_of(known),
            "failures": [domain for each in known for domain in each.failures],
        }
