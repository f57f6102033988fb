"""Say for each source whether it can attach here, and if not, what to do."""

import argparse

from .._base.errors import SourceError
from .._board.board import default
from .._board.discovery import declaration_of, source_names
from .._run import native_programs

_SHARING = {True: "shared with other tools", False: "one tool at a time", None: None}


def declare(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "sources", nargs="*", metavar="SOURCE", help="exit with 1 unless these attach"
    )


def run(options: argparse.Namespace) -> int:
    failures = 0
    for name in options.sources or source_names():
        try:
            declaration_of(name).check()
            source = default().attach(name)
            source.probe_runtime()
        except SourceError as error:
            failures += 1
            print(f"{name:8} cannot attach: {error}")
        else:
            status = source.status
            facts = status.version, status.library, _SHARING[status.shared]
            about = ", ".join(filter(None, facts))
            print(f"{name:8} ok{about and ': '}{about}")
    if not options.sources:
        cause = native_programs.problem()
        print("native programs:", f"cannot be reached: {cause}" if cause else "ok")
    return int(bool(failures and options.sources))
