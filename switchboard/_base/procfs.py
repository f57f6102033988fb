"""This module reads processes from /proc. An id may be used again, so a start time goes with it."""

from __future__ import annotations

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence

PARENT, FLAGS, START, ENVIRONMENT_END = 1, 6, 19, 48  # among the fields after the name
_PYTHONS_VALUES = "-W", "-X", "--check-hash-based-pycs"  # its options that take the next word


def read(pid: int, name: str) -> bytes:
    """Return one of a process's files, or nothing if it has gone or is not ours to read."""
    try:
        with open(f"/proc/{pid}/{name}", "rb", buffering=0) as file:
            return file.read()
    except (FileNotFoundError, ProcessLookupError, PermissionError):
        return b""


def fields_of(pid: int, name: str = "stat") -> list[bytes]:
    """Return the fields of a process's status, or none if it has ended."""
    fields = read(pid, name).rpartition(b")")[2].split()
    return [] if fields[:1] in ([b"Z"], [b"X"]) else fields


def start_of(pid: int) -> int | None:
    # qemu-user makes up a process's own `stat`, but not that of its main thread.
    fields = fields_of(pid, f"task/{pid}/stat")
    return int(fields[START]) if fields else None


def lineage(pid: int) -> Iterator[tuple[int, int]]:
    """Yield the id and the start of the process, of its parent, and so on."""
    while fields := fields_of(pid):
        yield pid, int(fields[START])
        pid = int(fields[PARENT])


def command_of(pid: int) -> list[str]:
    return os.fsdecode(read(pid, "cmdline")).removesuffix("\0").split("\0")


def name_of(command: Sequence[str]) -> str:
    """Return the executable, with a Python's script or module. Arguments may hold secrets."""
    name = os.path.basename("".join(command[:1]).partition(" ")[0]) or "a program"
    words = iter(command[1:] if name.startswith("python") else ())
    for word in words:
        if word in _PYTHONS_VALUES:
            next(words, None)
        elif not word.startswith("-"):
            return f"{name} {word}"[:200]
        elif not word.startswith(("--", *_PYTHONS_VALUES)):
            option = word.lstrip("-bBdEiIOPqsSuvx")
            if option.startswith("m"):
                return f"{name} -m {option[1:] or next(words, '')}"[:200]
            if option.startswith("c") or word == "-":
                break
    return name
