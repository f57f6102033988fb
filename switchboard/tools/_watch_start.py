"""The watcher in each Python of a program that `switchboard watch` runs.

It is outside the package `watch`, whose import brings NumPy, and has to wait for a framework.
"""

from __future__ import annotations

from .._discovery import declarations
from ._late_attach import NOT_USED, LateAttach
from ._notes import read_settings, write_note

VARIABLE = "SWITCHBOARD_WATCH"


def start(folder: str) -> None:
    settings = read_settings(folder)
    attached: list[str] = []

    def note_problem(name: str, problem: str) -> None:
        write_note(folder, {"source": name, "problem": problem, "gap": f"{name}: {problem}"})

    def attach(name: str) -> None:
        from .watch import _commanded

        if attached:
            note_problem(name, "another framework was loaded first, and only that is watched")
        else:
            attached.append(name)
            _commanded.start(folder, settings)

    for name, declaration in declarations(note_problem).items():
        if declaration._models:
            write_note(folder, {"source": name, "problem": NOT_USED, "waiting": True})
            LateAttach(name, declaration, attach, note_problem)
