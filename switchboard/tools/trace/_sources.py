"""Which sources a recording wants, and what it says of them."""

from __future__ import annotations

from ..._discovery import declaration_of
from .._late_attach import installed_declarations
from .._notes import write_note

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ._settings import Settings


class Sources:
    def __init__(self, folder: str, settings: Settings) -> None:
        self.folder = folder
        installed = installed_declarations(self.note_problem)
        defaults = {name: each for name, each in installed.items() if each.default}
        self.required = {*settings.sources, *["nvtx"] * (settings.range is not None)}
        names = [*(settings.sources or defaults), *self.required]
        self.wanted = {name: installed.get(name) or declaration_of(name) for name in names}
        # The program may attach a default source itself, so those events are always listened for.
        self.events = [event for each in (defaults | self.wanted).values() for event in each.events]

    def attach(self, name: str) -> None:
        from ..._board import default

        default().attach(name)
        self.note(source=name, problem=None)

    def note(self, **facts: object) -> None:
        write_note(self.folder, facts)

    def note_problem(self, source: str, problem: str) -> None:
        self.note(source=source, problem=problem, gap=f"{source}: {problem}")
