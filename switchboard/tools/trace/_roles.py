"""What the sources have declared their events to be."""

from collections.abc import Iterable

from .._notes import Note


class Roles:
    def __init__(self, notes: Iterable[Note]) -> None:
        self.titles = {"device": "kernel"}
        """By domain, the field that names an event better than its callback does."""
        self.contexts: set[str] = set()
        """The domains of ranges and operators, which say where a thread without frames is."""
        self._failures = {"device"}
        self._declared: set[str] = set()
        for note in notes:
            self.titles |= note.get("titles", {})
            self.contexts.update(note.get("contexts", ()))
            self._failures.update(note.get("failures", ()))
            self._declared.update(note.get("declared", ()))

    def has_status(self, domain: str) -> bool:
        """Whether its results say if a call failed. That is assumed of a source that is silent."""
        return domain in self._failures or domain.partition(".")[0] not in self._declared
