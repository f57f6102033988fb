"""A kernel tool in each process of a program that a command runs.

It is outside the package `kernels`, whose import brings NumPy, and has to wait for a runtime.
"""

from __future__ import annotations

from .._board.discovery import declarations
from .._run.late_attach import NOT_USED, LateAttach
from ._notes import read_settings, write_note

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .._run.late_attach import Wait
    from .kernels._tool import Tool

VARIABLE = "SWITCHBOARD_KERNELS"


def start(folder: str, wait: Wait = LateAttach) -> None:
    settings = read_settings(folder)
    tools: dict[str, Tool] = {}

    def note_problem(name: str, problem: str) -> None:
        write_note(folder, {"source": name, "problem": problem, "gap": f"{name}: {problem}"})

    def attach(name: str) -> None:
        from .kernels._commanded import open_tool

        if not tools:
            tools[folder] = open_tool(folder, **settings)
        if problem := tools[folder]._follow(name):
            raise problem

    for name, declaration in declarations(note_problem).items():
        if declaration.runtime:
            write_note(folder, {"source": name, "problem": NOT_USED, "waiting": True})
            wait(name, declaration, attach, note_problem)
