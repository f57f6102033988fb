"""What a tool in each of a program's processes leaves for the command that runs the program."""

import json
import os
from contextlib import suppress
from pathlib import Path
from typing import Any

Note = dict[str, Any]


def write_note(folder: str, note: Note) -> None:
    """One write, so that it is whole if the process dies. A full disk must not stop the program."""
    with suppress(OSError), Path(folder, f"{os.getpid()}.notes").open("ab", buffering=0) as notes:
        notes.write(json.dumps(note).encode() + b"\n")


def read_notes(folder: str) -> dict[int, list[Note]]:
    """By process. A line that a full disk has cut off is left out."""
    return {
        int(path.stem): list(map(json.loads, path.read_bytes().split(b"\n")[:-1]))
        for path in Path(folder).glob("*.notes")
    }
