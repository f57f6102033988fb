"""A note is a dict that a tool sends from one of the program's processes to the command."""

from collections.abc import Sequence
from typing import Any

Note = dict[str, Any]


def values(notes: Sequence[Note], key: str) -> list[Any]:
    """Return the value of `key` in each note that has it."""
    return [note[key] for note in notes if key in note]
