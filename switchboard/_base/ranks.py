"""The rank of a process in a distributed job."""

import os

_VARIABLES = ("RANK", "OMPI_COMM_WORLD_RANK", "PMI_RANK", "SLURM_PROCID", "NODE_RANK")


def rank() -> str | None:
    """Return this process's rank as its launcher has spelled it, or None if it has none."""
    return next((os.environ[name] for name in _VARIABLES if name in os.environ), None)


def rank_number() -> int | None:
    text = rank() or ""
    return int(text) if text.isdecimal() and len(text) < 10 else None
