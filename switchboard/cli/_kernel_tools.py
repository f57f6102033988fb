"""What `dump`, `replace` and `profile` share. The tools are imported late, as NumPy is slow to."""

import argparse
import json
import sys
import tempfile
from collections.abc import Callable, Sequence
from typing import Any

from .._core.errors import ArgumentValueError
from ..tools._notes import Note, read_notes
from ..tools._text import printable
from ._programs import command_of, start
from ._supervising import exit_like


def declare_matching(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--kernel", action="append", metavar="GLOB", help="a kernel's name, mangled or not")
    add("--launch", action="append", metavar="N,N-M", help="launch indices, as trace shows them")
    add("--nth", action="append", metavar="N,N-M", help="that kernel's launches; 1 is its first")


def declare_types(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--arg", action="append", default=[], metavar="N=TYPE", help="such as 0=f32[4096,4096]"
    )


def pairs(given: Sequence[str], example: str) -> dict[Any, str]:
    found: dict[Any, str] = {}
    for text in given:
        key, _, value = text.partition("=")
        if not key.strip() or not value:
            raise ArgumentValueError(f"{text!r} should look like {example}")
        if found.setdefault(key.strip(), value) != value:
            raise ArgumentValueError(f"{key.strip()!r} is given twice")
    return found


def run_with(
    name: str,
    options: argparse.Namespace,
    settings: dict[str, Any],
    conclude: Callable[[list[list[Note]]], None] = lambda by_process: None,
) -> int:
    """The program's status; or 1, if that is 0 and the tool did not do its job."""
    from ..tools.kernels import _commanded, _verdict

    command = command_of(options)
    settings |= {"kernel": options.kernel, "launch": options.launch, "nth": options.nth}
    choices = _commanded.TOOLS[name](**settings)._choices  # which also checks the settings
    with tempfile.TemporaryDirectory(prefix="switchboard-") as folder:
        order = json.dumps({"folder": folder, "name": name, "options": settings})
        status = start(command, _commanded.VARIABLE, order).wait()
        by_process = [own for _, own in sorted(read_notes(folder).items())]
    notes = [note for own in by_process for note in own]
    for text in filter(None, _verdict.values(notes, "done")):
        print(f"switchboard: {printable(text)}", file=sys.stderr)
    conclude(by_process)
    failure = _verdict.failure(notes, choices)
    if isinstance(failure, LookupError):
        print(f"switchboard: {failure}", file=sys.stderr)
    elif failure is not None:  # again, since the program's own output may have buried it
        print(f"switchboard: {str(failure).splitlines()[0].rstrip(':')}", file=sys.stderr)
    return exit_like(status or int(failure is not None))
