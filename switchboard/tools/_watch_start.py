"""The watcher in each Python of a program that `switchboard watch` runs.

It is outside the package `watch`, whose import brings NumPy, and has to wait for a framework.
"""

from __future__ import annotations

import os

from .._base import exiting
from .._board.discovery import declarations
from .._run.late_attach import NOT_USED, LateAttach
from ._notes import Note, read_settings, write_note

VARIABLE = "SWITCHBOARD_WATCH"


def _watch(folder: str, settings: Note) -> None:
    """A watcher's forked child inherits no watches, but a command follows the children too."""
    from .watch._commanded import CommandedWatcher

    def watcher() -> CommandedWatcher:
        return CommandedWatcher(settings, lambda note: write_note(folder, note))

    def after_fork_in_child() -> None:
        watchers[-1].stop_discovering()
        watchers.append(watcher())

    watchers = [watcher()]
    os.register_at_fork(after_in_child=after_fork_in_child)
    exiting.functions.append(lambda: watchers[-1].finish())


def start(folder: str) -> None:
    settings = read_settings(folder)
    attached: list[str] = []

    def note_problem(name: str, problem: str) -> None:
        write_note(folder, {"source": name, "problem": problem, "gap": f"{name}: {problem}"})

    def attach(name: str) -> None:
        if attached:
            note_problem(name, "another framework was loaded first, and only that is watched")
        else:
            attached.append(name)
            _watch(folder, settings)

    for name, declaration in declarations(note_problem).items():
        if declaration._models:
            write_note(folder, {"source": name, "problem": NOT_USED, "waiting": True})
            LateAttach(name, declaration, attach, note_problem)
