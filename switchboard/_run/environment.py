"""Through these variables a run reaches every process of its program."""

from __future__ import annotations

import os
import sys

from . import native_programs
from .plan import VARIABLE, runs

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from .._board.declaration import Declaration

STARTUP = os.path.join(os.path.dirname(__file__), "startup")


class unchanged:
    """This block keeps the variables that a tool sets in the command from reaching the program."""

    def __enter__(self) -> None:
        self._before = dict(os.environ)

    def __exit__(self, *exception: object) -> None:
        for name in os.environ.keys() - self._before.keys():
            del os.environ[name]
        os.environ.update(self._before)


def _as_given() -> dict[str, str]:
    """Return this process's variables. In the C locale, Python has set LC_CTYPE for itself."""
    try:
        with open("/proc/self/environ", "rb") as file:
            given = [os.fsdecode(each).partition("=") for each in file.read().split(b"\0")]
    except OSError:
        return dict(os.environ)
    others = {name: value for name, value in os.environ.items() if name != "LC_CTYPE"}
    return others | {name: value for name, _, value in given if name == "LC_CTYPE"}


def _is_this_python(command: list[str]) -> bool:
    """Return whether the program is sure to start an agent, which prepares the sources itself."""
    first = "".join(command[1:2])
    return command[0] == sys.executable and (first == "-m" or not first.startswith("-"))


def for_program(command: list[str], folder: str, sources: Iterable[Declaration]) -> dict[str, str]:
    """Return the variables of the program: those given, ours, and those that the sources set."""
    if not _is_this_python(command):
        for declaration in sources:
            declaration.prepare()
    given = _as_given()
    path = [each for each in given.get("PYTHONPATH", "").split(os.pathsep) if each != STARTUP]
    ours = {
        "PYTHONPATH": os.pathsep.join([STARTUP, *path]) if any(path) else STARTUP,
        VARIABLE: "\n".join([*runs(), folder]),
    }
    return {**given, **ours, **native_programs.variables()}
