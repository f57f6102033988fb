"""The command `switchboard`."""

import argparse
import io
import os
import sys
from collections.abc import Callable, Sequence

from .._base.errors import SwitchboardError
from .._base.stderr import reporting
from .._run.supervisor import exit_like

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_COMMANDS = ["trace", "snapshot", "report", "query", "convert", "list", "doctor"]
_COMMANDS += ["watch", "dump", "replay", "replace", "profile", "config"]
_INTERRUPTED = -2  # as by SIGINT


class _Formatter(argparse.HelpFormatter):
    """Without a width, declaring an argument imports shutil and three compressors to find one."""

    def __init__(self, prog: str) -> None:
        columns = os.get_terminal_size(1).columns if os.isatty(1) else 0
        super().__init__(prog, width=(columns or 80) - 2)


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> None:
        from importlib.metadata import version

        print(f"switchboard {version('callback-switchboard')}")
        parser.exit()


def _parser(first: str) -> argparse.ArgumentParser:
    """With only the command that is named, if one is, since the program is waiting to start."""
    options: dict[str, Any] = {"allow_abbrev": False, "formatter_class": _Formatter}
    parser = argparse.ArgumentParser(prog="switchboard", **options)
    parser.add_argument("--version", action=_Version, nargs=0, help="show the version, and exit")
    commands = parser.add_subparsers(required=True, metavar="COMMAND", prog="switchboard")
    for name in [first] if first in _COMMANDS else _COMMANDS:
        module = __import__(f"{__name__}._{name}", fromlist=["run"])
        command = commands.add_parser(
            name, help=module.__doc__, description=module.__doc__, **options
        )
        module.declare(command)
        command.set_defaults(run=module.run)
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    arguments = sys.argv[1:] if arguments is None else arguments
    options = _parser(arguments[0] if arguments else "").parse_args(arguments)
    return _status_of(lambda: options.run(options))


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
