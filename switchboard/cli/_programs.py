"""Naming a program on the command line, and starting it with a tool inside."""

from __future__ import annotations

import argparse
import os
import sys

from .. import _run
from .._base.errors import ArgumentValueError
from .._run.supervisor import Program
from . import _native_programs

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable

    from .._board.declaration import Declaration

USAGE = "(SCRIPT | -m MODULE | -- COMMAND) [ARGUMENT ...]"
_STARTUP = os.path.join(os.path.dirname(_run.__file__), "startup")


def declare_program(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("-m", dest="module", nargs=argparse.REMAINDER, help="run a module, as python -m does")
    add("program", nargs=argparse.REMAINDER, help=argparse.SUPPRESS)


def command_of(options: argparse.Namespace) -> list[str]:
    program: list[str] = options.program
    if options.module:
        return [sys.executable, "-m", *options.module, *program]
    if program in ([], ["--"]):
        raise ArgumentValueError("give a script, -m and a module, or -- and a command")
    return program[1:] if program[0] == "--" else [sys.executable, *program]


def _starts_the_tool(command: list[str]) -> bool:
    """Whether it is sure to be this Python, with no flag such as -I. That prepares the sources."""
    first = "".join(command[1:2])
    return command[0] == sys.executable and (first == "-m" or not first.startswith("-"))


def _environment() -> dict[str, str]:
    """With LC_CTYPE as it was given: in the C locale, this Python has set that for itself."""
    try:
        with open("/proc/self/environ", "rb") as file:
            given = [os.fsdecode(each).partition("=") for each in file.read().split(b"\0")]
    except OSError:
        return dict(os.environ)
    others = {name: value for name, value in os.environ.items() if name != "LC_CTYPE"}
    return others | {name: value for name, _, value in given if name == "LC_CTYPE"}


def start(
    command: list[str],
    variable: str,
    folder: str,
    sources: Callable[[], Iterable[Declaration]] | None = None,
) -> Program:
    """A tool that also works in native programs says which sources it wants there."""
    path = os.pathsep.join(filter(None, [_STARTUP, os.environ.get("PYTHONPATH")]))
    ours = {"PYTHONPATH": path, variable: folder}
    if sources is not None:
        ours |= _native_programs.variables()
        if not _starts_the_tool(command):
            for declaration in sources():
                declaration.prepare()
    return Program(command, {**_environment(), **ours})
