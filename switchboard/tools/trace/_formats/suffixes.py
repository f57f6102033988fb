"""Which of the three formats a file's name asks for. The command needs this before it starts."""

from __future__ import annotations

import os

from .._errors import TraceError

_BY_SUFFIX = {".pftrace": "perfetto", ".parquet": "parquet"}


def format_of(path: str | os.PathLike[str]) -> str:
    return _BY_SUFFIX.get(os.path.splitext(path)[1].lower(), "chrome")


def require(package: str, purpose: str) -> None:
    from importlib.util import find_spec

    if find_spec(package) is None:
        raise TraceError(f"{purpose} needs {package}: pip install 'callback-switchboard[sql]'")


def check_output(path: str) -> None:
    """So that what cannot be written fails before the work is done."""
    if os.path.exists(path) and not os.path.isfile(path):
        raise TraceError(f"cannot write the trace to {path}: it is not a regular file")
    if format_of(path) == "parquet":
        require("pyarrow", "Parquet")
    probe = os.path.join(os.path.dirname(path), f".switchboard-{os.urandom(6).hex()}")
    try:
        os.mkdir(probe)
        os.rmdir(probe)
    except OSError as error:
        raise TraceError(f"cannot write the trace to {path}: {error.strerror}") from None
