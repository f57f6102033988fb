"""A kernel tool that a command has asked for, in a process whose program has loaded a runtime."""

import os
from contextlib import suppress
from typing import Any

from ..._base import exiting
from .._notes import Note, write_note
from ._dumping import dump
from ._profiling import profile
from ._replacing import replace
from ._tool import Tool

TOOLS: dict[str, type[Tool]] = {"dump": dump, "profile": profile, "replace": replace}


def open_tool(folder: str, name: str, options: dict[str, Any]) -> Tool:
    """It follows no source yet."""

    def pass_on(note: Note) -> None:
        write_note(folder, note)
        if text := note.get("warning") or note.get("error"):
            with suppress(OSError):  # the program may have closed it
                os.write(2, f"switchboard: {text}\n".encode(errors="backslashreplace"))

    tool = TOOLS[name](**options)
    tool._pass_on, tool._sources = pass_on, ()
    tool.__enter__()
    exiting.functions.append(tool._close)
    return tool
