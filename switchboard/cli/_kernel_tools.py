"""What `dump`, `replace` and `profile` share. The tools are imported late, as NumPy is slow to."""

import argparse
import tempfile
from collections.abc import Callable, Sequence
from typing import Any, TextIO

from .._base.errors import ArgumentValueError
from .._base.stderr import reporting
from .._board.declaration import Declaration
from .._board.discovery import declarations
from .._run.supervisor import exit_like
from ..tools._kernel_start import VARIABLE
from ..tools._notes import Note, gaps, read_notes, write_settings
from ..tools._text import printable
from ._programs import command_of, start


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


def _with_kernels() -> list[Declaration]:
    return [each for each in declarations().values() if each.runtime]


def run_with(
    name: str,
    options: argparse.Namespace,
    settings: dict[str, Any],
    conclude: Callable[[list[list[Note]], TextIO], None] = lambda by_process, stderr: None,
) -> int:
    """The program's status; or 1, if that is 0 and the tool did not do its job."""
    from ..tools.kernels import _commanded, _verdict

    command = command_of(options)
    settings |= {"kernel": options.kernel, "launch": options.launch, "nth": options.nth}
    choices = _commanded.TOOLS[name](**settings)._choices  # which also checks the settings
    with tempfile.TemporaryDirectory(prefix="switchboard-") as folder:
        write_settings(folder, {"name": name, "options": settings})
        status = start(command, VARIABLE, folder, _with_kernels).wait()
        by_process = [own for _, own in sorted(read_notes(folder).items())]
    notes = [note for own in by_process for note in own]
    failure = _verdict.failure(notes, choices)
    with reporting() as stderr:
        for text in filter(None, _verdict.values(notes, "done")):
            print(f"switchboard: {printable(text)}", file=stderr)
        conclude(by_process, stderr)
        for gap in gaps(notes):
            if gap not in str(failure):
                print(f"switchboard: not seen: {printable(gap)}", file=stderr)
        if isinstance(failure, LookupError):
            print(f"switchboard: {failure}", file=stderr)
        elif failure is not None:  # again, since the program's own output may have buried it
            print(f"switchboard: {str(failure).splitlines()[0].rstrip(':')}", file=stderr)
    return exit_like(status or int(failure is not None))
