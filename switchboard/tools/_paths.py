"""Output paths, which several processes or machines can share."""

import os
import socket
from pathlib import Path

_RANK_VARIABLES = ("RANK", "OMPI_COMM_WORLD_RANK", "PMI_RANK", "SLURM_PROCID", "NODE_RANK")


def expand(template: str | os.PathLike[str], pid: int) -> Path:
    """Fill in {rank}, {host} and {pid}. Other braces stay as they are."""
    rank = next((os.environ[name] for name in _RANK_VARIABLES if name in os.environ), "0")
    path = os.fspath(template)
    for name, value in (("rank", rank), ("host", socket.gethostname()), ("pid", str(pid))):
        path = path.replace(f"{{{name}}}", value.replace("/", "_"))
    return Path(path).absolute()
