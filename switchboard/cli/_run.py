"""Run a program with any number of tools inside it."""

from __future__ import annotations

import argparse
import os
import sys

from .._base.errors import ArgumentValueError
from .._run import environment, tool_classes
from .._run.runner import ChosenTool, run_program
from . import PARSER_OPTIONS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .._run.api import Tool

_PROGRAM = "(SCRIPT | -m MODULE | -- COMMAND) [ARGUMENT ...]"


def declare(parser: argparse.ArgumentParser) -> None:
    parser.usage = f"switchboard run --tool 'TOOL [OPTION ...]' [--tool ...] {_PROGRAM}"
    parser.usage += "\n       switchboard run --tool 'TOOL [OPTION ...]' [--tool ...] --from TRACE"
    parser.add_argument(
        "--tool",
        action="append",
        default=[],
        metavar="'TOOL [OPTION ...]'",
        help="an installed tool's name, a Python file or a C library, with its options",
    )
    parser.add_argument(
        "--from", dest="saved", metavar="TRACE", help="replay a saved trace, in place of a program"
    )
    _declare_program(parser)


def run(options: argparse.Namespace) -> int:
    if not options.tool:
        raise ArgumentValueError(
            "give a tool with --tool: `switchboard list` shows those installed"
        )
    if options.saved is None:
        return run_program(_command_of(options), list(map(_choose, options.tool)))
    if options.program or options.module:
        raise ArgumentValueError("give a program or --from and a trace, not both")
    from .._replay.runner import run_trace

    return run_trace(options.saved, list(map(_choose, options.tool)))


def _declare_program(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("-m", dest="module", nargs=argparse.REMAINDER, help="run a module, as python -m does")
    add("program", nargs=argparse.REMAINDER, help=argparse.SUPPRESS)


def _command_of(options: argparse.Namespace) -> list[str]:
    program: list[str] = options.program
    if options.module:
        return [sys.executable, "-m", *options.module, *program]
    if program in ([], ["--"]):
        raise ArgumentValueError("give a script, -m and a module, or -- and a command")
    return program[1:] if program[0] == "--" else [sys.executable, *program]


def _load(name: str, entry: str) -> type[Tool] | str:
    """Return a tool's class, or else what went wrong."""
    try:
        with environment.unchanged():
            return tool_classes.load(entry)
    except (Exception, SystemExit) as error:
        return f"the tool {name} failed to import: {tool_classes.describe_failure(error)}"


def _add_options(
    name: str, tool: type[Tool] | str, parser: argparse.ArgumentParser
) -> type[Tool] | str:
    """Declare a tool's options on `parser`. Return the tool, or else what went wrong."""
    try:
        if not isinstance(tool, str):
            tool.add_options(parser)
    except (Exception, SystemExit) as error:
        return (
            f"the tool {name} failed to declare its options: {tool_classes.describe_failure(error)}"
        )
    return tool


def summary_of(tool: type[Tool] | str) -> str:
    return tool if isinstance(tool, str) else (tool.__doc__ or "").strip().partition("\n")[0]


def installed_tools() -> dict[str, str]:
    """Return the summary of each installed tool, by its name."""
    return {name: summary_of(_load(name, e)) for name, e in tool_classes.installed().items()}


def _choose(text: str) -> ChosenTool:
    import shlex

    try:
        word, *words = [text] if os.path.isfile(text) else shlex.split(text) or [""]
    except ValueError as error:
        raise ArgumentValueError(f"cannot read --tool {text!r}: {str(error).lower()}") from None
    name, entry = tool_classes.find(word)
    tool = _load(name, entry)
    parser = argparse.ArgumentParser(prog=name, description=summary_of(tool), **PARSER_OPTIONS)
    if isinstance(tool := _add_options(name, tool, parser), str):
        return ChosenTool(name, entry, tool, {})
    if parser.get_default("words") is None:
        return ChosenTool(name, entry, tool, vars(parser.parse_args(words)))
    options, rest = parser.parse_known_args(words)
    return ChosenTool(name, entry, tool, {**vars(options), "words": rest})


class ShortForm:
    """Each installed tool gets a command of its own: `switchboard NAME [options] PROGRAM`."""

    def __init__(self, name: str, entry: str) -> None:
        self._name, self._entry, self._tool = name, entry, _load(name, entry)
        self.summary = summary_of(self._tool).replace("%", "%%")

    def declare(self, parser: argparse.ArgumentParser) -> None:
        self._parser, parser.description = parser, summary_of(self._tool)
        self._tool = _add_options(self._name, self._tool, parser)
        parser.set_defaults(_run=self.run)
        assignments = "" if parser.get_default("words") is None else "NAME=VALUE ... "
        parser.usage = f"switchboard {self._name} {assignments}[options] {_PROGRAM}"
        _declare_program(parser)

    def run(self, options: argparse.Namespace) -> int:
        """Run the program with this tool, which may take words such as NAME=VALUE before it."""
        while hasattr(options, "words") and not options.module and options.program:
            first, *rest = options.program
            if "=" not in first or first.startswith("-") or os.path.exists(first):
                break
            options.words = [*options.words, first]
            self._parser.parse_args(rest, options)
        ours = "module", "program", "version", "_run"
        own = {name: value for name, value in vars(options).items() if name not in ours}
        return run_program(
            _command_of(options), [ChosenTool(self._name, self._entry, self._tool, own)]
        )
