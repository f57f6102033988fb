"""The command `switchboard` starts here, and each subcommand has a module beside this one."""

import argparse
import io
import os
import sys
from collections.abc import Callable, Sequence

from .._base.errors import SwitchboardError
from .._base.stderr import reporting
from .._board.discovery import entries, own_entries
from .._run.supervisor import exit_like
from .._run.tool_classes import GROUP

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_COMMANDS = ["run", "snapshot", "report", "query", "convert", "replay", "list", "doctor", "config"]
_INTERRUPTED = -2  # as by SIGINT


class _Formatter(argparse.HelpFormatter):
    """This formatter is given its width, since finding one imports shutil and three compressors."""

    def __init__(self, prog: str) -> None:
        columns = os.get_terminal_size(1).columns if os.isatty(1) else 0
        super().__init__(prog, width=(columns or 80) - 2)


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> None:
        from importlib.metadata import version

        print(f"switchboard {version('callback-switchboard')}")
        parser.exit()


PARSER_OPTIONS: "dict[str, Any]" = {"allow_abbrev": False, "formatter_class": _Formatter}


def _tools(first: str) -> dict[str, str]:
    """Return the installed tools that need a command: the one that is named, or else all."""
    if first in _COMMANDS:
        return {}
    tools = own_entries(GROUP) if first in own_entries(GROUP) else entries(GROUP)
    return {first: tools[first]} if first in tools else tools


def _parser(first: str) -> argparse.ArgumentParser:
    """Declare only the command that is named, if one is, since the program is waiting to start."""
    parser = argparse.ArgumentParser(prog="switchboard", **PARSER_OPTIONS)
    parser.add_argument("--version", action=_Version, nargs=0, help="show the version, and exit")
    commands = parser.add_subparsers(required=True, metavar="COMMAND", prog="switchboard")
    tools = {name: entry for name, entry in _tools(first).items() if name not in _COMMANDS}
    for name, entry in tools.items():
        from ._run import ShortForm

        form = ShortForm(name, entry)
        form.declare(commands.add_parser(name, help=form.summary, **PARSER_OPTIONS))
    for name in [] if first in tools else [first] if first in _COMMANDS else _COMMANDS:
        module = __import__(f"{__name__}._{name}", fromlist=["run"])
        command = commands.add_parser(
            name, help=module.__doc__, description=module.__doc__, **PARSER_OPTIONS
        )
        module.declare(command)
        command.set_defaults(_run=module.run)
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    arguments = sys.argv[1:] if arguments is None else arguments
    options = _parser(arguments[0] if arguments else "").parse_args(arguments)
    return _status_of(lambda: options._run(options))


def _status_of(command: Callable[[], int]) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        status = command()
        if sys.stdout is not None:
            sys.stdout.flush()
    except SwitchboardError as error:
        with reporting() as stderr:
            print(f"switchboard: {error}", file=stderr)
        return 2
    except BrokenPipeError:  # as with `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except KeyboardInterrupt:
        return exit_like(_INTERRUPTED)
    return status
