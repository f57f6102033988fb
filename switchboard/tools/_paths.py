"""An output path has placeholders, so that several processes or machines can share it."""

import os

from .._base.ranks import rank


def expand(template: str | os.PathLike[str], pid: int | None, keeps_rank: bool = False) -> str:
    """Fill in {rank}, {host} and {pid}, and make the path absolute. Other braces stay."""
    path = os.fspath(template).replace("{host}", os.uname().nodename.replace("/", "_"))
    if not keeps_rank:
        path = path.replace("{rank}", (rank() or "0").replace("/", "_"))
    if pid is not None:
        path = path.replace("{pid}", str(pid))
    return path if os.path.isabs(path) else os.path.join(os.getcwd(), path)
