"""Write a saved trace in another format."""

import argparse
import os
from pathlib import Path

from ..tools._outputs import is_free
from ..tools.trace._errors import TraceError
from ..tools.trace._formats.reader import load
from ..tools.trace._formats.suffixes import check_output
from ..tools.trace._formats.writer import write
from ..tools.trace._views.progress import progress_of


def declare(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("trace", type=Path, metavar="TRACE")
    parser.add_argument("output", metavar="OUTPUT", help=".pftrace, .parquet, or else JSON")


def _is_another_of_its_kind(output: Path, trace: Path) -> bool:
    return output.suffix == trace.suffix and not (trace.exists() and output.samefile(trace))


def run(options: argparse.Namespace) -> int:
    output = os.path.abspath(options.output)
    check_output(output)
    if not is_free(output) and _is_another_of_its_kind(Path(output), options.trace):
        raise TraceError(
            f"{options.output} is another trace of the same format, and would be lost. "
            "Remove it first, or check that a pattern has not matched two files"
        )
    with progress_of(options.trace.name) as progress, load(options.trace, progress) as trace:
        write(trace, [output])
    return 0
