"""A kernel tool in each Python of a program that a command runs."""

import atexit
import sys
from typing import Any

from .._notes import Note, write_note
from ._dumping import dump
from ._profiling import profile
from ._replacing import replace
from ._tool import Tool

VARIABLE = "SWITCHBOARD_KERNELS"
TOOLS: dict[str, type[Tool]] = {"dump": dump, "profile": profile, "replace": replace}


def start(folder: str, name: str, options: dict[str, Any]) -> None:
    def pass_on(note: Note) -> None:
        write_note(folder, note)
        if text := note.get("warning") or note.get("error"):
            print(f"switchboard: {text}", file=sys.stderr, flush=True)

    tool = TOOLS[name](**options)
    tool._pass_on = pass_on
    tool.__enter__()
    atexit.register(tool._close)
