"""Which sources a recording wants, and what it says of them."""

from __future__ import annotations

from ...._base.errors import ArgumentValueError
from ...._board.discovery import declaration_of, declarations
from ..._notes import write_note
from .roles import roles_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .settings import Settings


class Sources:
    def __init__(self, folder: str, settings: Settings) -> None:
        self.folder = folder
        installed = self._installed = declarations(self.note_problem)
        defaults = {name: each for name, each in installed.items() if each.default}
        self.wanted = {
            name: installed.get(name) or declaration_of(name)
            for name in settings.sources or defaults
        }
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
        """Those that attach only once something else has started the recording."""
        self.details = [domain for name in settings.details for domain in self._domains_with(name)]
        self.ranges = [each.ranges for each in self.wanted.values() if each.ranges]
        # The program may attach a default source itself, so those events are always listened for.
        heard = (defaults | self.wanted).values()
        self.events = [event for each in heard for event in each.events]
        self.thread_names = [each.thread_names for each in heard if each.thread_names]

    def _domains_with(self, detail: str) -> list[str]:
        found = [each.details[detail] for each in self.wanted.values() if detail in each.details]
        if not found:
            able = [name for name, each in self._installed.items() if detail in each.details]
            raise ArgumentValueError(f"these sources record no {detail}: add {' or '.join(able)}")
        return found

    def note_roles(self) -> None:
        """For the process that makes the trace, which may have other sources installed."""
        known = self._installed.values()
        self.note(
            declared=list(self._installed),
            titles={domain: field for each in known for domain, field in each.titles.items()},
            roles=roles_of(known),
            failures=[domain for each in known for domain in each.failures],
        )

    def attach(self, name: str) -> None:
        from ...._board.board import default

        default().attach(name)
        self.note(source=name, problem=None)

    def note(self, **facts: object) -> None:
        write_note(self.folder, facts)

    def note_problem(self, source: str, problem: str) -> None:
        self.note(source=source, problem=problem, gap=f"{source}: {problem}")
