"""This module finds the rank of a process in a distributed job."""

from __future__ import annotations

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

_VARIABLES = ("RANK", "OMPI_COMM_WORLD_RANK", "PMI_RANK", "SLURM_PROCID", "NODE_RANK")
_in_group: str | None = None  # It is kept, since a program destroys its group before it ends.

finders: list[Callable[[], int | None]] = []
"""A source adds a function that gives the process's rank in its runtime's group, if it has one."""


def rank() -> str | None:
    """Return this process's rank in its process group, or else as its launcher has spelled it."""
    global _in_group
    for find in finders:
        if (found := find()) is not None:
            _in_group = str(found)
    return _in_group or next((os.environ[name] for name in _VARIABLES if name in os.environ), None)


def rank_number() -> int | None:
    text = rank() or ""
    return int(text) if text.isdecimal() and len(text) < 10 else None
