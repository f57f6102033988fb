"""Naming a program on the command line, and starting it with a tool inside."""

import argparse
import os
import sys

from .. import tools
from .._core.errors import ArgumentValueError
from ._supervising import Program

USAGE = "(SCRIPT | -m MODULE | -- COMMAND) [ARGUMENT ...]"
_STARTUP = os.path.join(os.path.dirname(tools.__file__), "_startup")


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


def start(command: list[str], variable: str, folder: str) -> Program:
    path = os.pathsep.join(filter(None, [_STARTUP, os.environ.get("PYTHONPATH")]))
    return Program(command, {**os.environ, "PYTHONPATH": path, variable: folder})
