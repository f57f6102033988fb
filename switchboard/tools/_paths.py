"""Output paths, which several processes or machines can share."""

import os

_RANK_VARIABLES = ("RANK", "OMPI_COMM_WORLD_RANK", "PMI_RANK", "SLURM_PROCID", "NODE_RANK")


def rank() -> str | None:
    return next((os.environ[name] for name in _RANK_VARIABLES if name in os.environ), None)


def expand(template: str | os.PathLike[str], pid: int, keeps_rank: bool = False) -> str:
    """Fill in {rank}, {host} and {pid}, and make it absolute. Other braces stay as they are."""
    path = os.fspath(template)
    for name, value in (("rank", rank() or "0"), ("host", os.uname().nodename), ("pid", str(pid))):
        if not (keeps_rank and name == "rank"):
            path = path.replace(f"{{{name}}}", value.replace("/", "_"))
    return path if os.path.isabs(path) else os.path.join(os.getcwd(), path)
