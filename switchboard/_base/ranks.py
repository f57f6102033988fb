"""The rank of a process in a distributed job."""

import os
import sys

_VARIABLES = ("RANK", "OMPI_COMM_WORLD_RANK", "PMI_RANK", "SLURM_PROCID", "NODE_RANK")
_in_group: str | None = None  # It is kept, since a program destroys its group before it ends.


def rank() -> str | None:
    """Return this process's rank in its process group, or else as its launcher has spelled it."""
    global _in_group
    world = getattr(sys.modules.get("torch.distributed.distributed_c10d"), "_world", None)
    if (group := getattr(world, "_default_pg", None)) is not None:
        _in_group = str(group.rank())
    return _in_group or next((os.environ[name] for name in _VARIABLES if name in os.environ), None)


def rank_number() -> int | None:
    text = rank() or ""
    return int(text) if text.isdecimal() and len(text) < 10 else None
