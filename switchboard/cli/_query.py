"""Ask saved traces a question in SQL, of the view `events`."""

import argparse
import os
import sys
from pathlib import Path

from ..tools._tables import print_values
from ..tools.trace._analysis.summary import Summary
from ..tools.trace._formats.suffixes import require
from ..tools.trace._views.progress import progress_of
from ..tools.trace._views.summaries import print_gaps


def declare(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("sql", metavar="SQL", help="in DuckDB's dialect")
    parser.add_argument("traces", type=Path, nargs="+", metavar="TRACE", help="or a folder")
    parser.add_argument("--format", choices=["table", "json", "csv"], default="table")


def run(options: argparse.Namespace) -> int:
    for package in "duckdb", "pyarrow":
        require(package, "query")
    from ..tools.trace._analysis.query import query

    shows_bar = os.isatty(1) and options.format == "table"
    with (
        progress_of("traces") as progress,
        query(options.sql, options.traces, progress, shows_bar) as answer,
    ):
        print_values(answer.columns, answer.rows, options.format, sys.stdout)
    summary = Summary()
    for facts in answer.facts:
        summary.add_facts(facts)
    print_gaps(summary, sys.stderr)
    return 0
