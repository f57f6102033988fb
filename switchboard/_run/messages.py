"""A run's processes and its command leave these records in its folder.

Each process appends to a file of its own, so what it has written survives its death. Nothing else
opens those files. The records are in `marshal`'s form, which needs no import in the program.
"""

from __future__ import annotations

import marshal
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any, dataclass_transform
else:

    def dataclass_transform():
        return lambda kind: kind


_FORM = 2  # which every version of Python reads


@dataclass_transform()
class Record:
    """A record is plain values, named by its slots, since attrs may not load in the program."""

    __slots__: tuple[str, ...] = ()

    def __init__(self, *values: object) -> None:
        for name, value in zip(self.__slots__, values, strict=True):
            setattr(self, name, value)

    def as_tuple(self) -> tuple[Any, ...]:
        return tuple(getattr(self, name) for name in self.__slots__)


# ruff: noqa: RUF023 (the order of a record's slots is that of its fields)


class Message(Record):
    __slots__ = ()


class Started(Message):
    """The run has reached a process, or the new program that a process has turned into."""

    __slots__ = ("start", "name")
    start: int | None  # as `procfs.start_of` gives it
    name: str


class Withdrawn(Message):
    """The process is a nested command, and so no part of the program."""

    __slots__ = ()


class Ranked(Message):
    __slots__ = ("rank",)
    rank: int | None


class SourceState(Message):
    __slots__ = ("source", "problem")
    source: str
    problem: str | None


class Gap(Message):
    __slots__ = ("tool", "text")
    tool: int | None  # None if it is every tool's
    text: str


class ToolStarted(Message):
    __slots__ = ("tool",)
    tool: int


class ToolSent(Message):
    __slots__ = ("tool", "pickled")
    tool: int
    pickled: bytes


class ToolFinished(Message):
    __slots__ = ("tool", "pickled", "time_ns")
    tool: int
    pickled: bytes
    time_ns: int


class ToolFailed(Message):
    __slots__ = ("tool", "text")
    tool: int
    text: str


# The command writes the rest, of what it sees from outside.


class Launched(Message):
    __slots__ = ("pid", "start")
    pid: int
    start: int | None


class Exited(Message):
    """The program's first process has ended."""

    __slots__ = ("status",)
    status: int


class Ended(Message):
    __slots__ = ("pid", "last_seen_ns")
    pid: int
    last_seen_ns: int


class Unreached(Message):
    """No tool could start in a process. `sources` are those whose runtimes it has loaded."""

    __slots__ = ("pid", "name", "cause", "sources")
    pid: int
    name: str
    cause: str
    sources: list[str]


class Outlived(Message):
    __slots__ = ("pid", "name")
    pid: int
    name: str


_KINDS = {kind.__name__: kind for kind in Message.__subclasses__()}
COMMAND = 0
"""This stands for the command where a process's id would."""


def encode(value: Any) -> bytes:
    return marshal.dumps(value, _FORM)


def _fits(path: str, size: int) -> bool:
    """Return whether the write is safe. One past the size limit would kill a native program."""
    if sys.modules.get("__main__") is not None and not sys.flags.isolated:
        return True
    import resource

    limit, _ = resource.getrlimit(resource.RLIMIT_FSIZE)
    return limit < 0 or size + (os.path.getsize(path) if os.path.exists(path) else 0) <= limit


def send(folder: str, message: Message, pid: int | None = None) -> None:
    """Append the message in one write. A full disk or a run that has ended stops nothing."""
    path = os.path.join(folder, f"{os.getpid() if pid is None else pid}.messages")
    data = encode((type(message).__name__, *message.as_tuple()))
    try:
        if _fits(path, len(data)):
            with open(path, "ab", buffering=0) as file:
                file.write(data)
    except OSError as error:
        if error.errno is None:  # It is a signal handler's TimeoutError, and so the program's.
            raise


def has_written(folder: str, pid: int) -> bool:
    return any(os.path.exists(f"{folder}/{pid}.{kind}") for kind in ("messages", "problem"))


class MessageReader:
    """A reader gives each message of a folder once, while more are still being written."""

    def __init__(self, folder: str) -> None:
        self._folder = folder
        self._offsets: dict[str, int] = {}

    def new_messages(self) -> Iterator[tuple[int, Message]]:
        """Yield the messages since the last call, each with the id of its process."""
        for name in os.listdir(self._folder):
            pid, _, kind = name.partition(".")
            path = os.path.join(self._folder, name)
            if kind == "messages" and os.path.getsize(path) > self._offsets.get(name, 0):
                yield from ((int(pid), message) for message in self._read(name, path))
            elif kind in ("problem", "absent") and name not in self._offsets:
                # C, and a Python that cannot import switchboard, leave plain text.
                with open(path, errors="replace") as file:
                    program, _, cause = file.read().partition(": ")
                if cause:
                    self._offsets[name] = 0
                    if kind == "problem":
                        yield int(pid), Gap(None, f"{program}: {cause}")
                    else:
                        yield COMMAND, Unreached(int(pid), program, cause, [])

    def _read(self, name: str, path: str) -> Iterator[Message]:
        with open(path, "rb") as file:
            file.seek(self._offsets.get(name, 0))
            while True:
                try:
                    kind, *values = marshal.load(file)
                    message = _KINDS[kind](*values)
                except (EOFError, ValueError, TypeError, KeyError, MemoryError):
                    return  # at the end, or at a message that is not whole yet
                self._offsets[name] = file.tell()
                yield message
