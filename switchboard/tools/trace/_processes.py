"""Processes, as /proc shows them. An id may be used again, so a start time goes with it."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

_PARENT, _START = 1, 19  # among the fields after the name


def _fields(pid: int) -> list[bytes]:
    """None of a process that has ended."""
    try:
        with open(f"/proc/{pid}/stat", "rb") as file:
            fields = file.read().rpartition(b")")[2].split()
    except (FileNotFoundError, ProcessLookupError, PermissionError):
        return []
    return [] if fields[:1] in ([b"Z"], [b"X"]) else fields


def start_of(pid: int) -> int | None:
    fields = _fields(pid)
    return int(fields[_START]) if fields else None


def ids_of(*pids: int) -> dict[int, int | None]:
    """For a note."""
    return {pid: start_of(pid) for pid in pids}


def lineage(pid: int) -> Iterator[tuple[int, int]]:
    """The id and start of the process, of its parent, and so on."""
    while fields := _fields(pid):
        yield pid, int(fields[_START])
        pid = int(fields[_PARENT])
