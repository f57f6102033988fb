"""Summarize saved traces, or compare two."""

import argparse
import sys
from collections.abc import Iterable
from contextlib import AbstractContextManager
from pathlib import Path
from typing import BinaryIO

import rich.progress
from rich.console import Console
from rich.markup import escape

from .._core.errors import ArgumentValueError
from ..tools._text import printable
from ..tools.trace._reading import read_into
from ..tools.trace._summary import NO_LINE, Summary
from ._tables import print_diff, print_summary

_LONG = 20 << 20  # bytes


def declare(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("traces", type=Path, nargs="+", metavar="TRACE")
    parser.add_argument("--by", choices=["name", "line"], default="name")
    parser.add_argument("--format", choices=["table", "json", "csv"], default="table")
    parser.add_argument("--diff", action="store_true", help="compare the first with the second")


def _open(path: Path) -> AbstractContextManager[BinaryIO]:
    if not (sys.stderr.isatty() and path.stat().st_size > _LONG):
        return path.open("rb")
    name = escape(printable(path.name))
    return rich.progress.open(
        path, "rb", description=name, console=Console(stderr=True), transient=True
    )


def _summarize(paths: Iterable[Path], by: str) -> Summary:
    summary = Summary(by == "line")
    for path in paths:
        read_into(summary, path, _open)
    if {key.line for key in summary.rows} == {NO_LINE}:
        raise ArgumentValueError("this trace has no lines: record it with trace --stacks")
    return summary


def run(options: argparse.Namespace) -> int:
    if not options.diff:
        print_summary(_summarize(options.traces, options.by), options.format, sys.stdout)
    elif len(options.traces) == 2:
        before, after = (_summarize([path], options.by) for path in options.traces)
        print_diff(before, after, options.format, sys.stdout)
    else:
        raise ArgumentValueError(f"--diff takes two traces, not {len(options.traces)}")
    return 0
