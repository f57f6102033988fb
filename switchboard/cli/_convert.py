"""Write a saved trace in another format."""

import argparse
import os
from pathlib import Path

from ..tools.trace._formats.reader import load
from ..tools.trace._formats.suffixes import check_output
from ..tools.trace._formats.writer import write
from ..tools.trace._views.progress import progress_of


def declare(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("trace", type=Path, metavar="TRACE")
    parser.add_argument("output", metavar="OUTPUT", help=".pftrace, .parquet, or else JSON")


def run(options: argparse.Namespace) -> int:
    output = os.path.abspath(options.output)
    check_output(output)
    with progress_of(options.trace.name) as progress, load(options.trace, progress) as trace:
        write(trace, [output])
    return 0
