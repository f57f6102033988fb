"""Summarize saved traces, or compare two."""

import argparse
import re
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path

from .._base.errors import ArgumentValueError
from .._base.stderr import reporting, say
from ..tools._lines import is_in_packages
from ..tools.trace._analysis.change import compare
from ..tools.trace._analysis.summary import Summary
from ..tools.trace._formats.reader import add_to, files_in
from ..tools.trace._job.dumps import is_dump
from ..tools.trace._record.settings import check_packages
from ..tools.trace._views.change import headline
from ..tools.trace._views.progress import progress_of
from ..tools.trace._views.summaries import (
    SORTS,
    print_diff,
    print_folded,
    print_gaps,
    print_summary,
)
from ..tools.trace._views.verdict import print_dumps

# Why a trace would have nothing to split its rows by.
_HINTS = {
    "line": "record it with trace --stacks, or a profiler's with_stack",
    "module": "record it with trace --modules, or a profiler's with_stack",
    "shape": "record it with trace --shapes, or a profiler's record_shapes",
    "range": "mark some in the program",
    "step": "they are an optimizer's, or a model's calls, or the ranges of trace --range",
    "rank": "no traced process had RANK, MPI's or Slurm's variable for it, or a process group",
}


def _positive(text: str) -> int:
    if not text.isdecimal() or not int(text):
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)


def _share(text: str) -> float:
    if not re.fullmatch(r"[0-9]+(\.[0-9]+)?%", text):
        raise argparse.ArgumentTypeError(f"{text!r} is not a percentage, such as 10%")
    return float(text[:-1]) / 100


def declare(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("traces", type=Path, nargs="+", metavar="TRACE", help="a file, or a folder of them")
    splits = ["name", "line", "range", "module", "shape", "plugin", "thread", "process", "rank"]
    add("--by", choices=[*splits, "step"], default="name")
    add("--own", action="append", default=[], metavar="PACKAGE", help="whose lines count too")
    add("--sort", choices=list(SORTS), help="largest first; default: total, and self for operators")
    add("--top", type=_positive, metavar="N", help="only the first N rows")
    add("--format", choices=["table", "json", "csv", "folded"], default="table")
    add("--diff", action="store_true", help="compare the first with the second")
    failing = "with --diff: exit with 1 if a step, or else the run, takes that much longer, as 10%%"
    add("--fail-over", type=_share, metavar="PERCENT", help=failing)


def _summarize(
    paths: Iterable[Path], by: str, own: Sequence[str], with_ids: bool = True
) -> Summary:
    summary = Summary("path" if by == "plugin" else by, with_ids)
    for path in files_in(paths):
        with progress_of(path.name) as progress:
            add_to(summary, path, progress, own)
    if by == "plugin":
        from ..tools.trace._views.plugins import regroup_by_plugin

        regroup_by_plugin(summary)
    if by in _HINTS and {key.group for key in summary.rows} == {""}:
        raise ArgumentValueError(f"this trace has no {by}s: {_HINTS[by]}")
    files = {key.group.rpartition(":")[0] for key in summary.rows}
    for package in own:
        if not any(is_in_packages(file, [package]) for file in files):
            with reporting() as stderr:
                print(f"switchboard: no line is in a package named {package}", file=stderr)
    return summary


def _gate(before: Summary, after: Summary, limit: float) -> int:
    change = compare(before.overview, after.overview)
    if change is None:
        raise ArgumentValueError(
            "--fail-over needs the wall time of both runs: a trace lacks that if it is empty, "
            "was on standby, or is from an earlier release"
        )
    if (change.before.steps is None) != (change.after.steps is None):
        raise ArgumentValueError("only one of the two runs has steps, so they cannot be compared")
    if change.share > limit:
        say(f"{headline(change)} That is over the limit of {limit * 100:g}%.")
    return int(change.share > limit)


def run(options: argparse.Namespace) -> int:
    shape = options.format, sys.stdout, options.sort, options.top
    own = check_packages(options.own)
    if own and options.by != "line":
        raise ArgumentValueError("--own chooses each event's line, so it needs --by line")
    if options.fail_over is not None and not options.diff:
        raise ArgumentValueError("--fail-over compares two traces, so it needs --diff")
    files = files_in(options.traces)
    if dumps := [path for path in files if is_dump(path)]:
        if dumps != files or options.diff or options.format not in ("table", "json"):
            raise ArgumentValueError(
                f"{dumps[0]} is a flight recorder's dump, which gives only a verdict: "
                f"name dumps alone, without --diff, and with the format table or json"
            )
        print_dumps(dumps, options.format, sys.stdout)
    elif options.format == "folded":
        if options.diff or options.by != "name" or options.sort or options.top:
            raise ArgumentValueError("--format folded takes no --diff, --by, --sort or --top")
        print_folded(summary := _summarize(options.traces, "path", own), sys.stdout)
        print_gaps(summary, sys.stderr)
    elif not options.diff:
        summary = _summarize(options.traces, options.by, own)
        if options.by == "plugin":  # It imports the hooks, which takes longer than a short report.
            from ..tools.trace._views.plugins import print_plugins

            print_plugins(summary, *shape)
        else:
            print_summary(summary, *shape)
        if options.format == "csv":  # It has no room for them.
            print_gaps(summary, sys.stderr)
    elif len(options.traces) == 2:
        before, after = (_summarize([path], options.by, own, False) for path in options.traces)
        print_diff(before, after, *shape)
        for path, summary in zip(options.traces, (before, after), strict=True):
            print_gaps(summary, sys.stderr, f"{path}: ")
        if options.fail_over is not None:
            return _gate(before, after, options.fail_over)
    else:
        raise ArgumentValueError(f"--diff takes two traces, not {len(options.traces)}")
    return 0
