"""The command `switchboard`."""

import argparse
import io
import os
import sys
from collections.abc import Sequence

from .._core.errors import SwitchboardError
from . import _doctor, _dump, _list, _profile, _replace, _replay, _report, _trace


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="switchboard", allow_abbrev=False)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, module in (
        ("trace", _trace),
        ("report", _report),
        ("list", _list),
        ("doctor", _doctor),
        ("dump", _dump),
        ("replay", _replay),
        ("replace", _replace),
        ("profile", _profile),
    ):
        command = commands.add_parser(
            name, help=module.__doc__, description=module.__doc__, allow_abbrev=False
        )
        module.declare(command)
        command.set_defaults(run=module.run)
    options = parser.parse_args(arguments)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        status: int = options.run(options)
        sys.stdout.flush()
    except SwitchboardError as error:
        print(f"switchboard: {error}", file=sys.stderr)
        return 2
    except BrokenPipeError:  # as with `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    return status
