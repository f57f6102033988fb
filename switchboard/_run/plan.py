"""A plan says what a run is to do. The command writes it, and each process reads it."""

from __future__ import annotations

import marshal
import os
from stat import S_ISDIR

from .._base.errors import StateError
from .messages import Record, encode

VARIABLE = "SWITCHBOARD_RUNS"
"""It lists the folders of the runs that a process belongs to, a line each."""
ZONES = "@zones"
"""By this name switchboard.hpp announces its first zone, as a runtime does its start."""
_VERSION = 1

# ruff: noqa: RUF023 (the order of a record's slots is that of its fields)


class PlannedTool(Record):
    __slots__ = ("name", "entry", "sources", "starts_with_board", "conflicts", "pickled_options")
    name: str
    entry: str  # `module:class`, or a file's path
    sources: list[str]
    starts_with_board: bool
    conflicts: dict[str, str]
    pickled_options: bytes

    @property
    def hears_any_program(self) -> bool:
        """Return whether it also starts in a process that uses no runtime."""
        return self.starts_with_board or not self.sources


class Plan(Record):
    __slots__ = ("pid", "command", "tools")
    pid: int  # of the process that makes the run
    command: list[str]  # empty for a block of the running program
    tools: list[PlannedTool]


def runs() -> list[str]:
    """Return the folders of the runs that this process belongs to, and that have not ended."""
    return [
        folder
        for folder in dict.fromkeys(os.environ.get(VARIABLE, "").split("\n"))
        if _is_own_folder(folder)
    ]


def _is_own_folder(path: str) -> bool:
    """Ask only once, since the command removes the folder whenever its run ends."""
    try:
        found = os.stat(path)
    except OSError:
        return False
    return S_ISDIR(found.st_mode) and found.st_uid == os.geteuid()


def folder_of_tool(folder: str, number: int) -> str:
    return os.path.join(folder, str(number))


def write_plan(folder: str, plan: Plan) -> None:
    with open(os.path.join(folder, "plan"), "wb") as file:
        tools = [tool.as_tuple() for tool in plan.tools]
        file.write(encode((_VERSION, plan.pid, plan.command, tools)))
    # An empty file for each source tells C whether a runtime is worth starting Python for.
    wanted = {source for tool in plan.tools for source in tool.sources}
    if any(tool.hears_any_program for tool in plan.tools):
        wanted.add(ZONES)
    for source in wanted:
        with open(os.path.join(folder, f"wants-{source}"), "wb"):
            pass


def read_plan(folder: str) -> Plan:
    try:
        with open(os.path.join(folder, "plan"), "rb") as file:
            version, pid, command, tools = marshal.load(file)
        if version == _VERSION:
            return Plan(pid, command, [PlannedTool(*tool) for tool in tools])
    except OSError as error:
        raise StateError(f"cannot read a recording in {folder}: {error.strerror}") from None
    except (EOFError, ValueError, TypeError):
        pass
    cause = "is damaged, or another version of switchboard made it"
    raise StateError(f"the recording in {folder} {cause}")
