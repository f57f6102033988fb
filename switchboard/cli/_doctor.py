"""Say for each source whether it can attach here, and if not, what to do."""

import argparse

from .._board import default
from .._core.errors import SourceError
from .._discovery import source_names


def declare(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("sources", nargs="*", metavar="SOURCE", help="these must attach")


def run(options: argparse.Namespace) -> int:
    failures = 0
    for name in options.sources or source_names():
        try:
            source = default().attach(name)
        except SourceError as error:
            failures += 1
            print(f"{name:8} cannot attach: {error}")
        else:
            source.probe_runtime()
            status = source.status
            print(f"{name:8} ok: {', '.join(filter(None, [status.version, status.library]))}")
    return int(bool(failures and options.sources))
